#include "runtime/live.h"

#include "base/log.h"
#include "etw/classes.h"
#include "etw/installed.h"
#include "runtime/live_state.h"
#include "service/host.h"

enum { EVENTS_PER_TURN = 4096 };

#define HEALTH_INTERVAL_NS (100 * NS_PER_MS)

_Static_assert((int)COVERAGE_MAX_SESSIONS <= (int)LIVE_MAX_SESSIONS, "every session can be opened");

bool live_is_possible(void)
{
    return installed_schemas() != NULL;
}

static struct live_options options_of(const struct setup *setup,
                                      struct session_options sessions[COVERAGE_MAX_SESSIONS])
{
    const struct coverage *coverage = &setup->coverage;
    for (size_t i = 0; i < coverage->session_count; i++) {
        const struct config_session *session =
            &setup->config->sessions[coverage->sessions[i].request];
        sessions[i] = (struct session_options){
            .name = session->name,
            .attach = session->is_attached,
            .is_system_logger = coverage->sessions[i].request == SESSION_KERNEL,
            .buffer_bytes = session->buffer_bytes,
            .min_buffers = (uint32_t)session->min_buffers,
            .max_buffers = (uint32_t)session->max_buffers,
            .flush_ns = session->flush_ns,
            .subscription = &coverage->sessions[i].subscription,
        };
    }
    return (struct live_options){sessions, coverage->session_count, setup->config->reorder_ns};
}

static bool open_sessions(struct live *live, const struct setup *setup, struct error *err)
{
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct live_options options = options_of(setup, sessions);
    live->source = live_source_open(&options, setup->catalog, err);
    return live->source != NULL;
}

/* Returns whether the agent is ready, which follows the sessions and never the OTLP receiver. */
static bool check_health(struct live *live)
{
    const struct source *source = live->source;
    bool is_ready = true;
    for (size_t i = 0; i < source->session_count; i++) {
        struct session_stats stats;
        source->read_stats(source, i, &stats);
        is_ready &= stats.up;
    }
    for (size_t i = 0; i < live->coverage->placement_count; i++) {
        struct placement *placement = &live->coverage->placements[i];
        placement->works =
            placement->is_read &&
            live_source_provider_works(source, placement->session, placement->provider);
    }
    live->next_health_ns = pipeline_elapsed_ns(&live->pipeline) + HEALTH_INTERVAL_NS;
    return is_ready;
}

static void advance_to(struct pipeline *pipeline, int64_t now_ns)
{
    pipeline->now_ns = now_ns > pipeline->now_ns ? now_ns : pipeline->now_ns;
}

/* Returns SOURCE_STEP_EVENT if there may be more at once. */
static enum source_step handle_turn(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    struct source *source = live->source;
    for (size_t count = 1; count <= EVENTS_PER_TURN; count++) {
        const struct event *event = NULL;
        enum source_step step =
            pipeline->stacks == NULL
                ? source->next(source, &event, err)
                : stack_stage_next(pipeline->stacks, pipeline->setup->rules, source, &event, err);
        if (step == SOURCE_STEP_EVENT) {
            engine_handle(pipeline->engine, event);
            advance_to(pipeline, event_time(event));
        } else if (step == SOURCE_STEP_GAP) {
            engine_note_gap(pipeline->engine, live_source_gap_session(source));
        } else {
            return step;
        }
    }
    return SOURCE_STEP_EVENT;
}

/* Handles events and exports for a moment. */
static enum source_step take_turn(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    pipeline->timeline.export_origin_ns = live_source_wall_offset(live->source);
    enum source_step step = handle_turn(live, err);
    if (step == SOURCE_STEP_IDLE) {
        advance_to(pipeline, stack_stage_settled_time(pipeline->stacks,
                                                      live_source_settled_time(live->source)));
        engine_advance(pipeline->engine, pipeline->now_ns);
    }
    if (step == SOURCE_STEP_IDLE || step == SOURCE_STEP_EVENT) {
        pipeline_take_turn(pipeline);
    }
    if (step == SOURCE_STEP_IDLE) {
        live_source_wait(live->source);
    }
    return step;
}

/* A live source neither ends nor fails unless it is stopped. */
static void await_source(struct live *live)
{
    struct error unused;
    while (live_source_is_busy(live->source)) {
        take_turn(live, &unused);
    }
}

/* Events that wait for their stacks belong to the rules and sessions that are about to change. */
static void drain_stacks(struct live *live)
{
    struct error unused;
    if (live->pipeline.stacks != NULL) {
        stack_stage_set_draining(live->pipeline.stacks, true);
        while (handle_turn(live, &unused) == SOURCE_STEP_EVENT) {
        }
        stack_stage_set_draining(live->pipeline.stacks, false);
    }
}

