#include "fuzz/reading.h"

#include "fuzz/decoding.h"
#include "fuzz/fuzz.h"

#define PATH "input"

enum { MAX_DECODED = 100 };

struct source *reading_open(const uint8_t *data, size_t size)
{
    fuzz_write_file(PATH, data, size);
    struct error err;
    struct source *source = etl_source_open((const char *const[]){PATH}, 1, &err);
    if (source == NULL) {
        decoding_check_refusal(&err, PATH);
    }
    return source;
}

static struct reading add_up(const struct source *source)
{
    struct reading reading = {0};
    for (size_t i = 0; i < source->session_count; i++) {
        struct session_stats stats;
        source->read_stats(source, i, &stats);
        decoding_check_text(stats.name, strlen(stats.name));
        reading.events += stats.events;
        reading.damaged_parts += stats.damaged_parts;
    }
    return reading;
}

struct reading reading_drain(struct source *source, struct catalog *catalog, bool is_sifted)
{
    static const struct sieve nothing;
    if (is_sifted) {
        etl_source_sift(source, &nothing);
    }
    uint64_t events = 0;
    uint64_t damaged_parts = 0;
    enum source_step step = SOURCE_STEP_EVENT;
    while (step == SOURCE_STEP_EVENT || step == SOURCE_STEP_DAMAGE) {
        const struct event *event = NULL;
        struct error err;
        step = source->next(source, &event, &err);
        if (step == SOURCE_STEP_DAMAGE || step == SOURCE_STEP_FAILED) {
            decoding_check_refusal(&err, PATH);
            damaged_parts += step == SOURCE_STEP_DAMAGE;
        } else if (step == SOURCE_STEP_EVENT && events++ < MAX_DECODED && catalog != NULL) {
            catalog_observe(catalog, event);
            decoding_check_event(catalog, event);
        }
    }
    struct reading reading = add_up(source);
    reading.has_failed = step == SOURCE_STEP_FAILED;
    FUZZ_CHECK(reading.has_failed || source->progress(source) == 1);
    FUZZ_CHECK(reading.damaged_parts == damaged_parts);
    FUZZ_CHECK(is_sifted ? reading.events >= events : reading.events == events);
    return reading;
}
