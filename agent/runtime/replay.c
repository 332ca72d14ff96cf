#include "runtime/replay.h"

#include <inttypes.h>
#include <uv.h>

#include "base/log.h"
#include "rules/engine.h"
#include "runtime/feed.h"
#include "runtime/self_metrics.h"

enum { SPANS_PER_BATCH = 1024 };

#define SPAN_DELAY_NS NS_PER_SECOND
#define STOP_GRACE_NS (3 * NS_PER_SECOND)
#define LONGEST_NAP_NS (100 * NS_PER_MS)

struct replay {
    const struct setup *setup;
    struct feed feed;
    struct engine *engine;
    struct exports *exports; /* NULL if there is nothing to export or wait for. */
    struct exports_status status;
    struct span_batch spans;
    struct timeline timeline;
    bool is_finished; /* The input has been read to its end. */

    /* Event times. */
    int64_t first_ns;
    int64_t now_ns;

    /* Real time since the start. */
    uint64_t started_at_ns;
    int64_t lag_ns;
    int64_t next_spans_ns;
    int64_t next_metrics_ns;
};

static int64_t elapsed_ns(const struct replay *replay)
{
    return (int64_t)(uv_hrtime() - replay->started_at_ns);
}

static struct snapshot *take_snapshot(struct replay *replay)
{
    struct self_report report = {
        .snapshot = snapshot_create(timeline_export(&replay->timeline, replay->now_ns)),
        .start_unix_ns = timeline_export(&replay->timeline, replay->first_ns),
    };
    engine_collect(replay->engine, replay->now_ns, report.snapshot);
    self_metrics_add_sessions(&report, replay->feed.source, replay->lag_ns);
    engine_report(replay->engine, report.start_unix_ns, report.snapshot);
    self_metrics_add_exports(&report, &replay->status.stats);
    self_metrics_add_process(&report);
    return snapshot_finish(report.snapshot);
}

/* Learns the exporters' state, and answers a scraper that waits. */
static void attend(struct replay *replay)
{
    replay->status = exports_read_status(replay->exports);
    if (replay->status.wants_snapshot) {
        exports_publish(replay->exports, take_snapshot(replay));
    }
}

/* After a request to stop, it waits only a little longer, and after a second one not at all. */
static void wait_until(struct replay *replay, bool (*is_met)(const struct replay *))
{
    int64_t give_up_ns = INT64_MAX;
    for (attend(replay); !is_met(replay) && replay->status.stop_requests < 2; attend(replay)) {
        if (replay->status.stop_requests > 0 && give_up_ns == INT64_MAX) {
            give_up_ns = elapsed_ns(replay) + STOP_GRACE_NS;
        }
        if (elapsed_ns(replay) >= give_up_ns) {
            break;
        }
        exports_wait(replay->exports, NS_PER_SECOND);
    }
}

static void wait_for_handover(struct replay *replay)
{
    for (attend(replay); replay->status.is_handing_over; attend(replay)) {
        exports_wait(replay->exports, NS_PER_SECOND);
    }
}

static bool is_stopping(const struct replay *replay)
{
    return replay->status.stop_requests > 0;
}

/* A file can wait for a slow receiver, though not for one that has been given up on. */
static bool has_room_for_spans(const struct replay *replay)
{
    const struct otlp_stats *spans = &replay->status.stats.otlp[OTLP_SIGNAL_SPANS];
    return spans->queued_bytes <= replay->setup->otlp.queue_bytes / 4 ||
           spans->dropped[OTLP_DROP_EXPIRED] > 0 || is_stopping(replay);
}

static bool spans_are_settled(const struct replay *replay)
{
    const struct otlp_stats *spans = &replay->status.stats.otlp[OTLP_SIGNAL_SPANS];
    return spans->queued == 0 || spans->retries > 0 || is_stopping(replay);
}

static bool queue_is_empty(const struct replay *replay)
{
    const struct otlp_stats *stats = replay->status.stats.otlp;
    return stats[OTLP_SIGNAL_METRICS].queued == 0 && stats[OTLP_SIGNAL_SPANS].queued == 0;
}

