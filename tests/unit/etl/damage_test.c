/* Cut and damaged traces give what is intact, and say what is not. */
#include "reading.h"
#include "support/random.h"
#include "support/unit.h"

/* A buffer holds five numbered records and no filler. The logfile header ends within the first. */
enum { BUFFER = 512, BUFFER_HEADER = 72, PER_BUFFER = 5, LOGFILE_HEADER_END = 432 };
enum { SECOND = 2 * BUFFER, SECOND_RECORDS = SECOND + BUFFER_HEADER };

static struct buffer make_trace(struct trace_options options, uint32_t count, uint16_t cpus)
{
    options.buffer_size = BUFFER;
    write_numbered("a.etl", options, count, cpus);
    return load_file("a.etl");
}

static const struct reading *read_bytes(const void *bytes, size_t count)
{
    save_file("a.etl", bytes, count);
    return read_trace("a.etl");
}

static size_t next_buffer(const struct buffer *trace, size_t offset)
{
    return offset + load_u32le((const uint8_t *)trace->data + offset);
}

static size_t whole_records(size_t length)
{
    if (length < BUFFER) {
        return 0;
    }
    size_t rest = length % BUFFER;
    return (length / BUFFER - 1) * PER_BUFFER +
           (rest < BUFFER_HEADER ? 0 : (rest - BUFFER_HEADER) / NUMBERED_BYTES);
}

static void a_cut_at_any_length_keeps_every_whole_record(void **state)
{
    (void)state;
    struct buffer trace = make_trace((struct trace_options){0}, 20, 2);
    for (size_t length = 0; length < trace.length; length++) {
        const struct reading *reading = read_bytes(trace.data, length);
        assert_int_equal(reading->failed, length < LOGFILE_HEADER_END);
        assert_int_equal(reading->damage_count, !reading->failed);
        assert_int_equal(reading->count, whole_records(length));
        assert_true(reading->ascending);
        if (!reading->failed) {
            unit_assert_contains(reading->first_damage.message, "cut short");
        }
    }
    buffer_deinit(&trace);
}

static void a_cut_compressed_buffer_gives_its_first_records(void **state)
{
    (void)state;
    struct buffer trace = make_trace((struct trace_options){.compressed = true}, 20, 1);
    size_t count = 0;
    size_t whole_buffers = 0;
    size_t buffer_end = next_buffer(&trace, BUFFER);
    for (size_t length = BUFFER; length < trace.length; length++) {
        if (length == buffer_end) {
            whole_buffers++;
            buffer_end = next_buffer(&trace, buffer_end);
        }
        const struct reading *reading = read_bytes(trace.data, length);
        assert_int_equal(reading->damage_count, 1);
        assert_true(reading->ascending && reading->events == reading->count + 1);
        assert_in_range(reading->count, count, count + 1);
        assert_in_range(reading->count, whole_buffers * PER_BUFFER,
                        (whole_buffers + 1) * PER_BUFFER);
        count = reading->count;
    }
    assert_in_range(count, 19, 20);
    buffer_deinit(&trace);
}

static const struct cut_case {
    const char *name;
    struct trace_options options;
    size_t length;
    size_t count;
    const char *message;
} cut_cases[] = {
    {"between buffers",
     {0},
     SECOND,
     5,
     "a.etl: offset 1024: the file is cut short: it has 2 of its 5 buffers"},
    {"in a record",
     {0},
     SECOND_RECORDS + 100,
     6,
     "a.etl: offset 1184: the file is cut short within a buffer; skipped 352 bytes"},
    {"in a buffer header",
     {0},
     SECOND + 1,
     5,
     "a.etl: offset 1024: the file is cut short within a buffer header; skipped 1 byte"},
    {"a wrapped file, between buffers",
     {.circular_buffers = 3},
     SECOND + BUFFER,
     10,
     "a.etl: offset 1536: the file is cut short: it has 3 of its 5 buffers"},
    {"never closed, between buffers", {.never_closed = true}, SECOND, 5, ""},
    {"never closed, in unused space", {.never_closed = true, .zeroed_buffers = 1}, 2570, 20, ""},
    {"never closed, in a record",
     {.never_closed = true},
     SECOND_RECORDS + 100,
     6,
     "a.etl: offset 1184: the file is cut short within a buffer; skipped 352 bytes"},
};

