/* trace_fuzz.c: a trace file, from its buffers to decoded events and a profile. */
#include "fuzz/decoding.h"
#include "fuzz/fuzz.h"
#include "fuzz/reading.h"
#include "fuzz/samples.h"
#include "profile/flame.h"

enum { MAX_PROFILED = 5000 };

void fuzz_start(void)
{
    static const struct trace_options forms[] = {
        {0},
        {.compressed = true, .clock = TRACE_CLOCK_CYCLES},
        {.pointer_size = 4, .windows7 = true, .never_closed = true, .zeroed_buffers = 1},
        {.circular_buffers = 2, .clock = TRACE_CLOCK_SYSTEM_TIME},
    };
    decoding_start();
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (int story = 0; story < SAMPLE_STORY_COUNT; story++) {
            struct buffer trace = {0};
            sample_trace(&trace, (enum sample_story)story, forms[i]);
            fuzz_seed(trace.data, trace.length);
            buffer_deinit(&trace);
        }
    }
}

static void check_profile(struct source *source, struct catalog *catalog, uint64_t events)
{
    struct feed feed = {.source = source};
    struct profile_choice choice = {.event = "*"};
    filter_init(&choice.filter);
    struct error err;
    struct profile *profile = profile_read(&feed, catalog, &choice, &err);
    FUZZ_CHECK(profile != NULL && profile->tree.root.total + profile->idle <= events);
    struct buffer text = {0};
    uint64_t total = 0;
    for (const struct call_node *at = &profile->tree.root; at != NULL; at = call_tree_next(at)) {
        call_tree_append_folded(&text, at);
        total += at->self + at->truncated;
    }
    FUZZ_CHECK(total == profile->tree.root.total);
    flame_write_json(profile, &text);
    decoding_check_text(text.data, text.length);
    buffer_deinit(&text);
    profile_destroy(profile);
    filter_deinit(&choice.filter);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct source *source = reading_open(data, size);
    if (source == NULL) {
        return false;
    }
    struct catalog *catalog = decoding_open_catalog();
    struct reading whole = reading_drain(source, catalog, false);
    if (!whole.has_failed) {
        struct error err;
        struct source *again = etl_source_open_again(source, &err);
        FUZZ_CHECK(again != NULL);
        struct reading sifted = reading_drain(again, NULL, true);
        FUZZ_CHECK(sifted.events == whole.events && sifted.damaged_parts == whole.damaged_parts);
        again->close(again);
    }
    if (!whole.has_failed && whole.events <= MAX_PROFILED) {
        check_profile(source, catalog, whole.events);
    }
    decoding_close_catalog(catalog);
    source->close(source);
    return !whole.has_failed && whole.damaged_parts == 0;
}
