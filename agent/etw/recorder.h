/* recorder.h: one session that Windows writes to a file, or keeps as a ring in memory. The caller
 * holds the lock of its role. One thread. */
#ifndef ETW_RECORDER_H
#define ETW_RECORDER_H

#include "etw/kernel.h"
#include "etw/provider.h"
#include "etw/session_options.h"
#include "etw/totals.h"
#include "schema/catalog.h"

struct recorder {
    /* The owner sets these, and zeroes the rest. */
    struct session_options options;
    const char *path; /* Absolute, with %d for ETW_MODE_NEW_FILE; "" for ETW_MODE_BUFFERING. */
    uint32_t file_mode;
    uint32_t max_file_mib;

    struct etw_session run; /* As it was when it started. */
    uint64_t handle;
    bool is_running;
    struct kernel_state kernel;
    struct provider_state *providers;
    struct totals totals;
};

/* `catalog` may be NULL if the subscription's ids already have those of EventSource manifests.
 * Call recorder_deinit also after a failure. */
bool recorder_start(struct recorder *recorder, const struct catalog *catalog, struct error *err);

/* Reads the statistics and retries what has failed. Returns whether the session still runs. */
bool recorder_poll(struct recorder *recorder);

/* Whether every provider, kernel group and stack is on. */
bool recorder_has_all(const struct recorder *recorder);

/* Returns false, and logs why, if the session goes on. */
bool recorder_stop(struct recorder *recorder);

/* Stops it. Accepts a zeroed one. */
void recorder_deinit(struct recorder *recorder);

#endif
