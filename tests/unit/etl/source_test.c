/* Intact traces: their layouts, clocks and order, and the memory that reading them takes. */
#include "base/timestamp.h"
#include "etl/storage.h"
#include "reading.h"
#include "support/sweep.h"

static const char *const two_files[] = {"a.etl", "b.etl"};

static struct source *open_traces(const char *const *paths, size_t count)
{
    struct error err;
    struct source *source = etl_source_open(paths, count, &err);
    assert_non_null(source);
    return source;
}

static const struct event *next_event(struct source *source)
{
    const struct event *event = NULL;
    struct error err;
    assert_true(source->next(source, &event, &err) == SOURCE_STEP_EVENT);
    return event;
}

static const struct layout_case {
    const char *name;
    struct trace_options options;
    uint16_t cpus;
} layout_cases[] = {
    {"plain", {0}, 4},
    {"one CPU", {.buffer_size = 512}, 1},
    {"more CPUs than a byte holds", {.buffer_size = 512}, 300},
    {"Windows 7 CPU numbers", {.buffer_size = 512, .windows7 = true}, 3},
    {"32-bit", {.buffer_size = 1024, .pointer_size = 4}, 2},
    {"compressed", {.buffer_size = 1024, .compressed = true}, 5},
    {"buffers larger than the window", {.buffer_size = 1 << 20}, 2},
    {"large compressed buffers", {.buffer_size = 1 << 24, .compressed = true}, 2},
    {"never closed", {.buffer_size = 1024, .never_closed = true}, 3},
    {"never closed, with unused space", {.never_closed = true, .zeroed_buffers = 3}, 3},
    {"closed, with unused space", {.buffer_size = 1024, .zeroed_buffers = 3}, 3},
    {"circular, not wrapped", {.buffer_size = 1024, .circular_buffers = 900}, 3},
    {"system time", {.buffer_size = 1024, .clock = TRACE_CLOCK_SYSTEM_TIME}, 3},
    {"CPU cycles", {.buffer_size = 1024, .clock = TRACE_CLOCK_CYCLES}, 3},
};

static void reads_every_record_in_order(void **state)
{
    const struct layout_case *row = *state;
    write_numbered("a.etl", row->options, 4000, row->cpus);
    const struct reading *reading = read_trace("a.etl");
    assert_complete(reading, 0, 4000);
    assert_int_equal(reading->events, 4001);
}

static void reads_all_headers_and_both_pointer_sizes_in_one_file(void **state)
{
    (void)state;
    enum { RECORDS = 2 * (TRACE_HEADER_WPP + 1) };
    struct trace_writer *writer = trace_writer_open("a.etl", &(struct trace_options){0});
    for (int i = 0; i < RECORDS; i++) {
        struct trace_record record = {.header = (enum trace_header)(i / 2),
                                      .pointer_size = i % 2 ? 4 : 8,
                                      .id = (uint16_t)i,
                                      .opcode = (uint8_t)i,
                                      .cpu = (uint16_t)(100 * i),
                                      .at_ns = i * NS_PER_MS};
        trace_writer_add(writer, &record, PAYLOAD(PUT_U8(i), PUT_POINTER(0)));
    }
    assert_true(trace_writer_close(writer));

    struct source *source = open_traces(two_files, 1);
    char text[GUID_TEXT_SIZE];
    assert_string_equal(guid_format(next_event(source)->provider, text),
                        "68fdd900-4a3e-11d1-84f4-0000f80464e3");
    for (int i = 0; i < RECORDS; i++) {
        const struct event *event = next_event(source);
        assert_int_equal(event->id, i);
        assert_int_equal(event->cpu, 100 * i);
        assert_int_equal(event->pointer_size, i % 2 ? 4 : 8);
        assert_int_equal(event->payload_size, 1 + event->pointer_size);
        assert_int_equal(event->payload[0], i);
        assert_int_equal(event_time(event), TRACE_START_UNIX_NS + i * NS_PER_MS);
    }
    source->close(source);
}

static void keeps_extended_items_apart_from_the_payload(void **state)
{
    (void)state;
    const struct trace_item metadata = {EVENT_EXTENDED_METADATA, PAYLOAD(PUT_ANSI("Name"))};
    struct trace_writer *writer = trace_writer_open("a.etl", &(struct trace_options){0});
    trace_writer_add(
        writer,
        &(struct trace_record){.related = &numbered_provider, .items = &metadata, .item_count = 1},
        PAYLOAD(PUT_UTF16_UNENDED("\xC3\xA9\xF0\x9F\x98\x80")));
    assert_true(trace_writer_close(writer));

    struct source *source = open_traces(two_files, 1);
    next_event(source);
    const struct event *event = next_event(source);
    struct cursor data;
    assert_int_equal(event->kind, EVENT_KIND_TRACELOGGING);
    assert_true(event_find_extended(event, EVENT_EXTENDED_RELATED_ACTIVITY, &data));
    assert_memory_equal(data.next, &numbered_provider, sizeof numbered_provider);
    assert_true(event_find_extended(event, EVENT_EXTENDED_METADATA, &data));
    assert_int_equal(data.left, sizeof "Name");
    assert_int_equal(event->payload_size, 6);
    assert_memory_equal(event->payload, "\xE9\0\x3D\xD8\0\xDE", 6);
    source->close(source);
}

