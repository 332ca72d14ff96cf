/* intact_events ORIGINAL.etl: for each path on standard input, prints how many events of that trace
 * are also in the original, in every header field and byte, and how many are not. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "etl/etl_source.h"

struct tally {
    uint64_t copies; /* In the original. */
    uint64_t round;  /* Of `matched`. */
    uint64_t matched;
};

struct comparison {
    struct map tallies; /* An event's digest -> struct tally */
    uint64_t round;     /* 0 while the original is read. */
    uint64_t intact;
    uint64_t changed;
};

/* The raw stamp stands for the time, which a change to the file's header may shift. */
static uint64_t digest(const struct event *event)
{
    static const struct hash_key key = {1, 2};
    const uint64_t parts[] = {
        (uint64_t)event->stamp,
        event->keywords,
        event->cpu_time,
        (uint64_t)event->pid << 32 | event->tid,
        (uint64_t)event->id << 48 | (uint64_t)event->version << 32 | (uint64_t)event->task << 16 |
            event->cpu,
        (uint64_t)event->opcode << 32 | (uint64_t)event->level << 24 |
            (uint64_t)event->channel << 16 | (uint64_t)event->pointer_size << 8 | event->kind,
        hash_bytes(&key, event->provider, sizeof(struct guid)),
        event->activity == NULL ? 0 : hash_bytes(&key, event->activity, sizeof(struct guid)),
        event->extended == NULL ? 0 : hash_bytes(&key, event->extended, event->extended_size),
        hash_bytes(&key, event->payload, event->payload_size),
    };
    return hash_bytes(&key, parts, sizeof parts);
}

static void note(struct comparison *comparison, const struct event *event)
{
    uint64_t key = digest(event);
    struct tally *tally = map_find(&comparison->tallies, &key, sizeof key);
    if (comparison->round == 0) {
        tally = tally != NULL ? tally : map_insert(&comparison->tallies, &key, sizeof key);
        if (tally == NULL) {
            abort();
        }
        tally->copies++;
        return;
    }
    if (tally != NULL && tally->round != comparison->round) {
        *tally = (struct tally){tally->copies, comparison->round, 0};
    }
    bool is_intact = tally != NULL && tally->matched++ < tally->copies;
    comparison->intact += is_intact;
    comparison->changed += !is_intact;
}

static void read_trace(struct comparison *comparison, const char *path)
{
    struct error err;
    struct source *source = etl_source_open(&path, 1, &err);
    if (source == NULL) {
        return;
    }
    enum source_step step = SOURCE_STEP_EVENT;
    while (step == SOURCE_STEP_EVENT || step == SOURCE_STEP_DAMAGE) {
        const struct event *event = NULL;
        step = source->next(source, &event, &err);
        if (step == SOURCE_STEP_EVENT) {
            note(comparison, event);
        }
    }
    source->close(source);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fprintf(stderr, "usage: intact_events ORIGINAL.etl <PATHS\n");
        return 2;
    }
    struct comparison comparison = {0};
    map_init(&comparison.tallies, sizeof(struct tally));
    read_trace(&comparison, argv[1]);
    char path[4096];
    while (fgets(path, sizeof path, stdin) != NULL) {
        path[strcspn(path, "\n")] = '\0';
        comparison.round++;
        comparison.intact = comparison.changed = 0;
        read_trace(&comparison, path);
        printf("%" PRIu64 " %" PRIu64 "\n", comparison.intact, comparison.changed);
        (void)fflush(stdout);
    }
    map_deinit(&comparison.tallies);
    return 0;
}
