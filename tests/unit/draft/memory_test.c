#include "draft/pack_text.h"
#include "support/trace_writer.h"
#include "support/unit.h"

static const struct guid provider = GUID_INIT(1, 2, 3, 4, 5);

static void write_trace(void)
{
    struct trace_writer *writer = trace_writer_open("a.etl", &(struct trace_options){0});
    for (uint8_t id = 1; id <= 3; id++) {
        struct trace_record record = {.provider = &provider,
                                      .id = id,
                                      .opcode = id,
                                      .at_ns = id * 100,
                                      .activity = &provider};
        trace_writer_add(writer, &record, NO_PAYLOAD);
    }
    assert_true(trace_writer_close(writer));
}

static bool draft(struct catalog *catalog, const struct feed *feed, struct buffer *text)
{
    struct error err = {0};
    struct survey survey;
    struct pairs pairs;
    struct outline outline;
    bool ok = survey_init(&survey, catalog, &err) &&
              survey_add_provider(&survey, &provider, NULL, &err) &&
              survey_read_events(&survey, feed, &err) && pairs_find(&pairs, &survey, feed, &err) &&
              outline_make(&outline, &survey, &pairs, "app", 10, &err);
    if (ok) {
        pack_text_write(&outline, &(struct pack_origin){0}, text);
    }
    assert_true(ok || err.kind == ERROR_KIND_MEMORY);
    survey_deinit(&survey);
    return ok && !text->failed;
}

static void gives_the_whole_draft_or_an_error_when_memory_runs_out(void **state)
{
    (void)state;
    struct error err;
    struct feed feed;
    struct buffer whole = {0};
    write_trace();
    struct catalog *catalog = catalog_create(&err);
    assert_non_null(catalog);
    assert_true(feed_open(&feed, (const char *const[]){"a.etl"}, 1, &err));

    /* The first allocations are those of the built-in schemas, which have a sweep of their own. */
    uint64_t start = mem_allocation_count();
    catalog_destroy(catalog_create(&err));
    uint64_t skipped = mem_allocation_count() - start;
    assert_true(draft(catalog, &feed, &whole));
    uint64_t total = mem_allocation_count() - start - skipped;
    assert_non_null(strstr(whole.data, "key: $activity"));

    size_t failures = 0;
    for (uint64_t nth = skipped; nth <= total; nth++) {
        struct buffer text = {0};
        mem_fail_at(nth, false);
        bool ok = draft(catalog, &feed, &text);
        mem_fail_at(0, false);
        assert_true(!ok || strcmp(text.data, whole.data) == 0);
        failures += !ok;
        buffer_deinit(&text);
    }
    assert_true(failures > 0);
    buffer_deinit(&whole);
    feed_close(&feed);
    catalog_destroy(catalog);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(gives_the_whole_draft_or_an_error_when_memory_runs_out)};
    return UNIT_RUN(tests);
}