static void reads_the_largest_records_across_windows(void **state)
{
    (void)state;
    struct trace_writer *writer =
        trace_writer_open("a.etl", &(struct trace_options){.buffer_size = 1 << 20});
    for (uint32_t i = 0; i < 60; i++) {
        size_t padding = i % 3 == 0 ? i : UINT16_MAX - NUMBERED_BYTES - i % 10;
        trace_writer_add(writer, &(struct trace_record){.provider = &numbered_provider},
                         PAYLOAD(PUT_U32(i), PUT_ZEROS(padding), PUT_U32(i)));
    }
    assert_true(trace_writer_close(writer));
    assert_complete(read_trace("a.etl"), 0, 60);
}

/* The stamp is set in the file directly, so the writer's arithmetic plays no part. */
static const struct clock_case {
    const char *name;
    enum trace_clock clock;
    uint64_t stamp;
    const char *time;
} clock_cases[] = {
    {"2 s and a tick at 1,818,300 Hz", TRACE_CLOCK_COUNTER, 1000 + 3636601,
     "2024-01-01T00:00:02.0000005Z"},
    {"a FILETIME", TRACE_CLOCK_SYSTEM_TIME, 133485408010000007, "2024-01-01T00:00:01.0000007Z"},
    {"a day and 499 cycles at 2,500 MHz", TRACE_CLOCK_CYCLES, 1000 + 216000000000499,
     "2024-01-02T00:00:00.0000001Z"},
};

static void converts_each_clock(void **state)
{
    const struct clock_case *row = *state;
    write_numbered("a.etl",
                   (struct trace_options){.clock = row->clock,
                                          .counter_hz = 1818300,
                                          .cpu_mhz = 2500,
                                          .start_stamp = 1000,
                                          .buffer_size = 1024},
                   1, 1);
    patch_file("a.etl", 1024 + 72 + 16, (uint32_t)row->stamp);
    patch_file("a.etl", 1024 + 72 + 20, (uint32_t)(row->stamp >> 32));

    struct source *source = open_traces(two_files, 1);
    assert_int_equal(event_time(next_event(source)), TRACE_START_UNIX_NS);
    const struct event *event = next_event(source);
    char text[TIMESTAMP_TEXT_SIZE];
    assert_string_equal(timestamp_format(event_time(event), text), row->time);
    assert_int_equal(event_clock_ticks(event->clock, 1818300), NS_PER_SECOND);
    source->close(source);
}

static void reads_a_wrapped_file_from_its_oldest_buffer(void **state)
{
    (void)state;
    /* Ten records fill a buffer, so two CPUs write two buffers for every 20, and 80 remain. */
    struct trace_options options = {.buffer_size = 1024, .circular_buffers = 80};
    for (uint32_t count = 800; count <= 2000; count += 60) {
        write_numbered("a.etl", options, count, 2);
        assert_complete(read_trace("a.etl"), count - 800, 800);
    }
}

static void keeps_the_order_of_equal_stamps_across_a_wrap(void **state)
{
    (void)state;
    struct trace_writer *writer = trace_writer_open(
        "a.etl", &(struct trace_options){.buffer_size = 1024, .circular_buffers = 5});
    for (uint32_t i = 0; i < 70; i++) {
        add_numbered(writer, i, 0, 0);
    }
    assert_true(trace_writer_close(writer));
    assert_complete(read_trace("a.etl"), 20, 50);
}

static void merges_cpus_of_very_different_pace(void **state)
{
    (void)state;
    /* CPU n gets one record in 2 to the n + 1, and the last buffers hold some of the first. */
    struct trace_writer *writer =
        trace_writer_open("a.etl", &(struct trace_options){.buffer_size = 512});
    for (uint32_t i = 0; i < 20000; i++) {
        add_numbered(writer, i, (uint16_t)__builtin_ctz(i | 1U << 15), i * NS_PER_MS);
    }
    assert_true(trace_writer_close(writer));
    assert_complete(read_trace("a.etl"), 0, 20000);
}

