/* Archives that are cut or changed at every place, and unpacking without memory. */
#include "etl/zip.h"
#include "reading.h"
#include "support/archive_writer.h"
#include "support/sweep.h"

enum { RECORDS = 40 };

static const struct archive_case {
    const char *name;
    bool is_zip;
    struct zip_options options;
} archive_cases[] = {
    {"zip", true, {0}},
    {"streamed zip64", true, {.is_streamed = true, .is_wide = true}},
    {"gzip", false, {0}},
};

static struct buffer pack(const struct archive_case *row)
{
    write_numbered("a.etl", (struct trace_options){.buffer_size = 2048}, RECORDS, 1);
    struct buffer trace = load_file("a.etl");
    struct buffer archive = {0};
    if (row->is_zip) {
        archive_append_zip(&archive, &trace, row->options);
    } else {
        archive_append_gzip(&archive, &trace);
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
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        sweep_begin(&sweep);
        const struct reading *reading = read_trace("archive");
        if (sweep_end(&sweep)) {
            assert_true(reading->failed && reading->error.kind == ERROR_KIND_MEMORY);
        } else {
            assert_complete(reading, 0, RECORDS);
        }
    }
}

static bool unpack(const struct file *archive, const struct packed *packed, uint64_t room,
                   struct error *err)
{
    struct file out;
    const char *damage = NULL;
    bool ok = unpack_trace(archive, packed, &room, &out, &damage, err);
    file_close(&out);
    return ok;
}

static bool shrink_and_unpack(void *archive, const struct zip_member *member, struct error *err)
{
    save_file("archive", "", 0);
    return unpack(archive, &member->packed, UINT64_MAX, err);
}

static void a_zip_that_shrinks_while_it_is_read_fails(void **state)
{
    (void)state;
    for (int is_early = 0; is_early < 2; is_early++) {
        struct buffer bytes = pack(&archive_cases[0]);
        struct file archive;
        struct error err;
        const char *damage = NULL;
        assert_true(file_open_read(&archive, "archive", &err));
        save_file("archive", bytes.data, bytes.length - (size_t)is_early);
        assert_false(zip_visit(&archive, shrink_and_unpack, &archive, &damage, &err));
        assert_string_equal(err.message, "end of file");
        file_close(&archive);
        buffer_deinit(&bytes);
    }
}

/* Gzip does not tell its size ahead. The trace has three buffers of 2 KiB. */
static void unpacks_no_more_than_is_allowed(void **state)
{
    (void)state;
    assert_int_equal(unpack_allowance(1000), 268435456 + 100000);
    assert_int_equal(unpack_allowance(UINT64_MAX), UINT64_C(32) << 30);
    struct buffer bytes = pack(&archive_cases[2]);
    struct packed packed = {.packing = PACKING_GZIP, .end = bytes.length};
    struct file archive;
    struct error err;
    assert_true(file_open_read(&archive, "archive", &err));
    assert_true(unpack(&archive, &packed, 6144, &err));
    assert_false(unpack(&archive, &packed, 6143, &err));
    unit_assert_contains(err.message, "256 MiB plus 100 times their size");
    file_close(&archive);
    buffer_deinit(&bytes);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(every_cut_is_noticed_and_loses_only_the_end, archive_cases),
        UNIT_ROWS(a_changed_byte_is_noticed_or_harmless, archive_cases),
        UNIT_ROWS(a_second_reader_starts_from_the_beginning, archive_cases),
        UNIT_ROWS(any_allocation_may_fail, archive_cases),
        UNIT_TEST(a_zip_that_shrinks_while_it_is_read_fails),
        UNIT_TEST(unpacks_no_more_than_is_allowed),
    };
    return UNIT_RUN(tests);
}
