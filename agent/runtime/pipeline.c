#include "runtime/pipeline.h"

#include <inttypes.h>
#include <uv.h>

#include "base/log.h"
#include "runtime/self_metrics.h"

enum { SPANS_PER_BATCH = 1024 };

#define SPAN_DELAY_NS NS_PER_SECOND
#define STOP_GRACE_NS (3 * NS_PER_SECOND)

bool pipeline_init(struct pipeline *pipeline, const struct setup *setup,
                   const struct pipeline_options *options, struct error *err)
{
    const struct config *config = setup->config;
    const struct otlp_options *otlp =
        setup->otlp.options.endpoint == NULL ? NULL : &setup->otlp.options;
    const struct prometheus_options *prometheus =
        setup->prometheus.listen == NULL ? NULL : &setup->prometheus;
    char host[UV_MAXHOSTNAMESIZE] = "";
    (void)uv_os_gethostname(host, &(size_t){sizeof host});
    struct engine_options engine_options = {
        .series_limit = (size_t)config->series_limit,
        .keeps_idle_series = options->keeps_idle_series,
        .host = host,
        .placements = options->is_live ? setup->coverage.placements : NULL,
        .timeline = &pipeline->timeline,
        .spans = otlp == NULL ? NULL : &pipeline->spans,
    };
    *pipeline = (struct pipeline){
        .setup = setup,
        .options = *options,
        .engine = engine_create(setup->rules, setup->catalog, &engine_options, err),
        .started_at_ns = uv_hrtime(),
        .next_metrics_ns = config->otlp.interval_ns,
    };
    if (pipeline->engine == NULL || (prometheus == NULL && otlp == NULL && !options->is_paced)) {
        return pipeline->engine != NULL;
    }
    pipeline->exports = exports_open(prometheus, otlp, err);
    if (pipeline->exports != NULL) {
        pipeline->status = exports_read_status(pipeline->exports);
    }
    return pipeline->exports != NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
    exports_close(pipeline->exports, &pipeline->status.stats);
    span_batch_deinit(&pipeline->spans);
    engine_destroy(pipeline->engine);
}

int64_t pipeline_elapsed_ns(const struct pipeline *pipeline)
{
    return (int64_t)(uv_hrtime() - pipeline->started_at_ns);
}

struct snapshot *pipeline_take_snapshot(struct pipeline *pipeline)
{
    int64_t time_ns = pipeline->options.is_live
                          ? timestamp_now()
                          : timeline_export(&pipeline->timeline, pipeline->now_ns);
    struct self_report report = {.snapshot = snapshot_create(time_ns),
                                 .start_unix_ns = pipeline->start_unix_ns};
    engine_collect(pipeline->engine, pipeline->now_ns, report.snapshot);
    self_metrics_add_sessions(&report, pipeline->source, pipeline->lag_ns);
    engine_report(pipeline->engine, report.start_unix_ns, report.snapshot);
    self_metrics_add_exports(&report, &pipeline->status.stats);
    self_metrics_add_process(&report);
    return snapshot_finish(report.snapshot);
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

/* A file can wait for a slow receiver, though not for one that has been given up on. */
static bool has_room_for_spans(const struct pipeline *pipeline)
{
    const struct otlp_stats *spans = &pipeline->status.stats.otlp[OTLP_SIGNAL_SPANS];
    return pipeline->options.is_live ||
           spans->queued_bytes <= pipeline->setup->otlp.options.queue_bytes / 4 ||
           spans->dropped[OTLP_DROP_EXPIRED] > 0 || pipeline_is_stopping(pipeline);
}

static bool spans_are_settled(const struct pipeline *pipeline)
{
    const struct otlp_stats *spans = &pipeline->status.stats.otlp[OTLP_SIGNAL_SPANS];
    return spans->queued == 0 || spans->retries > 0 || pipeline_is_stopping(pipeline);
}

static bool queue_is_empty(const struct pipeline *pipeline)
{
    const struct otlp_stats *stats = pipeline->status.stats.otlp;
    return stats[OTLP_SIGNAL_METRICS].queued == 0 && stats[OTLP_SIGNAL_SPANS].queued == 0;
}

static void send_spans(struct pipeline *pipeline)
{
    pipeline->next_spans_ns = pipeline_elapsed_ns(pipeline) + SPAN_DELAY_NS;
    if (pipeline->spans.count > 0) {
        wait_for_handover(pipeline);
        wait_until(pipeline, has_room_for_spans);
        exports_send_spans(pipeline->exports, &pipeline->spans);
    }
}

static bool send_metrics(struct pipeline *pipeline)
{
    pipeline->next_metrics_ns =
        timestamp_add(pipeline_elapsed_ns(pipeline), pipeline->setup->config->otlp.interval_ns);
    wait_for_handover(pipeline);
    struct snapshot *snapshot = pipeline_take_snapshot(pipeline);
    if (snapshot != NULL) {
        exports_send_metrics(pipeline->exports, snapshot);
    }
    return snapshot != NULL;
}

void pipeline_take_turn(struct pipeline *pipeline)
{
    if (pipeline->exports == NULL) {
        return;
    }
    attend(pipeline);
    if (!pipeline->status.stats.has_otlp ||
        (pipeline->options.is_live && pipeline->status.is_handing_over)) {
        return;
    }
    int64_t elapsed_ns = pipeline->options.is_paced ? pipeline_elapsed_ns(pipeline) : INT64_MIN;
    if (elapsed_ns >= pipeline->next_metrics_ns) {
        send_metrics(pipeline); /* Totals that cannot be sent now are part of the next ones. */
    } else if (pipeline->spans.count >= SPANS_PER_BATCH || elapsed_ns >= pipeline->next_spans_ns) {
        send_spans(pipeline);
    }
}

void pipeline_announce(struct pipeline *pipeline, bool is_ready)
{
    if (pipeline->status.stats.has_server) {
        exports_publish(pipeline->exports, pipeline_take_snapshot(pipeline));
        exports_set_ready(pipeline->exports, is_ready);
        log_info("serving http://%s/metrics until interrupted", exports_address(pipeline->exports));
    }
}

/* The metrics go last, so that they tell what became of the spans. */
bool pipeline_deliver(struct pipeline *pipeline, struct error *err)
{
    if (!pipeline->status.stats.has_otlp) {
        return true;
    }
    send_spans(pipeline);
    wait_for_handover(pipeline);
    wait_until(pipeline, spans_are_settled);
    if (!send_metrics(pipeline)) {
        return error_no_memory(err);
    }
    wait_for_handover(pipeline);
    wait_until(pipeline, queue_is_empty);
    return true;
}

void pipeline_serve_until_stopped(struct pipeline *pipeline)
{
    if (pipeline->status.stats.has_server) {
        wait_until(pipeline, pipeline_is_stopping);
    }
}

bool pipeline_close_exports(struct pipeline *pipeline)
{
    struct exports_stats *stats = &pipeline->status.stats;
    exports_close(pipeline->exports, stats);
    pipeline->exports = NULL;
    const struct otlp_stats *metrics = &stats->otlp[OTLP_SIGNAL_METRICS];
    const struct otlp_stats *spans = &stats->otlp[OTLP_SIGNAL_SPANS];
    bool lost = otlp_stats_lost(metrics) > 0 || otlp_stats_lost(spans) > 0;
    if (lost) {
        log_error("OTLP: %" PRIu64 " of %" PRIu64 " data points and %" PRIu64 " of %" PRIu64
                  " spans were not delivered",
                  otlp_stats_lost(metrics), metrics->accepted, otlp_stats_lost(spans),
                  spans->accepted);
    }
    return !lost;
}
