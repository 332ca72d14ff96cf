#include "profile/profile.h"

#include "etl/etl_source.h"
#include "support/sweep.h"
#include "support/trace_writer.h"

enum { SAMPLES = 3, PID = 40, TID = 44 };

static void add(struct trace_writer *writer, int64_t at_ns, uint8_t group, uint8_t opcode,
                struct payload payload)
{
    trace_writer_add(writer,
                     &(struct trace_record){.header = TRACE_HEADER_PERFINFO,
                                            .at_ns = at_ns,
                                            .group = group,
                                            .opcode = opcode,
                                            .version = 2},
                     payload);
}

static void write_samples(const char *path)
{
    enum { PERF_INFO = 0x0F, IMAGE = 0x14, STACK_WALK = 0x18 };
    struct trace_writer *writer = trace_writer_open(path, &(struct trace_options){0});
    add(writer, 0, TRACE_GROUP_PROCESS, 3,
        PAYLOAD(PUT_POINTER(0), PUT_U32(PID), PUT_ZEROS(16), PUT_ANSI("shop.exe"), PUT_UTF16("")));
    add(writer, 0, IMAGE, 3,
        PAYLOAD(PUT_POINTER(0x1000), PUT_POINTER(0x1000), PUT_U32(PID), PUT_ZEROS(36),
                PUT_UTF16("C:\\a.dll")));
    for (int64_t at_ns = 1000; at_ns <= SAMPLES * INT64_C(1000); at_ns += 1000) {
        add(writer, at_ns, PERF_INFO, 46, PAYLOAD(PUT_POINTER(0x1010), PUT_U32(TID), PUT_U32(1)));
        add(writer, at_ns, STACK_WALK, 32,
            PAYLOAD(PUT_U64(trace_writer_stamp(writer, at_ns)), PUT_U32(PID), PUT_U32(TID),
                    PUT_POINTER(0x1010), PUT_POINTER(0x1020)));
    }
    assert_true(trace_writer_close(writer));
}

static void assert_whole_or_counted(const struct profile *profile)
{
    struct buffer text = {0};
    for (const struct call_node *at = &profile->tree.root; at != NULL; at = call_tree_next(at)) {
        call_tree_append_folded(&text, at);
    }
    assert_int_equal(profile->tree.root.total, SAMPLES);
    if (profile->refused + profile->unmapped + profile->tree.truncated == 0) {
        assert_string_equal(text.data, "shop.exe (40);a.dll+0x20;a.dll+0x10 3\n");
    }
    buffer_deinit(&text);
}

static void without_memory_it_fails_or_counts_what_it_lacks(void **state)
{
    (void)state;
    write_samples("a.etl");
    struct error err;
    struct catalog *catalog = catalog_create(&err);
    struct feed feed = {.source = etl_source_open((const char *const[]){"a.etl"}, 1, &err)};
    assert_true(catalog != NULL && feed.source != NULL);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        sweep_begin(&sweep);
        struct profile *profile = profile_read(&feed, catalog, NULL, &err);
        bool is_starved = sweep_end(&sweep);
        if (profile == NULL) {
            assert_true(is_starved && err.kind == ERROR_KIND_MEMORY);
            continue;
        }
        assert_true(is_starved || profile->refused + profile->unmapped == 0);
        assert_whole_or_counted(profile);
        profile_destroy(profile);
    }
    feed_close(&feed);
    catalog_destroy(catalog);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(without_memory_it_fails_or_counts_what_it_lacks)};
    return UNIT_RUN(tests);
}