static void send_spans(struct replay *replay)
{
    replay->next_spans_ns = elapsed_ns(replay) + SPAN_DELAY_NS;
    if (replay->spans.count > 0) {
        wait_for_handover(replay);
        wait_until(replay, has_room_for_spans);
        exports_send_spans(replay->exports, &replay->spans);
    }
}

static bool send_metrics(struct replay *replay)
{
    replay->next_metrics_ns =
        timestamp_add(elapsed_ns(replay), replay->setup->config->otlp.interval_ns);
    wait_for_handover(replay);
    struct snapshot *snapshot = take_snapshot(replay);
    if (snapshot != NULL) {
        exports_send_metrics(replay->exports, snapshot);
    }
    return snapshot != NULL;
}

/* Everything that the engine's thread does besides handling events. */
static void take_turn(struct replay *replay)
{
    feed_show_progress(&replay->feed);
    if (replay->exports == NULL) {
        return;
    }
    attend(replay);
    bool is_paced = replay->timeline.speed > 0;
    if (replay->spans.count >= SPANS_PER_BATCH ||
        (is_paced && elapsed_ns(replay) >= replay->next_spans_ns)) {
        send_spans(replay);
    }
    if (is_paced && replay->status.stats.has_otlp &&
        elapsed_ns(replay) >= replay->next_metrics_ns) {
        send_metrics(replay); /* Totals that cannot be sent now are part of the next ones. */
    }
}

/* Lets event time pass at the chosen speed until `event_ns`. */
static void keep_pace(struct replay *replay, int64_t event_ns)
{
    const struct timeline *timeline = &replay->timeline;
    int64_t due_ns = timeline_export(timeline, event_ns) - timeline->export_origin_ns;
    for (int64_t at_ns = elapsed_ns(replay); !is_stopping(replay); at_ns = elapsed_ns(replay)) {
        replay->lag_ns = at_ns > due_ns ? at_ns - due_ns : 0;
        if (at_ns >= due_ns) {
            return;
        }
        double passed_ns = (double)at_ns * timeline->speed;
        int64_t now_ns =
            timestamp_add(replay->first_ns, passed_ns < 0x1p62 ? (int64_t)passed_ns : 0);
        if (now_ns > replay->now_ns && now_ns < event_ns) {
            replay->now_ns = now_ns;
            engine_advance(replay->engine, now_ns);
        }
        take_turn(replay);
        exports_wait(replay->exports,
                     due_ns - at_ns < LONGEST_NAP_NS ? due_ns - at_ns : LONGEST_NAP_NS);
    }
}

/* Handles the events of one turn, starting with `event`, and returns the one after them. */
static const struct event *handle_turn(struct replay *replay, const struct event *event)
{
    const struct event_clock *clock = event->clock;
    int64_t stamp = event->stamp;
    for (size_t count = 0; event != NULL && count < FEED_EVENTS_PER_TURN; count++) {
        if (replay->timeline.speed > 0) {
            keep_pace(replay, event_time(event));
            if (is_stopping(replay)) {
                return event;
            }
            replay->now_ns = event_time(event);
        }
        clock = event->clock;
        stamp = event->stamp;
        engine_handle(replay->engine, event);
        event = feed_next(&replay->feed);
    }
    replay->now_ns = event_clock_time(clock, stamp);
    return event;
}

static void announce(struct replay *replay)
{
    if (replay->status.stats.has_server) {
        exports_publish(replay->exports, take_snapshot(replay));
        exports_set_ready(replay->exports);
        log_info("serving http://%s/metrics until interrupted", exports_address(replay->exports));
    }
}

static void read_input(struct replay *replay, double speed)
{
    const struct event *event = feed_next(&replay->feed);
    replay->first_ns = event == NULL ? timestamp_now() : event_time(event);
    replay->now_ns = replay->first_ns;
    replay->timeline = (struct timeline){replay->first_ns, timestamp_now(), speed};
    replay->started_at_ns = uv_hrtime();
    replay->next_metrics_ns = replay->setup->config->otlp.interval_ns;
    if (speed > 0) {
        announce(replay);
    }
    while (event != NULL && !is_stopping(replay)) {
        event = handle_turn(replay, event);
        take_turn(replay);
    }
    replay->is_finished = event == NULL;
    engine_finish(replay->engine, replay->now_ns);
    feed_log_losses(&replay->feed);
    engine_log_losses(replay->engine);
    /* At full speed, the first scrape to find the agent ready gets the final figures. */
    if (speed == 0 && !replay->feed.has_failed) {
        announce(replay);
    }
}

