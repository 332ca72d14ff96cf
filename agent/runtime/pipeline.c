#include "runtime/pipeline.h"

#include <inttypes.h>
#include <string.h>
#include <uv.h>

#include "aggregate/delta.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "runtime/schedule.h"
#include "runtime/self_metrics.h"
#include "runtime/shedding.h"

/* Spans and log records are both called records here. */
enum { RECORDS_PER_BATCH = 1024 };

#define RECORD_DELAY_NS (500 * NS_PER_MS)
#define STOP_GRACE_NS (3 * NS_PER_SECOND)
#define CLOCK_SLIP_NS (10 * NS_PER_MINUTE)

static bool sends(const struct setup *setup, enum otlp_signal signal)
{
    return setup->otlp.options.endpoint != NULL && !setup->otlp.options.signals[signal].is_off;
}

static struct engine *create_engine(struct pipeline *pipeline, const struct setup *setup,
                                    struct error *err)
{
    char host[UV_MAXHOSTNAMESIZE] = "";
    (void)uv_os_gethostname(host, &(size_t){sizeof host});
    bool has_logs = sends(setup, OTLP_SIGNAL_LOGS) || setup->config->log_file.path != NULL;
    struct engine_options options = {
        .series_limit = (size_t)setup->config->series_limit,
        .keeps_idle_series = pipeline->options.keeps_idle_series,
        .host = host,
        .placements = pipeline->options.is_live ? setup->coverage.placements : NULL,
        .timeline = &pipeline->timeline,
        .spans = sends(setup, OTLP_SIGNAL_SPANS) ? &pipeline->spans : NULL,
        .logs = has_logs ? &pipeline->logs : NULL,
        .capture = pipeline->options.flight != NULL ? flight_trigger : NULL,
        .capture_context = pipeline->options.flight,
        .stopwatch = uv_hrtime,
    };
    struct engine *engine = engine_create(setup->rules, setup->catalog, &options, err);
    if (engine != NULL && sends(setup, OTLP_SIGNAL_METRICS) && setup->otlp.options.is_delta) {
        engine_begin_interval(engine);
    }
    return engine;
}

/* The result borrows all three. */
static struct exports_options exports_of(const struct setup *setup, const struct resource *resource,
                                         struct file_exporter_options *file)
{
    const struct config_log_file *log_file = &setup->config->log_file;
    *file = (struct file_exporter_options){
        .file = {log_file->path, log_file->max_bytes, (unsigned)log_file->keep},
        .host = resource_get(resource, "host.name")};
    return (struct exports_options){
        .prometheus = setup->prometheus.listen == NULL ? NULL : &setup->prometheus,
        .otlp = setup->otlp.options.endpoint == NULL ? NULL : &setup->otlp.options,
        .file = log_file->path == NULL ? NULL : file,
        .resource = resource,
    };
}

static int64_t first_metrics_ns(const struct setup *setup, int64_t elapsed_ns)
{
    struct hash_key key = hash_random_key();
    return sends(setup, OTLP_SIGNAL_METRICS)
               ? elapsed_ns +
                     schedule_first_ns(setup->config->otlp.interval_ns, hash_bytes(&key, "", 0))
               : INT64_MAX;
}

static bool open_exports(struct pipeline *pipeline, struct error *err)
{
    const struct setup *setup = pipeline->setup;
    if (setup->prometheus.listen == NULL && setup->otlp.options.endpoint == NULL &&
        setup->config->log_file.path == NULL && !pipeline->options.is_paced) {
        return true;
    }
    if (!resource_init(&pipeline->resource, setup->config, err)) {
        return false;
    }
    struct file_exporter_options file;
    struct exports_options options = exports_of(setup, &pipeline->resource, &file);
    pipeline->exports = exports_open(&options, err);
    if (pipeline->exports != NULL) {
        pipeline->status = exports_read_status(pipeline->exports);
    }
    return pipeline->exports != NULL;
}

bool pipeline_init(struct pipeline *pipeline, const struct setup *setup,
                   const struct pipeline_options *options, struct error *err)
{
    *pipeline = (struct pipeline){
        .setup = setup,
        .options = *options,
        .exported_unix_ns = INT64_MIN,
        .exported_event_unix_ns = INT64_MIN,
        .started_at_ns = uv_hrtime(),
        .next_metrics_ns = first_metrics_ns(setup, 0),
    };
    pipeline->engine = create_engine(pipeline, setup, err);
    return pipeline->engine != NULL && open_exports(pipeline, err);
}

