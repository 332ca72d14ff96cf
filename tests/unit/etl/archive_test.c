/* Archives that are cut or changed at every place, and unpacking without memory. */
#include <zlib.h>

#include "base/mem.h"
#include "reading.h"
#include "support/unit.h"

enum { RECORDS = 40, PACKED_ROOM = 64 * 1024 };

static void append_u32(struct buffer *out, size_t number)
{
    store_u32(buffer_extend(out, 4), (uint32_t)number);
}

static void append_deflated(struct buffer *out, const struct buffer *trace, int window)
{
    size_t start = out->length;
    z_stream stream = {.next_in = (Bytef *)trace->data,
                       .avail_in = (uInt)trace->length,
                       .next_out = (Bytef *)buffer_extend(out, PACKED_ROOM),
                       .avail_out = PACKED_ROOM};
    assert_int_equal(deflateInit2(&stream, 9, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    buffer_truncate(out, start + stream.total_out);
    assert_int_equal(deflateEnd(&stream), Z_OK);
}

/* From the version needed to the length of the extra field, which both headers have. */
static void append_common(struct buffer *out, const struct buffer *trace, size_t packed_bytes)
{
    buffer_append(out, "\24\0\0\0\10\0\0\0\0\0", 10);
    append_u32(out, crc32(0, (const Bytef *)trace->data, (uInt)trace->length));
    append_u32(out, packed_bytes);
    append_u32(out, trace->length);
    append_u32(out, strlen("a.etl"));
}

static void append_zip(struct buffer *out, const struct buffer *trace)
{
    struct buffer packed = {0};
    append_deflated(&packed, trace, -MAX_WBITS);
    buffer_append_text(out, "PK\3\4");
    append_common(out, trace, packed.length);
    buffer_append_text(out, "a.etl");
    buffer_append(out, packed.data, packed.length);
    size_t directory = out->length;
    buffer_append(out, "PK\1\2\24\0", 6);
    append_common(out, trace, packed.length);
    buffer_append(out, (char[14]){0}, 14);
    buffer_append_text(out, "a.etl");
    size_t directory_bytes = out->length - directory;
    buffer_append(out, "PK\5\6\0\0\0\0\1\0\1\0", 12);
    append_u32(out, directory_bytes);
    append_u32(out, directory);
    buffer_append(out, "\0\0", 2);
    buffer_deinit(&packed);
}

static const struct archive_case {
    const char *name;
    bool is_zip;
} archive_cases[] = {{"zip", true}, {"gzip", false}};

static struct buffer pack(const struct archive_case *row)
{
    write_numbered("a.etl", (struct trace_options){.buffer_size = 2048}, RECORDS, 1);
    struct buffer trace = load_file("a.etl");
    struct buffer archive = {0};
    if (row->is_zip) {
        append_zip(&archive, &trace);
    } else {
        append_deflated(&archive, &trace, MAX_WBITS + 16);
    }
    buffer_deinit(&trace);
    save_file("archive", archive.data, archive.length);
    return archive;
}

static void every_cut_is_noticed_and_loses_only_the_end(void **state)
{
    struct buffer archive = pack(*state);
    assert_complete(read_trace("archive"), 0, RECORDS);
    size_t count = 0;
    for (size_t length = 0; length < archive.length; length++) {
        save_file("archive", archive.data, length);
        const struct reading *reading = read_trace("archive");
        assert_true(reading->failed || reading->damage_count > 0);
        assert_true(reading->count >= count);
        count = reading->count;
    }
    assert_int_equal(count, RECORDS);
    buffer_deinit(&archive);
}

static void a_changed_byte_is_noticed_or_harmless(void **state)
{
    struct buffer archive = pack(*state);
    uint8_t *bytes = (uint8_t *)archive.data;
    for (size_t at = 0; at < archive.length; at++) {
        bytes[at] ^= 0xFF;
        save_file("archive", archive.data, archive.length);
        bytes[at] ^= 0xFF;
        const struct reading *reading = read_trace("archive");
        if (!reading->failed && reading->damage_count == 0) {
            assert_complete(reading, 0, RECORDS);
        }
    }
    buffer_deinit(&archive);
}

static void a_second_reader_starts_from_the_beginning(void **state)
{
    struct buffer archive = pack(*state);
    struct error err;
    struct source *first = etl_source_open((const char *const[]){"archive"}, 1, &err);
    for (int pass = 0; pass < 3; pass++) {
        struct source *source = pass < 2 ? etl_source_open_again(first, &err) : first;
        const struct event *event = NULL;
        size_t count = 0;
        while (source->next(source, &event, &err) == SOURCE_STEP_EVENT) {
            count += guid_equal(event->provider, &numbered_provider);
        }
        assert_int_equal(count, RECORDS);
        source->close(source);
    }
    buffer_deinit(&archive);
}

static void any_allocation_may_fail(void **state)
{
    struct buffer archive = pack(*state);
    buffer_deinit(&archive);
    bool has_failed = true;
    for (uint64_t nth = 1; has_failed; nth++) {
        struct error err;
        mem_fail_at(nth, false);
        struct source *source = etl_source_open((const char *const[]){"archive"}, 1, &err);
        mem_fail_at(0, false);
        has_failed = source == NULL;
        if (has_failed) {
            assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        } else {
            assert_true(nth > 5);
            source->close(source);
        }
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(every_cut_is_noticed_and_loses_only_the_end, archive_cases),
        UNIT_ROWS(a_changed_byte_is_noticed_or_harmless, archive_cases),
        UNIT_ROWS(a_second_reader_starts_from_the_beginning, archive_cases),
        UNIT_ROWS(any_allocation_may_fail, archive_cases),
    };
    return UNIT_RUN(tests);
}