static void merges_cpus_that_were_written_far_from_time_order(void **state)
{
    (void)state;
    struct trace_writer *writer =
        trace_writer_open("a.etl", &(struct trace_options){.buffer_size = 512});
    for (uint32_t i = 0; i < 4000; i++) {
        uint32_t number = (3 - i % 4) * 1000 + i / 4;
        add_numbered(writer, number, (uint16_t)(i % 4), number * NS_PER_MS);
    }
    assert_true(trace_writer_close(writer));
    assert_complete(read_trace("a.etl"), 0, 4000);
}

static void refuses_to_scan_a_file_once_for_each_of_many_cpus(void **state)
{
    (void)state;
    enum { CPUS = 600, BUFFERS_EACH = 64 };
    for (int scattered = 0; scattered < 2; scattered++) {
        struct trace_writer *writer =
            trace_writer_open("a.etl", &(struct trace_options){.compressed = true});
        for (uint32_t i = 0; i < CPUS * BUFFERS_EACH; i++) {
            uint16_t cpu = (uint16_t)(i % CPUS);
            add_numbered(writer, i, cpu, (scattered ? cpu * NS_PER_MINUTE : 0) + i * NS_PER_MS);
            trace_writer_flush(writer, cpu);
        }
        assert_true(trace_writer_close(writer));
        const struct reading *reading = read_trace("a.etl");
        if (scattered) {
            assert_true(reading->failed);
            unit_assert_contains(reading->error.message, "limit of 128 passes");
        } else {
            assert_complete(reading, 0, (size_t)CPUS * BUFFERS_EACH);
        }
    }
}

static void breaks_ties_by_file_then_cpu_then_position(void **state)
{
    (void)state;
    for (uint32_t file = 0; file < 2; file++) {
        struct trace_writer *writer =
            trace_writer_open(two_files[file], &(struct trace_options){.buffer_size = 512});
        for (uint16_t cpu = 7; cpu-- > 0;) {
            for (uint32_t i = 0; i < 12; i++) {
                add_numbered(writer, (file * 7 + cpu) * 12 + i, cpu, 0);
            }
        }
        assert_true(trace_writer_close(writer));
    }
    assert_complete(read_traces(two_files, 2), 0, 168);
}

static void tolerates_a_stamp_that_steps_back(void **state)
{
    (void)state;
    struct trace_writer *writer = trace_writer_open("a.etl", &(struct trace_options){0});
    add_numbered(writer, 0, 0, 5000);
    add_numbered(writer, 1, 0, 4000);
    add_numbered(writer, 2, 1, 6000);
    assert_true(trace_writer_close(writer));
    const struct reading *reading = read_trace("a.etl");
    assert_true(reading->count == 3 && reading->ascending && reading->damage_count == 0);
}

#define BOOT (TRACE_START_UNIX_NS - NS_PER_MINUTE)

/* The first file starts at stamp 1000. `lead_ns` is how much later the second really starts. */
static const struct pair_case {
    const char *name;
    struct trace_options second;
    int64_t lead_ns;
    bool share_clock;
} pair_cases[] = {
    {"one boot, with offsets to UTC 36 us apart",
     {.boot_unix_ns = BOOT, .start_stamp = 1010, .start_unix_ns = TRACE_START_UNIX_NS + 37000},
     1000,
     true},
    {"two boots",
     {.start_stamp = 99999999, .start_unix_ns = TRACE_START_UNIX_NS + 2000},
     2000,
     false},
    {"two machines with one boot time", {.boot_unix_ns = BOOT, .start_stamp = 99999999}, 0, false},
    {"two clocks of one boot", {.boot_unix_ns = BOOT, .clock = TRACE_CLOCK_CYCLES}, 0, false},
};

static void merges_two_files(void **state)
{
    const struct pair_case *row = *state;
    struct trace_writer *writers[] = {
        trace_writer_open("a.etl",
                          &(struct trace_options){.boot_unix_ns = BOOT, .start_stamp = 1000}),
        trace_writer_open("b.etl", &row->second),
    };
    for (uint32_t i = 0; i < 200; i++) {
        add_numbered(writers[i % 2], i, (uint16_t)(i % 3),
                     (i + INT64_C(1)) * 10000 - (i % 2 ? row->lead_ns : 0));
    }
    assert_true(trace_writer_close(writers[0]) && trace_writer_close(writers[1]));
    const char *const reversed[] = {"b.etl", "a.etl"};
    assert_complete(read_traces(two_files, 2), 0, 200);
    assert_complete(read_traces(reversed, 2), 0, 200);

    struct source *source = open_traces(reversed, 2);
    struct event headers[2];
    headers[0] = *next_event(source);
    headers[1] = *next_event(source);
    assert_int_equal(headers[0].session + headers[1].session, 1);
    assert_int_equal(headers[0].clock == headers[1].clock, row->share_clock);
    assert_int_equal(event_time(next_event(source)), TRACE_START_UNIX_NS + 10000);
    source->close(source);
}