/* A new stage has missed the modules that were loaded before. */
static void change_stacks(struct live *live, const struct setup *setup)
{
    struct error why;
    bool had_none = live->pipeline.stacks == NULL;
    if (!stack_stage_prepare(&live->pipeline.stacks, setup->rules, NULL, &why)) {
        log_warning("%s", why.message);
    }
    bool is_new = had_none && live->pipeline.stacks != NULL;
    for (size_t i = 0; is_new && i < setup->coverage.session_count; i++) {
        const struct session_subscription *wanted = &setup->coverage.sessions[i].subscription;
        for (size_t at = 0; at < wanted->provider_count; at++) {
            if (guid_equal(&wanted->providers[at].guid, &class_image)) {
                live_source_ask_rundown(live->source, i, at);
            }
        }
    }
}

static void commit_sessions(struct live *live, struct setup *setup)
{
    live->coverage = &setup->coverage;
    for (size_t i = 0; i < live->coverage->placement_count; i++) {
        struct placement *placement = &live->coverage->placements[i];
        placement->works = true; /* Until the source has tried. */
        if (placement->is_read && placement->lacks_rundown) {
            live_source_ask_rundown(live->source, placement->session, placement->provider);
        }
    }
    change_stacks(live, setup);
    live_source_commit(live->source, setup->catalog);
}

/* The engine and the numbering of sessions change between the same two events. */
static bool apply(struct live *live, struct setup *setup, struct engine_heritage *heritage,
                  struct error *err)
{
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct live_options options = options_of(setup, sessions);
    if (!live_source_prepare(live->source, &options, setup->catalog, err)) {
        return false;
    }
    await_source(live);
    drain_stacks(live);
    bool ok = live_source_is_prepared(live->source, err) &&
              pipeline_change(&live->pipeline, setup, heritage, err);
    if (ok) {
        commit_sessions(live, setup);
    } else {
        live_source_abandon(live->source);
    }
    await_source(live);
    live_source_conclude(live->source);
    if (ok) { /* After the sessions, which have the first claim to providers and slots. */
        flight_configure(live->flight, setup->flight);
    }
    return ok;
}

static void reload_if_due(struct live *live)
{
    struct setup *setup = live->is_stopping ? NULL : reloader_take(live->reloader);
    struct engine_heritage heritage;
    struct error why;
    if (setup != NULL && apply(live, setup, &heritage, &why)) {
        reloader_accept(live->reloader, &heritage);
    } else if (setup != NULL) {
        reloader_refuse(live->reloader, &why);
    }
}

static bool collect(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    struct source *source = live->source;
    struct error refusal;
    live->control = control_open(&refusal);
    if (live->control == NULL) {
        log_warning("%s; 'service' commands cannot reach this agent", refusal.message);
    }
    flight_configure(live->flight, pipeline->setup->flight);
    pipeline->source = source;
    pipeline->start_unix_ns = timestamp_now();
    pipeline->now_ns = live_source_settled_time(source);
    pipeline_announce(pipeline, check_health(live));
    for (;;) {
        enum source_step step = take_turn(live, err);
        if (step == SOURCE_STEP_END || step == SOURCE_STEP_FAILED) {
            return step == SOURCE_STEP_END;
        }
        if (pipeline_elapsed_ns(pipeline) >= live->next_health_ns) {
            reload_if_due(live);
            exports_set_ready(pipeline->exports, check_health(live));
            live_serve_command(live);
        }
        if (pipeline_is_stopping(pipeline) || host_is_stopping()) {
            live->is_stopping = true;
            live_source_stop(source);
        }
    }
}

bool live_run(const struct reloader_options *options, bool *is_complete, struct error *err)
{
    struct live live = {.reloader = reloader_open(options, err)};
    if (live.reloader == NULL) {
        return false;
    }
    live.flight = flight_create(err);
    if (live.flight == NULL) {
        reloader_close(live.reloader);
        return false;
    }
    struct setup *setup = reloader_setup(live.reloader);
    struct pipeline *pipeline = &live.pipeline;
    struct pipeline_options pipeline_options = {
        .is_live = true, .is_paced = true, .reloader = live.reloader, .flight = live.flight};
    live.coverage = &setup->coverage;
    /* The exporters come first: from then on Ctrl-C is caught, and leaves no session behind. */
    bool ok = pipeline_init(pipeline, setup, &pipeline_options, err) &&
              stack_stage_prepare(&pipeline->stacks, setup->rules, NULL, err) &&
              open_sessions(&live, setup, err) && collect(&live, err);
    control_close(live.control);
    if (ok) {
        engine_finish(pipeline->engine, pipeline->now_ns);
        ok = pipeline_deliver(pipeline, err);
    }
    *is_complete = pipeline_close_exports(pipeline);
    pipeline_deinit(pipeline);
    flight_destroy(live.flight); /* While the source still holds the lock. */
    if (live.source != NULL) {
        live.source->close(live.source);
    }
    reloader_close(live.reloader);
    return ok;
}