static void says_where_a_file_is_cut(void **state)
{
    const struct cut_case *row = *state;
    struct buffer trace = make_trace(row->options, 20, 1);
    const struct reading *reading = read_bytes(trace.data, row->length);
    assert_string_equal(reading->first_damage.message, row->message);
    assert_int_equal(reading->count, row->count);
    buffer_deinit(&trace);
}

#define BAD_SECOND "a.etl: offset 1024: a buffer header is not valid; skipped 512 bytes"

static const struct patch_case {
    const char *name;
    uint32_t offset;
    uint32_t value;
    size_t count; /* Of 20. */
    uint64_t skipped_bytes;
    const char *message;
} patch_cases[] = {
    {"a buffer of size zero", SECOND, 0, 15, 512, BAD_SECOND},
    {"a huge buffer", SECOND, UINT32_MAX, 15, 512, BAD_SECOND},
    {"a buffer that spans the next", SECOND, 2 * BUFFER, 15, 512, BAD_SECOND},
    {"records past the buffer's end", SECOND + 48, BUFFER + 8, 15, 512, BAD_SECOND},
    {"records that end in the header", SECOND + 48, 71, 15, 512, BAD_SECOND},
    {"an impossible CPU", SECOND + 40, 2048, 15, 512, BAD_SECOND},
    {"the first buffer's size", 0, 3 * BUFFER, 20, 512,
     "a.etl: offset 0: a buffer header is not valid; skipped 512 bytes"},
    {"the logfile header's buffer size", BUFFER_HEADER + 32, 7, 20, 0, ""},
    {"a sequence number", SECOND + 24, 9999, 20, 0, ""},
    {"a record's marker", SECOND_RECORDS + 88, 0, 16, 352,
     "a.etl: offset 1184: no record starts here; skipped 352 bytes"},
    {"filler with records after it", SECOND_RECORDS + 88, UINT32_MAX, 16, 352,
     "a.etl: offset 1184: no record starts here; skipped 352 bytes"},
    {"a record's kind", SECOND_RECORDS + 88, 0xC07F0058, 16, 352,
     "a.etl: offset 1184: a record has an unknown kind or an impossible size; skipped 352 bytes"},
    {"a record's extended data", SECOND_RECORDS + 88 + 4, 1, 19, 88,
     "a.etl: offset 1184: a record's extended data is malformed; skipped 88 bytes"},
};

static void reads_on_after_a_bad_field(void **state)
{
    const struct patch_case *row = *state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = BUFFER}, 20, 1);
    patch_file("a.etl", row->offset, row->value);
    const struct reading *reading = read_trace("a.etl");
    assert_string_equal(reading->first_damage.message, row->message);
    assert_int_equal(reading->damage_count, row->skipped_bytes > 0);
    assert_int_equal(reading->stats.skipped_bytes, row->skipped_bytes);
    assert_int_equal(reading->count, row->count);
    assert_true(reading->ascending);
}

static void filler_ends_a_buffer_early(void **state)
{
    (void)state;
    struct buffer trace = make_trace((struct trace_options){0}, 3, 1);
    store_u32(trace.data + BUFFER + 48, BUFFER);
    assert_complete(read_bytes(trace.data, trace.length), 0, 3);
    buffer_deinit(&trace);
}