void pipeline_deinit(struct pipeline *pipeline)
{
    stack_stage_close(pipeline->stacks);
    exports_close(pipeline->exports, &pipeline->status.stats);
    span_batch_deinit(&pipeline->spans);
    log_batch_deinit(&pipeline->logs);
    snapshot_release(pipeline->totals);
    resource_deinit(&pipeline->resource);
    engine_destroy(pipeline->engine);
}

int64_t pipeline_elapsed_ns(const struct pipeline *pipeline)
{
    return (int64_t)(uv_hrtime() - pipeline->started_at_ns);
}

static int64_t export_time(const struct pipeline *pipeline)
{
    return pipeline->options.is_live ? timestamp_now()
                                     : timeline_export(&pipeline->timeline, pipeline->now_ns);
}

static struct snapshot *fill_snapshot(struct pipeline *pipeline, struct snapshot *snapshot)
{
    struct self_report report = {.snapshot = snapshot, .start_unix_ns = pipeline->start_unix_ns};
    engine_collect(pipeline->engine, pipeline->now_ns, report.snapshot);
    self_metrics_add_sessions(&report, pipeline->source, pipeline->lag_ns);
    engine_report(pipeline->engine, report.start_unix_ns, report.snapshot);
    stack_stage_report(pipeline->stacks, report.start_unix_ns, report.snapshot);
    self_metrics_add_exports(&report, &pipeline->status.stats);
    if (pipeline->options.reloader != NULL) {
        reloader_report(pipeline->options.reloader, &report);
    }
    flight_report(pipeline->options.flight, &report);
    self_metrics_add_process(&report);
    return snapshot_finish(report.snapshot);
}

struct snapshot *pipeline_take_snapshot(struct pipeline *pipeline)
{
    return fill_snapshot(pipeline, snapshot_create(export_time(pipeline)));
}

/* Receivers refuse points that are not newer than the last, so a clock that slips back is waited
 * for. One that was far ahead is not. */
static int64_t next_export_time(const struct pipeline *pipeline)
{
    int64_t time_ns = export_time(pipeline);
    int64_t slip_ns = timestamp_subtract(pipeline->exported_unix_ns, time_ns);
    return slip_ns >= 0 && slip_ns < CLOCK_SLIP_NS
               ? timestamp_add(pipeline->exported_unix_ns, NS_PER_MS)
               : time_ns;
}

/* NULL when memory runs out, and then the next export covers this one's interval too. */
static struct snapshot *take_otlp_metrics(struct pipeline *pipeline)
{
    struct snapshot *totals = snapshot_create(next_export_time(pipeline));
    if (totals != NULL) {
        totals->exemplars_after_unix_ns = pipeline->exported_event_unix_ns;
    }
    totals = fill_snapshot(pipeline, totals);
    struct snapshot *metrics = totals;
    if (totals != NULL && pipeline->setup->otlp.options.is_delta) {
        metrics = delta_between(pipeline->totals, totals);
        snapshot_release(metrics != NULL ? pipeline->totals : totals);
        if (metrics != NULL) {
            pipeline->totals = totals;
            engine_begin_interval(pipeline->engine);
        }
    }
    if (metrics != NULL) {
        pipeline->exported_unix_ns = metrics->time_unix_ns;
        pipeline->exported_event_unix_ns = timeline_export(&pipeline->timeline, pipeline->now_ns);
    }
    return metrics;
}

/* Learns the exporters' state, and answers a scraper that waits. */
static void attend(struct pipeline *pipeline)
{
    pipeline->status = exports_read_status(pipeline->exports);
    if (pipeline->status.wants_snapshot) {
        exports_publish(pipeline->exports, pipeline_take_snapshot(pipeline));
    }
}

static void wait_until(struct pipeline *pipeline, bool (*is_met)(const struct pipeline *))
{
    int64_t give_up_ns = INT64_MAX;
    for (attend(pipeline); !is_met(pipeline) && pipeline->status.stop_requests < 2;
         attend(pipeline)) {
        if (pipeline->status.stop_requests > 0 && give_up_ns == INT64_MAX) {
            give_up_ns = pipeline_elapsed_ns(pipeline) + STOP_GRACE_NS;
        }
        if (pipeline_elapsed_ns(pipeline) >= give_up_ns) {
            break;
        }
        exports_wait(pipeline->exports, NS_PER_SECOND);
    }
}

