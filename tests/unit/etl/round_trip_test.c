/* Seeded traces of every form: what the tests' writer was given, the reader gives back. */
#include "reading.h"
#include "support/random.h"
#include "support/unit.h"

enum { TRACES = 150, MAX_RECORDS = 400, MAX_DATA_BYTES = 120, ITEM_TYPE = 99 };

struct written {
    struct trace_record record;
    struct guid guids[3];
    uint8_t data[MAX_DATA_BYTES]; /* The payload is its start, and so is an extended item. */
    size_t payload_size;
    size_t item_size;
};

#define DRAW(type, limit) ((type)random_below(seed, limit))

static struct trace_options draw_options(uint64_t *seed)
{
    struct trace_options options = {.clock = DRAW(enum trace_clock, 3)};
    options.pointer_size = (uint8_t)(4 << DRAW(int, 2));
    options.buffer_size = 512 + 8 * DRAW(uint32_t, 1000);
    options.compressed = DRAW(bool, 2);
    options.windows7 = DRAW(bool, 2);
    options.never_closed = DRAW(bool, 2);
    options.zeroed_buffers = DRAW(uint32_t, 2);
    return options;
}

/* Few distinct bytes make matches for the compression. */
static void draw_bytes(uint64_t *seed, void *bytes, size_t count, size_t limit)
{
    for (size_t i = 0; i < count; i++) {
        ((uint8_t *)bytes)[i] = DRAW(uint8_t, limit);
    }
}

static void draw_record(uint64_t *seed, struct written *written)
{
    draw_bytes(seed, written->guids, sizeof written->guids, 256);
    draw_bytes(seed, written->data, sizeof written->data, (size_t)1 << DRAW(int, 9));
    written->payload_size = DRAW(size_t, MAX_DATA_BYTES + 1);
    written->item_size = DRAW(size_t, MAX_DATA_BYTES + 1);
    struct trace_record *record = &written->record;
    *record = (struct trace_record){.provider = &written->guids[0],
                                    .activity = &written->guids[1],
                                    .group = TRACE_GROUP_THREAD};
    record->header = DRAW(enum trace_header, TRACE_HEADER_WPP + 1);
    record->pid = DRAW(uint32_t, UINT32_MAX);
    record->tid = DRAW(uint32_t, UINT32_MAX);
    record->pointer_size = (uint8_t)(4 << DRAW(int, 2));
    record->id = DRAW(uint16_t, 65536);
    record->task = DRAW(uint16_t, 65536);
    record->opcode = DRAW(uint8_t, 256);
    record->version = DRAW(uint8_t, 256);
    record->level = DRAW(uint8_t, 256);
    record->channel = DRAW(uint8_t, 256);
    record->keywords = random_next(seed);
    record->related = DRAW(bool, 2) ? &written->guids[2] : NULL;
    record->item_count = DRAW(size_t, 2);
}

static void assert_item(const struct event *event, uint16_t type, const void *bytes, size_t size)
{
    struct cursor data = {0};
    assert_int_equal(event_find_extended(event, type, &data), bytes != NULL);
    if (bytes != NULL) {
        assert_int_equal(data.left, size);
        assert_memory_equal(data.next, bytes, size);
    }
}

static void assert_event_header(const struct event *event, const struct written *written)
{
    const struct trace_record *record = &written->record;
    assert_int_equal(event->task, record->task);
    assert_int_equal(event->channel, record->channel);
    assert_int_equal(event->keywords, record->keywords);
    assert_memory_equal(event->activity, record->activity, sizeof(struct guid));
    assert_item(event, EVENT_EXTENDED_RELATED_ACTIVITY, record->related, sizeof(struct guid));
    assert_item(event, ITEM_TYPE, record->item_count > 0 ? written->data : NULL,
                written->item_size);
}

static void assert_same(const struct event *event, const struct written *written)
{
    static const struct guid thread = GUID_INIT(0x3d6fa8d1, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
    const struct trace_record *record = &written->record;
    bool is_modern = record->header == TRACE_HEADER_EVENT;
    bool is_wpp = record->header == TRACE_HEADER_WPP;
    bool is_kernel = !is_modern && record->header <= TRACE_HEADER_PERFINFO;
    bool has_origin = record->header != TRACE_HEADER_PERFINFO;
    assert_int_equal(event_time(event), TRACE_START_UNIX_NS + record->at_ns);
    assert_int_equal(event->cpu, record->cpu);
    assert_int_equal(event->kind, is_modern ? EVENT_KIND_MANIFEST
                                  : is_wpp  ? EVENT_KIND_WPP
                                            : EVENT_KIND_CLASSIC);
    assert_memory_equal(event->provider, is_kernel ? &thread : record->provider, sizeof thread);
    assert_int_equal(event->pid, has_origin ? record->pid : EVENT_NO_ID);
    assert_int_equal(event->tid, has_origin ? record->tid : EVENT_NO_ID);
    assert_int_equal(event->pointer_size, record->pointer_size);
    assert_int_equal(event->id, is_modern || is_wpp ? record->id : record->opcode);
    assert_int_equal(event->opcode, is_wpp ? 0 : record->opcode);
    assert_int_equal(event->version, is_wpp ? 0 : record->version);
    assert_int_equal(event->level, is_wpp || is_kernel ? 0 : record->level);
    assert_int_equal(event->payload_size, written->payload_size);
    assert_memory_equal(event->payload, written->data, written->payload_size);
    if (is_modern) {
        assert_event_header(event, written);
    } else {
        assert_true(event->activity == NULL && event->extended_size == 0 &&
                    (event->task | event->channel | event->keywords) == 0);
    }
}

static size_t write_trace(uint64_t *seed, struct written *all)
{
    struct trace_options options = draw_options(seed);
    struct trace_writer *writer = trace_writer_open("a.etl", &options);
    size_t count = DRAW(size_t, MAX_RECORDS + 1);
    size_t cpus = 1 + DRAW(size_t, options.windows7 ? 8 : 300);
    int64_t at_ns = 0;
    for (struct written *written = all; written < all + count; written++) {
        draw_record(seed, written);
        at_ns += 100 * (1 + DRAW(int64_t, 10000000));
        written->record.at_ns = at_ns;
        written->record.cpu = DRAW(uint16_t, cpus);
        struct trace_item item = {ITEM_TYPE, PAYLOAD(PUT_BYTES(written->data, written->item_size))};
        struct trace_record record = written->record;
        record.items = &item;
        trace_writer_add(writer, &record, PAYLOAD(PUT_BYTES(written->data, written->payload_size)));
        if (DRAW(int, 20) == 0) {
            trace_writer_flush(writer, record.cpu);
        }
    }
    assert_true(trace_writer_close(writer));
    return count;
}

static void reads_what_was_written(void **state)
{
    (void)state;
    static struct written all[MAX_RECORDS];
    uint64_t seed = 0;
    for (int trace = 0; trace < TRACES; trace++) {
        size_t count = write_trace(&seed, all);
        struct error err;
        const struct event *event = NULL;
        struct source *source = etl_source_open((const char *const[]){"a.etl"}, 1, &err);
        assert_non_null(source);
        assert_true(source->next(source, &event, &err) == SOURCE_STEP_EVENT); /* The header. */
        for (size_t i = 0; i < count; i++) {
            assert_true(source->next(source, &event, &err) == SOURCE_STEP_EVENT);
            assert_same(event, &all[i]);
        }
        assert_true(source->next(source, &event, &err) == SOURCE_STEP_END);
        source->close(source);
    }
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(reads_what_was_written)};
    return UNIT_RUN(tests);
}