static void gives_the_figures_of_the_header(void **state)
{
    (void)state;
    write_numbered(
        "a.etl", (struct trace_options){.buffer_size = 1024, .events_lost = 41, .buffers_lost = 2},
        25, 1);
    const struct session_stats *stats = &read_trace("a.etl")->stats;
    assert_int_equal(stats->events_lost, 41);
    assert_int_equal(stats->log_buffers_lost, 2);
    assert_int_equal(stats->buffers_written, 4);
    assert_int_equal(stats->events, 26);
    assert_false(stats->is_live);
}

static size_t peak_bytes(uint32_t count, bool compressed)
{
    write_numbered("a.etl", (struct trace_options){.buffer_size = 4096, .compressed = compressed},
                   count, 4);
    uint64_t allocations = mem_allocation_count();
    const struct reading *reading = read_trace("a.etl");
    assert_complete(reading, 0, count);
    assert_in_range(mem_allocation_count() - allocations, 1, 24);
    return reading->peak_bytes;
}

static void memory_does_not_follow_the_length(void **state)
{
    (void)state;
    assert_int_equal(peak_bytes(8000, false), peak_bytes(160000, false));
    assert_int_equal(peak_bytes(8000, true), peak_bytes(160000, true));
}

static void memory_does_not_follow_the_nominal_buffer_size(void **state)
{
    (void)state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = 1 << 24, .compressed = true}, 80,
                   8);
    assert_in_range(read_trace("a.etl")->peak_bytes, 1, 64 * 1024);
    write_numbered("a.etl", (struct trace_options){.buffer_size = 1 << 20}, 20000, 2);
    assert_in_range(read_trace("a.etl")->peak_bytes, 1, 192 * 1024);
}

static const struct storage_case {
    const char *name;
    uint64_t file_bytes;
    size_t mib;
    const char *message;
} storage_cases[] = {
    {"a tiny file", 1000, 128, "limit of 128 MiB"},
    {"a small file", 2 << 20, 256, "limit of 256 MiB"},
    {"a huge file", UINT64_C(1) << 50, 1024, "limit of 1024 MiB"},
};

static void storage_has_a_limit(void **state)
{
    const struct storage_case *row = *state;
    struct etl_storage storage = {.file_bytes = row->file_bytes, .used = (row->mib << 20) - 4096};
    struct etl_block block = {0};
    struct error err;
    assert_true(etl_storage_reserve(&storage, &block, 100, &err));
    assert_true(etl_storage_reserve(&storage, &block, 4096, &err));
    assert_false(etl_storage_reserve(&storage, &block, 4097, &err));
    unit_assert_contains(err.message, row->message);
    assert_int_equal(storage.used, (row->mib << 20) - 4096);
}

static void survives_each_allocation_failing(void **state)
{
    (void)state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = 4096}, 200, 3);
    write_numbered("b.etl", (struct trace_options){.buffer_size = 4096, .compressed = true}, 200,
                   3);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        sweep_begin(&sweep);
        const struct reading *reading = read_traces(two_files, 2);
        bool is_starved = sweep_end(&sweep);
        assert_int_equal(reading->failed, is_starved);
        assert_int_equal(reading->error.kind, is_starved ? ERROR_KIND_MEMORY : ERROR_KIND_NONE);
        assert_true(is_starved || reading->count == 400);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reads_every_record_in_order, layout_cases),
        UNIT_TEST(reads_all_headers_and_both_pointer_sizes_in_one_file),
        UNIT_TEST(keeps_extended_items_apart_from_the_payload),
        UNIT_TEST(reads_the_largest_records_across_windows),
        UNIT_ROWS(converts_each_clock, clock_cases),
        UNIT_TEST(reads_a_wrapped_file_from_its_oldest_buffer),
        UNIT_TEST(keeps_the_order_of_equal_stamps_across_a_wrap),
        UNIT_TEST(merges_cpus_of_very_different_pace),
        UNIT_TEST(merges_cpus_that_were_written_far_from_time_order),
        UNIT_TEST(refuses_to_scan_a_file_once_for_each_of_many_cpus),
        UNIT_TEST(breaks_ties_by_file_then_cpu_then_position),
        UNIT_TEST(tolerates_a_stamp_that_steps_back),
        UNIT_ROWS(merges_two_files, pair_cases),
        UNIT_TEST(gives_the_figures_of_the_header),
        UNIT_TEST(memory_does_not_follow_the_length),
        UNIT_TEST(memory_does_not_follow_the_nominal_buffer_size),
        UNIT_ROWS(storage_has_a_limit, storage_cases),
        UNIT_TEST(survives_each_allocation_failing),
    };
    return UNIT_RUN(tests);
}
