/* stack_scout.h: the stacks of the events of trace files. It reads the same files a second time,
 * ahead of its caller, and keeps nothing but stacks. One thread. */
#ifndef STAGES_STACK_SCOUT_H
#define STAGES_STACK_SCOUT_H

#include "event/stack_join.h"
#include "feed/feed.h"
#include "stacks/code_map.h"

enum { STACK_SCOUT_MAX_CODE_BYTES = 256 * 1024 * 1024 };

struct stack_scout {
    struct stack_join join;
    struct feed feed; /* If it has failed, no later event has its stack. */
    int64_t reached_ns;
    int64_t lead; /* In events. */
    bool has_ended;
};

/* Close it before `feed`, also after a failure. Closing accepts a zeroed scout. */
bool stack_scout_open(struct stack_scout *scout, const struct feed *feed, struct error *err);
void stack_scout_close(struct stack_scout *scout);

/* For a caller that starts at a later time than the files do. */
void stack_scout_skip(struct stack_scout *scout, int64_t unix_ns);

/* Call it for every event of the files, in order. */
void stack_scout_find(struct stack_scout *scout, const struct event *event, struct stack *stack);

/* Reads the files of `feed` once from end to end, since a rundown may come last, and shows their
 * events to the map and its catalog. */
bool stack_scout_map_code(const struct feed *feed, struct code_map *map, struct error *err);

#endif