static void a_zeroed_buffer_is_damage_only_in_a_closed_file(void **state)
{
    (void)state;
    for (int closed = 0; closed < 2; closed++) {
        for (size_t index = 1; index <= 4; index++) {
            struct buffer trace =
                make_trace((struct trace_options){.never_closed = !closed}, 20, 2);
            memset(trace.data + index * BUFFER, 0, BUFFER);
            const struct reading *reading = read_bytes(trace.data, trace.length);
            assert_int_equal(reading->count, 15);
            assert_int_equal(reading->stats.skipped_bytes, closed ? BUFFER : 0);
            buffer_deinit(&trace);
        }
    }
}

static const struct format_case {
    const char *name;
    struct trace_options options;
} format_cases[] = {{"plain", {0}}, {"compressed", {.compressed = true}}};

/* With so many buffers, the lanes meet the damage again as they scan. It counts once. */
static void finds_the_next_buffer_at_any_offset(void **state)
{
    const struct format_case *row = *state;
    struct buffer trace = make_trace(row->options, 1000, 2);
    size_t place = 0;
    for (int i = 0; i < 150; i++) {
        place = next_buffer(&trace, place);
    }
    for (size_t extra = 1; extra < 5000; extra += 97) {
        struct buffer longer = {0};
        buffer_append(&longer, trace.data, place);
        for (size_t i = 0; i < extra; i++) {
            buffer_append_char(&longer, 'x');
        }
        buffer_append(&longer, trace.data + place, trace.length - place);
        const struct reading *reading = read_bytes(longer.data, longer.length);
        assert_true(reading->count == 1000 && reading->ascending);
        assert_int_equal(reading->damage_count, 1);
        assert_int_equal(reading->stats.skipped_bytes, extra);
        buffer_deinit(&longer);
    }
    buffer_deinit(&trace);
}

static void bytes_missing_from_a_buffer_cost_no_other(void **state)
{
    const struct format_case *row = *state;
    struct buffer trace = make_trace(row->options, 20, 1);
    size_t end = next_buffer(&trace, next_buffer(&trace, BUFFER));
    memmove(trace.data + end - 7, trace.data + end, trace.length - end);
    const struct reading *reading = read_bytes(trace.data, trace.length - 7);
    assert_true(reading->count == 19 && reading->ascending);
    assert_int_equal(reading->damage_count, 1);
    unit_assert_contains(reading->first_damage.message, "a buffer is shorter than its header says");
    buffer_deinit(&trace);
}

static void bad_compressed_data_costs_one_buffer(void **state)
{
    (void)state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = BUFFER, .compressed = true}, 20,
                   1);
    patch_file("a.etl", BUFFER + BUFFER_HEADER,
               UINT32_MAX); /* Matches, with nothing before them. */
    const struct reading *reading = read_trace("a.etl");
    assert_string_equal(
        reading->first_damage.message,
        "a.etl: offset 512: a buffer's compressed data is malformed; skipped 440 bytes");
    assert_int_equal(reading->count, 15);
}

static void a_tiny_buffer_may_not_claim_a_huge_content(void **state)
{
    (void)state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = 1 << 24, .compressed = true}, 2,
                   2);
    patch_file("a.etl", BUFFER + 48, 1 << 24);
    const struct reading *reading = read_trace("a.etl");
    unit_assert_contains(reading->first_damage.message, "offset 512: a buffer header is not valid");
    assert_int_equal(reading->count, 1);
    assert_in_range(reading->peak_bytes, 1, 64 * 1024);
}

/* Each of the reader's reads comes back short in one of these rounds. */
static void a_file_that_shrinks_while_it_is_read_fails(void **state)
{
    const struct format_case *row = *state;
    struct buffer trace = make_trace(row->options, 20, 1);
    for (size_t round = 0; round < 2 * (trace.length / 16); round++) {
        save_file("a.etl", trace.data, trace.length);
        struct error err;
        struct source *source = etl_source_open((const char *const[]){"a.etl"}, 1, &err);
        assert_non_null(source);
        const struct event *event = NULL;
        enum source_step step = SOURCE_STEP_EVENT;
        if (round % 2 == 0) { /* The buffers are found before the first event. */
            step = source->next(source, &event, &err);
        }
        save_file("a.etl", trace.data, round / 2 * 16);
        while (step == SOURCE_STEP_EVENT) {
            step = source->next(source, &event, &err);
        }
        assert_int_equal(step, SOURCE_STEP_FAILED);
        assert_string_equal(err.message, "read trace a.etl: end of file");
        source->close(source);
    }
    buffer_deinit(&trace);
}