/* The metrics go last, so that they tell what became of the spans. */
static bool deliver(struct replay *replay, struct error *err)
{
    send_spans(replay);
    wait_for_handover(replay);
    wait_until(replay, spans_are_settled);
    if (!send_metrics(replay)) {
        return error_no_memory(err);
    }
    wait_for_handover(replay);
    wait_until(replay, queue_is_empty);
    return true;
}

static bool log_undelivered(const struct exports_stats *stats)
{
    const struct otlp_stats *metrics = &stats->otlp[OTLP_SIGNAL_METRICS];
    const struct otlp_stats *spans = &stats->otlp[OTLP_SIGNAL_SPANS];
    bool lost = otlp_stats_lost(metrics) > 0 || otlp_stats_lost(spans) > 0;
    if (lost) {
        log_error("OTLP: %" PRIu64 " of %" PRIu64 " data points and %" PRIu64 " of %" PRIu64
                  " spans were not delivered",
                  otlp_stats_lost(metrics), metrics->accepted, otlp_stats_lost(spans),
                  spans->accepted);
    }
    return lost;
}

static bool start(struct replay *replay, const struct replay_options *options, struct error *err)
{
    const struct setup *setup = replay->setup;
    const char *listen = setup->config->listen == NULL ? NULL : setup->config->listen->text;
    const struct otlp_options *otlp = setup->otlp.endpoint == NULL ? NULL : &setup->otlp;
    char host[UV_MAXHOSTNAMESIZE] = "";
    (void)uv_os_gethostname(host, &(size_t){sizeof host});
    struct engine_options engine_options = {
        .series_limit = (size_t)setup->config->series_limit,
        .keeps_idle_series = options->wants_result || options->speed == 0,
        .host = host,
        .timeline = &replay->timeline,
        .spans = otlp == NULL ? NULL : &replay->spans,
    };
    if (!feed_open(&replay->feed, options->paths, options->path_count, err)) {
        return false;
    }
    replay->engine = engine_create(setup->rules, setup->catalog, &engine_options, err);
    if (replay->engine == NULL || (listen == NULL && otlp == NULL && options->speed == 0)) {
        return replay->engine != NULL;
    }
    replay->exports = exports_open(listen, otlp, err);
    if (replay->exports != NULL) {
        replay->status = exports_read_status(replay->exports);
    }
    return replay->exports != NULL;
}

static bool run(struct replay *replay, double speed, struct error *err)
{
    read_input(replay, speed);
    if (replay->feed.has_failed) {
        *err = replay->feed.failure;
        return false;
    }
    if (replay->status.stats.has_otlp && !deliver(replay, err)) {
        return false;
    }
    if (replay->status.stats.has_server) {
        wait_until(replay, is_stopping);
    }
    return true;
}

bool replay_run(const struct setup *setup, const struct replay_options *options,
                struct replay_result *result, struct error *err)
{
    struct replay replay = {.setup = setup};
    bool ok = start(&replay, options, err) && run(&replay, options->speed, err);
    exports_close(replay.exports, &replay.status.stats);
    /* Being interrupted is how a replay that only serves is meant to end. */
    bool is_cut_short =
        ok && !replay.is_finished && (options->wants_result || !replay.status.stats.has_server);
    if (is_cut_short) {
        log_warning("interrupted before the end of the input");
    }
    *result = (struct replay_result){
        .metrics = ok && options->wants_result ? take_snapshot(&replay) : NULL,
        .is_complete = !log_undelivered(&replay.status.stats) && !is_cut_short &&
                       replay.feed.damage_count == 0,
    };
    span_batch_deinit(&replay.spans);
    engine_destroy(replay.engine);
    feed_close(&replay.feed);
    return ok && (result->metrics != NULL || !options->wants_result || error_no_memory(err));
}
