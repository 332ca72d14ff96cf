/* schedule.h: when metrics are exported. Each agent has a place of its own within the interval and
 * keeps it, so that hosts which start together do not send together. */
#ifndef RUNTIME_SCHEDULE_H
#define RUNTIME_SCHEDULE_H

#include <stdint.h>

/* Times count from the start, and `draw` is random. */
static inline int64_t schedule_first_ns(int64_t interval_ns, uint64_t draw)
{
    return interval_ns / 2 + (int64_t)(draw % (uint64_t)interval_ns);
}

/* The first turn after `now_ns`, which is not before `due_ns`. Missed turns are not made up. */
static inline int64_t schedule_next_ns(int64_t interval_ns, int64_t due_ns, int64_t now_ns)
{
    return now_ns + interval_ns - (now_ns - due_ns) % interval_ns;
}

#endif
