/* pipeline.h: the engine between a source and the exporters, as `run` and `replay` both have it.
 * The calling thread is the engine's: it hands the engine events, and takes a turn in between. */
#ifndef RUNTIME_PIPELINE_H
#define RUNTIME_PIPELINE_H

#include "event/source.h"
#include "flight/flight.h"
#include "rules/engine.h"
#include "runtime/cpu_budget.h"
#include "runtime/exports.h"
#include "setup/reloader.h"
#include "stages/stack_stage.h"

struct pipeline_options {
    bool is_live;
    bool is_paced; /* Events come in real time, so data is sent as time passes. */
    bool keeps_idle_series;
    bool may_shed;                   /* A replay whose totals nobody awaits. */
    struct flight *flight;           /* Borrowed; NULL in a replay. */
    const struct reloader *reloader; /* For its self-metrics; may be NULL. */
};

struct pipeline {
    const struct setup *setup;
    struct pipeline_options options;
    struct engine *engine;
    struct exports *exports; /* NULL if there is nothing to export or wait for. */
    struct exports_status status;
    struct resource resource;
    struct span_batch spans;
    struct log_batch logs;

    /* Of the last OTLP export of metrics. */
    struct snapshot *totals; /* Only if deltas are sent. */
    int64_t exported_unix_ns;
    int64_t exported_event_unix_ns;

    /* The owner keeps these up to date. */
    const struct source *source;
    struct stack_stage *stacks; /* NULL unless a rule reads stacks. The pipeline closes it. */
    struct timeline timeline;
    int64_t start_unix_ns;
    int64_t now_ns; /* Event time. */
    int64_t lag_ns; /* Of a replay; live sessions know their own. */

    /* Real time. */
    uint64_t started_at_ns;
    int64_t next_records_ns;
    int64_t next_metrics_ns;
    struct cpu_budget cpu_budget;
};

/* Opens the exporters. Call pipeline_deinit also after a failure. */
bool pipeline_init(struct pipeline *pipeline, const struct setup *setup,
                   const struct pipeline_options *options, struct error *err);
void pipeline_deinit(struct pipeline *pipeline);

/* Moves a paced pipeline to another setup, with the state of all that is unchanged. It handles no
 * event meanwhile. After a failure all is as before; otherwise the old setup is no longer used. */
bool pipeline_change(struct pipeline *pipeline, struct setup *setup,
                     struct engine_heritage *heritage, struct error *err);

int64_t pipeline_elapsed_ns(const struct pipeline *pipeline);

static inline bool pipeline_is_stopping(const struct pipeline *pipeline)
{
    return pipeline->status.stop_requests > 0;
}

/* Whether a turn that began at pipeline_elapsed_ns `began_ns` must end after `count` events. Time
 * counts too, so that costly events hold up no scrape, stop or shedding. */
static inline bool pipeline_turn_is_over(const struct pipeline *pipeline, int64_t began_ns,
                                         size_t count)
{
    enum { MAX_EVENTS = 4096, EVENTS_PER_READING = 32, MAX_MS = 50 };
    return count % EVENTS_PER_READING == 0 &&
           (count == MAX_EVENTS || pipeline_elapsed_ns(pipeline) - began_ns > MAX_MS * NS_PER_MS);
}

/* Answers a scraper, and sends what is due. Only for a file does it ever wait. */
void pipeline_take_turn(struct pipeline *pipeline);

/* NULL when memory runs out. */
struct snapshot *pipeline_take_snapshot(struct pipeline *pipeline);

/* Gives the server fresh figures, and logs its address. */
void pipeline_announce(struct pipeline *pipeline, bool is_ready);

/* Sends the last spans, logs and metrics, and waits until they are delivered or given up. After a
 * request to stop it waits only briefly, and after a second one not at all. */
bool pipeline_deliver(struct pipeline *pipeline, struct error *err);

/* Returns at once if there is no server. */
void pipeline_serve_until_stopped(struct pipeline *pipeline);

/* Closes the exporters. Returns false, and logs it, if anything was not delivered. */
bool pipeline_close_exports(struct pipeline *pipeline);

#endif