/* Each change is to one buffer, often to its header, and all other buffers must come through. */
static void random_damage_stays_within_its_buffer(void **state)
{
    const struct format_case *row = *state;
    enum { BUFFERS = 12 };
    struct buffer trace = make_trace(row->options, BUFFERS * PER_BUFFER, 1);
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        size_t victim = random_below(&seed, BUFFERS);
        size_t start = BUFFER;
        for (size_t i = 0; i < victim; i++) {
            start = next_buffer(&trace, start);
        }
        size_t span = round % 2 ? BUFFER_HEADER + 8 : next_buffer(&trace, start) - start;
        struct buffer copy = {0};
        buffer_append(&copy, trace.data, trace.length);
        assert_non_null(copy.data);
        for (size_t changes = 1 + random_below(&seed, 8); changes > 0; changes--) {
            size_t place = start + random_below(&seed, span);
            copy.data[place] = (char)random_below(&seed, 256);
        }

        const struct reading *reading = read_bytes(copy.data, copy.length);
        assert_false(reading->failed);
        uint64_t seen = ((UINT64_C(1) << PER_BUFFER) - 1) << (victim * PER_BUFFER);
        for (size_t i = 0; i < reading->count; i++) {
            seen |=
                reading->numbers[i] < BUFFERS * PER_BUFFER ? UINT64_C(1) << reading->numbers[i] : 0;
        }
        assert_int_equal(seen, (UINT64_C(1) << (BUFFERS * PER_BUFFER)) - 1);
        buffer_deinit(&copy);
    }
    buffer_deinit(&trace);
}

static void a_damaged_first_buffer_is_refused_or_costs_only_itself(void **state)
{
    (void)state;
    struct buffer trace = make_trace((struct trace_options){0}, 20, 2);
    uint8_t *bytes = (uint8_t *)trace.data;
    for (size_t place = 0; place < BUFFER; place++) {
        for (unsigned mask = 0x01; mask <= 0xFF; mask += 0x7F) {
            bytes[place] ^= (uint8_t)mask;
            const struct reading *reading = read_bytes(bytes, trace.length);
            assert_int_equal(reading->count, reading->failed ? 0 : 20);
            bytes[place] ^= (uint8_t)mask;
        }
    }
    buffer_deinit(&trace);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_cut_at_any_length_keeps_every_whole_record),
        UNIT_TEST(a_cut_compressed_buffer_gives_its_first_records),
        UNIT_ROWS(says_where_a_file_is_cut, cut_cases),
        UNIT_ROWS(reads_on_after_a_bad_field, patch_cases),
        UNIT_TEST(filler_ends_a_buffer_early),
        UNIT_TEST(a_zeroed_buffer_is_damage_only_in_a_closed_file),
        UNIT_ROWS(finds_the_next_buffer_at_any_offset, format_cases),
        UNIT_ROWS(bytes_missing_from_a_buffer_cost_no_other, format_cases),
        UNIT_TEST(bad_compressed_data_costs_one_buffer),
        UNIT_TEST(a_tiny_buffer_may_not_claim_a_huge_content),
        UNIT_ROWS(a_file_that_shrinks_while_it_is_read_fails, format_cases),
        UNIT_ROWS(random_damage_stays_within_its_buffer, format_cases),
        UNIT_TEST(a_damaged_first_buffer_is_refused_or_costs_only_itself),
    };
    return UNIT_RUN(tests);
}
