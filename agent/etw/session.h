/* session.h: keeps one ETW session running, or stays attached to it. One thread at a time makes
 * these calls, which can block; any may read the atomic members.
 *
 * A handle is a slot number that a stranger's session can inherit. So whatever changes a session
 * comes right after a query by name has shown that it is still the run that we started. */
#ifndef ETW_SESSION_H
#define ETW_SESSION_H

#include "etw/consumer.h"
#include "etw/kernel.h"
#include "etw/provider.h"
#include "etw/session_options.h"
#include "etw/totals.h"
#include "schema/catalog.h"

struct session {
    /* The owner sets these, and its part of the inbox, before session_init. */
    struct session_options options;
    bool is_brief; /* It is run once, for what the kernel writes when a system logger stops. */

    struct inbox inbox;
    struct totals totals;
    struct provider_state *providers;
    atomic_bool is_up;
    atomic_bool is_failing;    /* It is down, and not because it was stopped here. */
    atomic_bool is_unreadable; /* The last query of it failed. */
    atomic_bool is_watched;    /* Any thread sets it on reading `totals`. */
    _Atomic uint64_t restarts;

    struct session_sizes sizes;
    struct consumer consumer;
    struct kernel_state kernel;
    struct etw_session run; /* As it was when it came up. */
    uint64_t handle;
    bool has_been_up;
    bool has_stopped_it;
    bool is_complete; /* A brief one has done its job. */
    uint32_t failure; /* The last one that was logged. */
    struct backoff retry;
    int64_t changed_ns; /* When it last went up or down. */
    int64_t polled_ns;
    int64_t stirred_ns;        /* When there was last a reason to look at it closely. */
    unsigned filterings;       /* The inbox's, at the last look, */
    uint64_t counter_sum;      /* and Windows', at the last poll. */
    unsigned harmless_queries; /* In a row, those that cleared no counter. */
    int64_t next_rundown_ns;
};

/* The rest of `session` must be zeroed. Nothing is started yet. */
bool session_init(struct session *session, const struct catalog *catalog, struct error *err);

/* Accepts a zeroed session. One that was opened must have been stopped and drained. */
void session_deinit(struct session *session);

/* The first attempt. A session to attach to that is not there, and a brief one, may stay down. */
bool session_open(struct session *session, struct error *err);

/* A moment after session_open: fails if it turns out that its events may not be read. */
bool session_confirm(struct session *session, struct error *err);

/* A state for each provider of the options, for session_change. NULL when memory runs out. */
struct provider_state *session_prepare_providers(const struct session_options *options,
                                                 const struct catalog *catalog);

/* Moves to options that differ only in their subscription, without stopping. It takes `providers`
 * over. The old options are then unused, and the old providers the caller's to free. */
void session_change(struct session *session, const struct session_options *options,
                    struct provider_state *providers);

/* To be called several times a second. Returns whether it is so calm that once will do. */
bool session_supervise(struct session *session);

/* Disables the providers and stops the session if it is ours, or else lets go of it. */
void session_stop(struct session *session);

/* After session_stop, until it returns true: whether the last event has reached the inbox. */
bool session_drain(struct session *session);

#endif
