/* totals.h: a session's 32-bit statistics, summed across wraps and restarts. One thread adds to
 * them, and any may read. */
#ifndef ETW_TOTALS_H
#define ETW_TOTALS_H

#include <stdatomic.h>

#include "etw/api.h"

/* A zeroed one is ready for use. */
struct totals {
    _Atomic uint64_t buffers;
    _Atomic uint64_t free_buffers;
    _Atomic uint64_t events_lost;
    _Atomic uint64_t buffers_written;
    _Atomic uint64_t log_buffers_lost;
    _Atomic uint64_t realtime_buffers_lost;
    struct etw_session last;
    bool has_last;
};

/* Whether two readings are of one run of a session. Names and handles are both used again. */
bool totals_same_run(const struct etw_session *a, const struct etw_session *b);

/* The next reading is of a new run, even if it looks like the last. */
void totals_restart(struct totals *totals);

/* Returns whether the reading shows events that will never reach the consumer. */
bool totals_add(struct totals *totals, const struct etw_session *reading);

/* The same for the reading that stopping `run` gave, which may lack the logger's thread. */
void totals_add_last(struct totals *totals, const struct etw_session *run,
                     struct etw_session *last);

#endif
