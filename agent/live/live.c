#include "live/live.h"

#include "base/log.h"
#include "live/live_state.h"
#include "runtime/shedding.h"
#include "service/host.h"

#define HEALTH_INTERVAL_NS (100 * NS_PER_MS)

_Static_assert((int)COVERAGE_MAX_SESSIONS <= (int)LIVE_MAX_SESSIONS, "every session can be opened");

/* Returns whether the agent is ready, which follows the sessions and never the OTLP receiver. */
static bool check_health(struct live *live)
{
    const struct source *source = live->source;
    bool is_ready = true;
    for (size_t i = 0; i < source->session_count; i++) {
        is_ready &= live_source_is_up(source, i);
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

enum source_step live_handle_turn(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    struct source *source = live->source;
    int64_t began_ns = pipeline_elapsed_ns(pipeline);
    size_t count = 0;
    do {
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
    } while (!pipeline_turn_is_over(pipeline, began_ns, ++count));
    return SOURCE_STEP_EVENT;
}

enum source_step live_take_turn(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    pipeline->timeline.export_origin_ns = live_source_wall_offset(live->source);
    enum source_step step = live_handle_turn(live, err);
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

static void wake_reader(void *source)
{
    live_source_wake(source);
}

static void begin_collecting(struct live *live)
{
    struct pipeline *pipeline = &live->pipeline;
    struct error refusal;
    live->control = control_open(&refusal);
    if (live->control == NULL) {
        log_warning("%s; 'service' commands cannot reach this agent", refusal.message);
    }
    flight_configure(live->flight, pipeline->setup->flight);
    exports_set_waker(pipeline->exports, wake_reader, live->source);
    pipeline->source = live->source;
    pipeline->start_unix_ns = timestamp_now();
    pipeline->now_ns = live_source_settled_time(live->source);
    shedding_start(pipeline);
    pipeline_announce(pipeline, check_health(live));
}

bool live_open(struct live *live, const struct reloader_options *options, struct error *err)
{
    *live = (struct live){.reloader = reloader_open(options, err)};
    live->flight = live->reloader == NULL ? NULL : flight_create(err);
    if (live->flight == NULL) {
        return false;
    }
    struct setup *setup = reloader_setup(live->reloader);
    struct pipeline_options pipeline_options = {
        .is_live = true, .is_paced = true, .reloader = live->reloader, .flight = live->flight};
    live->coverage = &setup->coverage;
    /* The exporters come first: from then on Ctrl-C is caught, and leaves no session behind. */
    bool ok = pipeline_init(&live->pipeline, setup, &pipeline_options, err) &&
              stack_stage_prepare(&live->pipeline.stacks, setup->rules, NULL, err) &&
              live_open_sessions(live, setup, err);
    if (ok) {
        begin_collecting(live);
    }
    return ok;
}

static bool collect(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    for (;;) {
        enum source_step step = live_take_turn(live, err);
        if (step == SOURCE_STEP_END || step == SOURCE_STEP_FAILED) {
            return step == SOURCE_STEP_END;
        }
        if (pipeline_elapsed_ns(pipeline) >= live->next_health_ns) {
            live_reload_if_due(live);
            live_keep_cpu_limit(live);
            exports_set_ready(pipeline->exports, check_health(live));
            live_serve_command(live);
        }
        if (pipeline_is_stopping(pipeline) || host_is_stopping()) {
            live->is_stopping = true;
            live_source_stop(live->source);
        }
    }
}

void live_close(struct live *live)
{
    pipeline_deinit(&live->pipeline);
    flight_destroy(live->flight); /* While the source still holds the lock. */
    if (live->source != NULL) {
        live->source->close(live->source);
    }
    coverage_destroy(live->narrowed);
    reloader_close(live->reloader);
}

bool live_run(const struct reloader_options *options, bool *is_complete, struct error *err)
{
    struct live live;
    bool ok = live_open(&live, options, err) && collect(&live, err);
    control_close(live.control);
    if (ok) {
        engine_finish(live.pipeline.engine, live.pipeline.now_ns);
        ok = pipeline_deliver(&live.pipeline, err);
    }
    *is_complete = pipeline_close_exports(&live.pipeline);
    live_close(&live);
    return ok;
}
