#include "base/wakeup.h"

bool wakeup_init(struct wakeup *wakeup, struct error *err)
{
    if (uv_mutex_init(&wakeup->mutex) != 0) {
        return error_no_memory(err);
    }
    if (uv_cond_init(&wakeup->condition) != 0) {
        uv_mutex_destroy(&wakeup->mutex);
        return error_no_memory(err);
    }
    wakeup->is_raised = false;
    wakeup->is_ready = true;
    return true;
}

void wakeup_deinit(struct wakeup *wakeup)
{
    if (wakeup->is_ready) {
        uv_cond_destroy(&wakeup->condition);
        uv_mutex_destroy(&wakeup->mutex);
    }
}

void wakeup_raise(struct wakeup *wakeup)
{
    if (!wakeup->is_raised) {
        uv_mutex_lock(&wakeup->mutex);
        wakeup->is_raised = true;
        uv_cond_signal(&wakeup->condition);
        uv_mutex_unlock(&wakeup->mutex);
    }
}

void wakeup_wait(struct wakeup *wakeup, int64_t timeout_ns)
{
    uv_mutex_lock(&wakeup->mutex);
    if (!wakeup->is_raised) {
        (void)uv_cond_timedwait(&wakeup->condition, &wakeup->mutex, (uint64_t)timeout_ns);
    }
    wakeup->is_raised = false;
    uv_mutex_unlock(&wakeup->mutex);
}
