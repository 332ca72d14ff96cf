#include "runtime/live.h"

#include <string.h>

#include "base/log.h"
#include "base/version.h"
#include "etw/installed.h"
#include "etw/live_source.h"
#include "runtime/pipeline.h"
#include "service/control.h"
#include "service/host.h"

enum { EVENTS_PER_TURN = 4096 };

#define HEALTH_INTERVAL_NS (100 * NS_PER_MS)

_Static_assert((int)COVERAGE_MAX_SESSIONS <= (int)LIVE_MAX_SESSIONS, "every session can be opened");

struct live {
    struct pipeline pipeline;
    struct coverage *coverage;
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct source *source;
    struct control *control; /* NULL if the pipe could not be made. */
    int64_t next_health_ns;
};

bool live_is_possible(void)
{
    return installed_schemas() != NULL;
}

static bool open_sessions(struct live *live, const struct setup *setup, struct error *err)
{
    const struct coverage *coverage = live->coverage;
    for (size_t i = 0; i < coverage->session_count; i++) {
        const struct config_session *session =
            &setup->config->sessions[coverage->sessions[i].request];
        live->sessions[i] = (struct session_options){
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
    struct live_options options = {live->sessions, coverage->session_count,
                                   setup->config->reorder_ns};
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

static void write_status(const struct live *live, struct buffer *out)
{
    const struct source *source = live->source;
    buffer_append_text(out, "version: " ETWMETER_VERSION "\n");
    for (size_t i = 0; i < source->session_count; i++) {
        struct session_stats stats;
        source->read_stats(source, i, &stats);
        buffer_printf(out, "session %s: %s\n", live->sessions[i].name, stats.up ? "up" : "down");
    }
}

static void serve_command(struct live *live)
{
    const char *request = control_take(live->control);
    if (request == NULL) {
        return;
    }
    struct buffer answer = {0};
    if (strcmp(request, "pid") == 0) {
        buffer_printf(&answer, "%lld", (long long)uv_os_getpid());
    } else if (strcmp(request, "status") == 0) {
        write_status(live, &answer);
    }
    bool is_done = answer.length > 0 && !answer.failed;
    control_answer(live->control, is_done,
                   is_done ? answer.data : "the running agent cannot do that");
    buffer_deinit(&answer);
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
        enum source_step step = source->next(source, &event, err);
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

static bool collect(struct live *live, struct error *err)
{
    struct pipeline *pipeline = &live->pipeline;
    struct source *source = live->source;
    struct error refusal;
    live->control = control_open(&refusal);
    if (live->control == NULL) {
        log_warning("%s; 'service' commands cannot reach this agent", refusal.message);
    }
    pipeline->source = source;
    pipeline->start_unix_ns = timestamp_now();
    pipeline->now_ns = live_source_settled_time(source);
    pipeline_announce(pipeline, check_health(live));
    for (;;) {
        pipeline->timeline.export_origin_ns = live_source_wall_offset(source);
        enum source_step step = handle_turn(live, err);
        if (step == SOURCE_STEP_END || step == SOURCE_STEP_FAILED) {
            return step == SOURCE_STEP_END;
        }
        if (step == SOURCE_STEP_IDLE) {
            advance_to(pipeline, live_source_settled_time(source));
            engine_advance(pipeline->engine, pipeline->now_ns);
        }
        if (pipeline_elapsed_ns(pipeline) >= live->next_health_ns) {
            exports_set_ready(pipeline->exports, check_health(live));
            serve_command(live);
        }
        pipeline_take_turn(pipeline);
        if (pipeline_is_stopping(pipeline) || host_is_stopping()) {
            live_source_stop(source);
        }
        if (step == SOURCE_STEP_IDLE) {
            live_source_wait(source);
        }
    }
}

bool live_run(struct setup *setup, bool *is_complete, struct error *err)
{
    struct live live = {.coverage = &setup->coverage};
    struct pipeline *pipeline = &live.pipeline;
    /* The exporters come first: from then on Ctrl-C is caught, and leaves no session behind. */
    bool ok = pipeline_init(pipeline, setup,
                            &(struct pipeline_options){.is_live = true, .is_paced = true}, err) &&
              open_sessions(&live, setup, err) && collect(&live, err);
    control_close(live.control);
    if (ok) {
        engine_finish(pipeline->engine, pipeline->now_ns);
        ok = pipeline_deliver(pipeline, err);
    }
    *is_complete = pipeline_close_exports(pipeline);
    pipeline_deinit(pipeline);
    if (live.source != NULL) {
        live.source->close(live.source);
    }
    return ok;
}
