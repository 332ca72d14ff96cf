#include "reading.h"
#include "support/unit.h"

enum { RECORDS = 3000, WANTED = 7, EVERY = 100 };

static const struct guid disk_class = GUID_INIT(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);

static const struct sift_case {
    const char *name;
    enum trace_header header;
    const struct guid *provider;
    bool is_extended;
} sift_cases[] = {
    {"manifest events", TRACE_HEADER_EVENT, &numbered_provider, false},
    {"classic events", TRACE_HEADER_CLASSIC, &numbered_provider, false},
    {"system records", TRACE_HEADER_SYSTEM, &disk_class, false},
    {"records without a thread", TRACE_HEADER_PERFINFO, &disk_class, false},
    {"none with extended data", TRACE_HEADER_EVENT, &numbered_provider, true},
};

static void write_trace(const struct sift_case *row)
{
    struct trace_writer *writer = trace_writer_open("sift.etl", &(struct trace_options){0});
    for (uint32_t number = 0; number < RECORDS; number++) {
        uint8_t id = number % EVERY == EVERY / 2 ? WANTED : WANTED + 1;
        trace_writer_add(writer,
                         &(struct trace_record){.header = row->header,
                                                .at_ns = INT64_C(1000) * (number + 1),
                                                .cpu = (uint16_t)(number % 3),
                                                .provider = row->provider,
                                                .group = TRACE_GROUP_DISK_IO,
                                                .id = id,
                                                .opcode = id,
                                                .related = row->is_extended ? &disk_class : NULL},
                         PAYLOAD(PUT_U32(number)));
    }
    assert_true(trace_writer_close(writer));
}

static void skims(void **state)
{
    const struct sift_case *row = *state;
    struct sieve sieve = {0};
    struct error err;
    write_trace(row);
    struct source *source = etl_source_open((const char *[]){"sift.etl"}, 1, &err);
    assert_non_null(source);
    sieve_add(&sieve, row->provider, WANTED);
    etl_source_sift(source, &sieve);

    const struct event *event = NULL;
    size_t given = 0;
    size_t wanted = 0;
    uint32_t last = 0;
    for (; source->next(source, &event, &err) == SOURCE_STEP_EVENT; given++) {
        last = load_u32le(event->payload);
        if (event->id == WANTED) {
            assert_int_equal(last, wanted++ * EVERY + EVERY / 2);
        }
    }
    struct session_stats stats;
    source->read_stats(source, 0, &stats);
    source->close(source);

    assert_int_equal(wanted, RECORDS / EVERY);
    assert_int_equal(last, RECORDS - 1);
    assert_int_equal(stats.events, RECORDS + 1);
    assert_true(row->is_extended ? given == RECORDS + 1 : given < RECORDS / 20);
}

/* The size of a record that would be skimmed is made too small for its header. */
static void still_reports_damage(void **state)
{
    (void)state;
    struct error err;
    write_numbered("sift.etl", (struct trace_options){0}, 100, 1);
    patch_file("sift.etl", 65536 + 72 + 50 * NUMBERED_BYTES, 0xC0130010);
    struct source *source = etl_source_open((const char *[]){"sift.etl"}, 1, &err);
    assert_non_null(source);
    etl_source_sift(source, &(struct sieve){0});

    const struct event *event = NULL;
    enum source_step step = SOURCE_STEP_EVENT;
    while (step == SOURCE_STEP_EVENT) {
        step = source->next(source, &event, &err);
    }
    struct session_stats stats;
    source->read_stats(source, 0, &stats);
    source->close(source);

    assert_int_equal(step, SOURCE_STEP_DAMAGE);
    assert_int_equal(stats.events, 1 + 50);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(skims, sift_cases),
        UNIT_TEST(still_reports_damage),
    };
    return UNIT_RUN(tests);
}
