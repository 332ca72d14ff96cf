/* wakeup.h: lets any thread end the nap of one other thread, or the next nap if it is awake. */
#ifndef BASE_WAKEUP_H
#define BASE_WAKEUP_H

#include <stdatomic.h>
#include <uv.h>

#include "base/error.h"

struct wakeup {
    uv_mutex_t mutex;
    uv_cond_t condition;
    atomic_bool is_raised;
    bool is_ready;
};

bool wakeup_init(struct wakeup *wakeup, struct error *err);

/* Accepts a zeroed one. */
void wakeup_deinit(struct wakeup *wakeup);

/* Takes a lock at most once for each nap. */
void wakeup_raise(struct wakeup *wakeup);

void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns);

#endif