static void wait_for_handover(struct pipeline *pipeline)
{
    for (attend(pipeline); pipeline->status.is_handing_over; attend(pipeline)) {
        exports_wait(pipeline->exports, NS_PER_SECOND);
    }
}

/* A trace can wait for a slow receiver or disk. */
static bool has_room(const struct pipeline *pipeline)
{
    const struct exports_stats *stats = &pipeline->status.stats;
    return pipeline->options.is_live || pipeline_is_stopping(pipeline) ||
           (!stats->otlp[OTLP_SIGNAL_SPANS].is_crowded &&
            !stats->otlp[OTLP_SIGNAL_LOGS].is_crowded && stats->file.queued == 0);
}

static bool is_done(const struct otlp_stats *stats)
{
    return stats->queued == 0 || stats->is_overdue;
}

static bool records_are_settled(const struct pipeline *pipeline)
{
    const struct exports_stats *stats = &pipeline->status.stats;
    const struct otlp_stats *spans = &stats->otlp[OTLP_SIGNAL_SPANS];
    const struct otlp_stats *logs = &stats->otlp[OTLP_SIGNAL_LOGS];
    return pipeline_is_stopping(pipeline) ||
           ((is_done(spans) || spans->retries > 0) && (is_done(logs) || logs->retries > 0) &&
            stats->file.queued == 0);
}

static bool all_is_done(const struct pipeline *pipeline)
{
    const struct exports_stats *stats = &pipeline->status.stats;
    return is_done(&stats->otlp[OTLP_SIGNAL_METRICS]) && is_done(&stats->otlp[OTLP_SIGNAL_SPANS]) &&
           is_done(&stats->otlp[OTLP_SIGNAL_LOGS]) && stats->file.queued == 0;
}

/* Sends the records, and perhaps the metrics. False if there was no memory for those. */
static bool hand_over(struct pipeline *pipeline, bool with_metrics)
{
    pipeline->next_records_ns = pipeline_elapsed_ns(pipeline) + RECORD_DELAY_NS;
    bool has_records = pipeline->spans.count + pipeline->logs.count > 0;
    if (!has_records && !with_metrics) {
        return true;
    }
    wait_for_handover(pipeline);
    if (has_records) {
        wait_until(pipeline, has_room);
    }
    struct snapshot *metrics = with_metrics ? take_otlp_metrics(pipeline) : NULL;
    exports_send(pipeline->exports, metrics, &pipeline->spans, &pipeline->logs);
    return metrics != NULL || !with_metrics;
}

void pipeline_take_turn(struct pipeline *pipeline)
{
    if (pipeline->exports == NULL) {
        return;
    }
    attend(pipeline);
    if (pipeline->options.is_live && pipeline->status.is_handing_over) {
        return;
    }
    int64_t elapsed_ns = pipeline->options.is_paced ? pipeline_elapsed_ns(pipeline) : INT64_MIN;
    if (elapsed_ns >= pipeline->next_metrics_ns) {
        pipeline->next_metrics_ns = schedule_next_ns(pipeline->setup->config->otlp.interval_ns,
                                                     pipeline->next_metrics_ns, elapsed_ns);
        hand_over(pipeline, true);
    } else if (pipeline->spans.count + pipeline->logs.count >= RECORDS_PER_BATCH ||
               elapsed_ns >= pipeline->next_records_ns) {
        hand_over(pipeline, false);
    }
}

static bool change_memory_limit(size_t bytes, struct error *err)
{
    bool is_lower = bytes < mem_limit();
    mem_set_limit(bytes);
    return !is_lower || mem_state_may_grow() ||
           error_set(err, ERROR_KIND_USAGE,
                     "lowering limits.memory below twice what is in use needs a restart");
}

/* The old rules have their last word first: records borrow from them, and what a metric has counted
 * since the last export must not end with it. */
