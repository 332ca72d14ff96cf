/* thread.h: starts a thread, or says what it was for. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <uv.h>

#include "base/error.h"

static inline bool thread_start(uv_thread_t *thread, uv_thread_cb run, void *context,
                                const char *job, struct error *err)
{
    int code = uv_thread_create(thread, run, context);
    return code == 0 ||
           error_set(err, ERROR_KIND_IO, "start a thread for %s: %s", job, uv_strerror(code));
}

#endif
