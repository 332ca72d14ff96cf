/* engine.h: runs a ruleset on events, and owns all the state that they build up. One thread. Its
 * only clock is the events' own, so a live session, a replay and a test agree. */
#ifndef RULES_ENGINE_H
#define RULES_ENGINE_H

#include "aggregate/log_batch.h"
#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "aggregate/timeline.h"
#include "rules/coverage.h"

struct engine_options {
    size_t series_limit;
    bool keeps_idle_series; /* For a replay whose totals must be the file's. */
    bool ranks_all_spans;   /* Not only the recent ones that a `trace` selects; see slow_spans.h. */
    const char *host;       /* Goes into span ids, so that those of different hosts differ. */
    /* These are borrowed, and the caller may change them between events. Without its batch, no span
     * is sampled and no log record made. */
    const struct placement *placements; /* NULL in a replay, where rules read every session. */
    const struct timeline *timeline;
    struct span_batch *spans;
    struct log_batch *logs;
    /* Asks the flight recorder to save, for the named rule. Returns the path that the file will
     * have, valid until the next call, or NULL. Without the hook, `capture` does nothing. */
    const char *(*capture)(void *context, const char *pack, const char *rule);
    void *capture_context;
    /* Real time in nanoseconds, which changes no result. Without it, packs are not timed. */
    uint64_t (*stopwatch)(void);
};

struct engine;

/* Borrows the ruleset and the catalog. */
struct engine *engine_create(const struct ruleset *set, struct catalog *catalog,
                             const struct engine_options *options, struct error *err);
void engine_destroy(struct engine *engine);

struct engine_heritage {
    size_t kept; /* Metrics, as are the next two. */
    size_t started;
    size_t removed;
};

/* Takes over the state of all that `old` defines alike; see fingerprint.h. `engine` has seen no
 * event, and `old` can only be destroyed afterwards. A placement whose provider fills a table that
 * starts empty gets `lacks_rundown`. No new series starts before `now_unix_ns`. It cannot fail. */
struct engine_heritage engine_inherit(struct engine *engine, struct engine *old,
                                      struct placement *placements, int64_t now_unix_ns);

void engine_handle(struct engine *engine, const struct event *event);

/* Runs only the steps that put rows into tables. */
void engine_prime(struct engine *engine, const struct event *event);

/* Lets time pass without an event: spans time out, and idle rows and series expire. */
void engine_advance(struct engine *engine, int64_t now_ns);

/* A live session has lost events. Its open spans are discarded, as reused keys would mispair. */
void engine_note_gap(struct engine *engine, size_t session);

/* A selected pack, and what it has cost. */
struct pack_account {
    const struct pack *pack;
    const char *name;
    uint64_t cost_ns; /* The time in its rules, estimated from a sample of the events. */
    bool is_shed;
    bool has_been_shed;
};

const struct pack_account *engine_accounts(const struct engine *engine, size_t *count);

/* Stops or resumes the rules of the pack with that account. Stopping discards its open spans, and
 * empties the tables that no running pack reads. `placements` may be NULL; one whose provider
 * fills a table that resumes gets `lacks_rundown`. */
void engine_shed(struct engine *engine, size_t account, bool is_shed, struct placement *placements);

/* By the index of a rule, whether it is stopped. Valid as long as the engine. */
const bool *engine_paused_rules(const struct engine *engine);

/* The input has ended, so the open spans never will. */
void engine_finish(struct engine *engine, int64_t now_ns);

/* For a reader of deltas, at its start and after each reading: what changes from now on does not
 * expire before the next call. */
void engine_begin_interval(struct engine *engine);

/* Adds the packs' metrics. */
void engine_collect(struct engine *engine, int64_t now_ns, struct snapshot *snapshot);

/* Adds the self-metrics of rules, tables, spans and series. */
void engine_report(const struct engine *engine, int64_t start_unix_ns, struct snapshot *snapshot);

/* Logs a warning for each kind of loss that makes the results incomplete. */
void engine_log_losses(const struct engine *engine);

#endif