static bool change_exports(struct pipeline *pipeline, const struct setup *setup,
                           const struct resource *resource, struct error *err)
{
    struct file_exporter_options files[2];
    struct exports_options before = exports_of(pipeline->setup, &pipeline->resource, &files[0]);
    struct exports_options after = exports_of(setup, resource, &files[1]);
    struct exports_change change = {.before = &before, .after = &after};
    if (!hand_over(pipeline, sends(pipeline->setup, OTLP_SIGNAL_METRICS))) {
        return error_no_memory(err);
    }
    wait_for_handover(pipeline);
    char origin[128];
    (void)snprintf(origin, sizeof origin, "%s", exports_origin(pipeline->exports));
    exports_change(pipeline->exports, &change);
    wait_for_handover(pipeline);
    if (!change.is_done) {
        *err = change.failure;
    } else if (after.prometheus != NULL && strcmp(origin, exports_origin(pipeline->exports)) != 0) {
        log_info("serving %s/metrics until interrupted", exports_origin(pipeline->exports));
    }
    return change.is_done;
}

bool pipeline_change(struct pipeline *pipeline, struct setup *setup,
                     struct engine_heritage *heritage, struct error *err)
{
    const struct setup *old = pipeline->setup;
    struct resource resource = {0};
    struct engine *engine = change_memory_limit((size_t)setup->config->memory_bytes, err)
                                ? create_engine(pipeline, setup, err)
                                : NULL;
    if (engine == NULL || !resource_init(&resource, setup->config, err) ||
        !change_exports(pipeline, setup, &resource, err)) {
        mem_set_limit((size_t)old->config->memory_bytes);
        resource_deinit(&resource);
        engine_destroy(engine);
        return false;
    }
    *heritage =
        engine_inherit(engine, pipeline->engine, setup->coverage.placements, export_time(pipeline));
    engine_destroy(pipeline->engine);
    resource_deinit(&pipeline->resource);
    pipeline->engine = engine;
    pipeline->resource = resource;
    pipeline->setup = setup;
    shedding_start(pipeline);
    if (sends(old, OTLP_SIGNAL_METRICS) != sends(setup, OTLP_SIGNAL_METRICS) ||
        old->config->otlp.interval_ns != setup->config->otlp.interval_ns) {
        pipeline->next_metrics_ns = first_metrics_ns(setup, pipeline_elapsed_ns(pipeline));
    }
    return true;
}

void pipeline_announce(struct pipeline *pipeline, bool is_ready)
{
    if (pipeline->status.stats.has_server) {
        exports_publish(pipeline->exports, pipeline_take_snapshot(pipeline));
        exports_set_ready(pipeline->exports, is_ready);
        log_info("serving %s/metrics until interrupted", exports_origin(pipeline->exports));
    }
}

/* The metrics go last, so that they tell what became of the records. */
bool pipeline_deliver(struct pipeline *pipeline, struct error *err)
{
    if (!pipeline->status.stats.has_otlp && !pipeline->status.stats.has_file) {
        return true;
    }
    hand_over(pipeline, false);
    wait_for_handover(pipeline);
    wait_until(pipeline, records_are_settled);
    bool ok = hand_over(pipeline, sends(pipeline->setup, OTLP_SIGNAL_METRICS));
    wait_for_handover(pipeline);
    wait_until(pipeline, all_is_done);
    return ok || error_no_memory(err);
}

void pipeline_serve_until_stopped(struct pipeline *pipeline)
{
    if (pipeline->status.stats.has_server) {
        wait_until(pipeline, pipeline_is_stopping);
    }
}

bool pipeline_close_exports(struct pipeline *pipeline)
{
    static const char *const items[OTLP_SIGNAL_COUNT] = {
        [OTLP_SIGNAL_METRICS] = "data points",
        [OTLP_SIGNAL_SPANS] = "spans",
        [OTLP_SIGNAL_LOGS] = "log records",
    };
    struct exports_stats *stats = &pipeline->status.stats;
    exports_close(pipeline->exports, stats);
    pipeline->exports = NULL;
    bool is_complete = stats->file.delivered == stats->file.accepted;
    if (!is_complete) {
        log_error("%s: %" PRIu64 " of %" PRIu64 " log records were not written",
                  stats->has_file ? pipeline->setup->config->log_file.path : "exporters.file",
                  stats->file.accepted - stats->file.delivered, stats->file.accepted);
    }
    for (size_t signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        const struct otlp_stats *of = &stats->otlp[signal];
        if (otlp_stats_lost(of) > 0) {
            log_error("OTLP: %" PRIu64 " of %" PRIu64 " %s were not delivered", otlp_stats_lost(of),
                      of->accepted, items[signal]);
        }
        /* What is still queued is on disk, and a live agent sends it when it runs again. */
        is_complete &= otlp_stats_lost(of) == 0 && (of->queued == 0 || pipeline->options.is_live);
    }
    return is_complete;
}
