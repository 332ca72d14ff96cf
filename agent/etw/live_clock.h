/* live_clock.h: the one timeline of live events. It is the performance counter, tied to the wall
 * clock once, so a correction of the wall clock changes only the offset between the two. */
#ifndef ETW_LIVE_CLOCK_H
#define ETW_LIVE_CLOCK_H

#include <stdatomic.h>

#include "base/error.h"
#include "event/clock.h"

struct live_clock {
    struct event_clock counter;
    _Atomic int64_t wall_offset_ns; /* The wall clock less the timeline. */
};

bool live_clock_init(struct live_clock *clock, struct error *err);

/* Measures the offset again. One thread; any may call the rest. */
void live_clock_renew(struct live_clock *clock);

int64_t live_clock_now(const struct live_clock *clock);

/* Where a recent wall clock time lies on the timeline; never in the future. */
int64_t live_clock_from_filetime(const struct live_clock *clock, int64_t filetime);

#endif
