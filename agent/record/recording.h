/* recording.h: has Windows write events to trace files, until something ends that. */
#ifndef RECORD_RECORDING_H
#define RECORD_RECORDING_H

#include "etw/session_options.h"
#include "schema/catalog.h"

enum recording_mode { RECORDING_SEQUENTIAL, RECORDING_CIRCULAR, RECORDING_ROLLING };

struct recording_options {
    /* Their subscriptions and buffers. One without a subscription is not started. */
    struct session_options user;
    struct session_options kernel;
    const char *path;
    enum recording_mode mode;
    uint32_t max_file_mib;
    int64_t duration_ns; /* 0 for no limit. */
};

/* Ends on Ctrl-C, at the duration, or when a session stops. `is_complete` is cleared if events
 * were lost, some could not be turned on, or the disk is full. */
bool recording_run(const struct recording_options *options, const struct catalog *catalog,
                   bool *is_complete, struct error *err);

#endif
