/* replay.h: runs the pipeline on trace files. The calling thread is the engine's. */
#ifndef RUNTIME_REPLAY_H
#define RUNTIME_REPLAY_H

#include "aggregate/snapshot.h"
#include "setup/reloader.h"

struct replay_options {
    const char *const *paths;
    size_t path_count;
    double speed;              /* Times real time; 0 is as fast as possible. */
    bool wants_result;         /* No series expires then, so that the totals are the files'. */
    struct reloader *reloader; /* Owns the setup of a paced replay that reloads; or NULL. */
};

struct replay_result {
    struct snapshot *metrics; /* The caller's, if it was wanted. */
    bool is_complete;         /* No input was damaged or left unread, and all was delivered. */
};

/* With a Prometheus exporter, it returns only once the program is asked to stop. */
bool replay_run(const struct setup *setup, const struct replay_options *options,
                struct replay_result *result, struct error *err);

#endif
