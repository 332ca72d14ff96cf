/* Files that are refused at opening, and the names of those that are not. */
#include <uv.h>

#include "base/file.h"
#include "etl/companion.h"
#include "reading.h"
#include "support/sweep.h"

#define BYTES(text) (text), sizeof(text) - 1

static void assert_refused(const char *path, const char *cause)
{
    const struct reading *reading = read_trace(path);
    assert_true(reading->failed && reading->events == 0);
    unit_assert_contains(reading->error.message, path);
    unit_assert_contains(reading->error.message, cause);
    assert_int_not_equal(reading->error.kind, ERROR_KIND_USAGE);
}

static const struct foreign_case {
    const char *name;
    const char *bytes;
    size_t size;
    const char *cause;
} foreign_cases[] = {
    {"empty", BYTES(""), "empty"},
    {"one byte", BYTES("P"), "not an .etl trace"},
    {"text",
     BYTES("This line is long enough to reach past the place where a trace file has the "
           "header of its first record.\n"),
     "not an .etl trace"},
    {"zip", BYTES("PK\x03\x04\x14\0"), "zip archive"},
    {"gzip", BYTES("\x1F\x8B\x08\0"), "archive is cut short"},
    {"xz", BYTES("\xFD\x37\x7A\x58\x5A\0"), "xz -d"},
    {"7z", BYTES("\x37\x7A\xBC\xAF\x27\x1C\0\x04"), "7z archive"},
    {"evtx", BYTES("ElfFile\0\0\0"), ".evtx"},
    {"nettrace", BYTES("Nettrace\x14\0\0\0!FastSerialization.1"), ".nettrace"},
};

static void says_what_a_file_is_instead(void **state)
{
    const struct foreign_case *row = *state;
    save_file("a.etl", row->bytes, row->size);
    assert_refused("a.etl", row->cause);
}

static void refuses_what_is_no_file(void **state)
{
    (void)state;
    assert_refused("absent.etl", "no such file");
    assert_refused(".", "folder");
}

enum { FIELDS = 72 + 32 };

static const struct header_case {
    const char *name;
    enum trace_clock clock;
    uint32_t offset;
    uint32_t value;
    const char *cause;
} header_cases[] = {
    {"no counter frequency", TRACE_CLOCK_COUNTER, FIELDS + 256, 0, "frequency of 0 Hz"},
    {"none beside system time", TRACE_CLOCK_SYSTEM_TIME, FIELDS + 256, 0, "frequency of 0 Hz"},
    {"a negative frequency", TRACE_CLOCK_COUNTER, FIELDS + 260, UINT32_MAX, "counter frequency"},
    {"no CPU frequency", TRACE_CLOCK_CYCLES, FIELDS + 52, 0, "CPU frequency of 0 Hz"},
    {"a huge CPU frequency", TRACE_CLOCK_CYCLES, FIELDS + 52, UINT32_MAX, "CPU frequency"},
    {"an unknown clock", TRACE_CLOCK_COUNTER, FIELDS + 272, 4, "clock type 4"},
    {"a start in 1601", TRACE_CLOCK_COUNTER, FIELDS + 268, 0, "start time"},
    {"huge buffers", TRACE_CLOCK_COUNTER, FIELDS, 1 << 30, "buffer size of 1073741824"},
    {"a short record", TRACE_CLOCK_COUNTER, 72 + 4, 100, "too short"},
};

static void refuses_an_impossible_header(void **state)
{
    const struct header_case *row = *state;
    write_numbered("a.etl", (struct trace_options){.clock = row->clock, .compressed = true}, 1, 1);
    patch_file("a.etl", row->offset, row->value);
    assert_refused("a.etl", row->cause);
}

static void refuses_the_same_file_twice(void **state)
{
    (void)state;
    write_numbered("a.etl", (struct trace_options){.buffer_size = 512}, 1, 1);
    const struct reading *reading = read_traces((const char *const[]){"a.etl", "./a.etl"}, 2);
    assert_true(reading->failed);
    unit_assert_contains(reading->error.message, "./a.etl: it is the same file as a.etl");
}

static void refuses_too_few_and_too_many_files(void **state)
{
    (void)state;
    static const char *const paths[ETL_SOURCE_MAX_FILES + 1];
    unit_assert_contains(read_traces(paths, 0)->error.message, "from 1 to 512");
    unit_assert_contains(read_traces(paths, UNIT_COUNT(paths))->error.message, "not 513");
}

static void names_sessions_uniquely(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"a.etl", "a.etl"},
        {"a.etl#2", "a.etl#2"},
        {"inner/a.etl", "a.etl#3"},
        {"caf\xC3\xA9.etl", "caf\xC3\xA9.etl"},
#ifndef _WIN32
        {"caf\xE9.etl", "caf\xEF\xBF\xBD.etl"},
        {"caf\xE8.etl", "caf\xEF\xBF\xBD.etl#2"},
#endif
    };
    uv_fs_t request;
    uv_fs_mkdir(NULL, &request, "inner", 0777, NULL);
    uv_fs_req_cleanup(&request);
    write_numbered("a.etl", (struct trace_options){.buffer_size = 512}, 1, 1);
    struct buffer content = load_file("a.etl");
    const char *paths[UNIT_COUNT(files)];
    struct error err;
    for (size_t i = 0; i < UNIT_COUNT(files); i++) {
        paths[i] = files[i][0];
        assert_true(file_write_all(paths[i], content.data, content.length, &err));
    }
    buffer_deinit(&content);

    struct source *source = etl_source_open(paths, UNIT_COUNT(paths), &err);
    assert_non_null(source);
    for (size_t i = 0; i < UNIT_COUNT(files); i++) {
        struct session_stats stats;
        source->read_stats(source, i, &stats);
        assert_string_equal(stats.name, files[i][1]);
    }
    source->close(source);
}

static void a_companion_is_found_or_memory_ran_out(void **state)
{
    (void)state;
    save_file("b.KERNEL.etl", "", 0);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer found = {0};
        sweep_begin(&sweep);
        bool ok = companion_find("b.etl", COMPANION_KERNEL, &found);
        assert_int_equal(sweep_end(&sweep), !ok);
        assert_true(!ok || found.length == strlen("b.kernel.etl"));
        buffer_deinit(&found);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(says_what_a_file_is_instead, foreign_cases),
        UNIT_TEST(refuses_what_is_no_file),
        UNIT_ROWS(refuses_an_impossible_header, header_cases),
        UNIT_TEST(refuses_the_same_file_twice),
        UNIT_TEST(refuses_too_few_and_too_many_files),
        UNIT_TEST(names_sessions_uniquely),
        UNIT_TEST(a_companion_is_found_or_memory_ran_out),
    };
    return UNIT_RUN(tests);
}
