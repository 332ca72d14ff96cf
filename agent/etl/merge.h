/* merge.h: a binary heap of lanes, with the one whose current event comes first on top. */
#ifndef ETL_MERGE_H
#define ETL_MERGE_H

#include "etl/lanes.h"

struct merge_entry {
    int64_t key;
    struct lane *lane;
};

/* The owner zeroes it, and provides room in `entries` for every lane. */
struct merge {
    struct merge_entry *entries;
    size_t count;
    int64_t runner_up; /* The top lane keeps its place while its key is below this. */
    bool by_time;      /* The lanes have different clocks, so their raw stamps do not compare. */
};

static inline int64_t merge_key(const struct merge *merge, const struct lane *lane)
{
    const struct event *event = &lane->reader.record.event;
    return merge->by_time ? event_time(event) : event->stamp;
}

void merge_add(struct merge *merge, struct lane *lane);

/* Puts the top lane in its place, now that its current event has this key. */
void merge_settle_top(struct merge *merge, int64_t key);

void merge_remove_top(struct merge *merge);

#endif
