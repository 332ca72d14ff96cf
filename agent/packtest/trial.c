#include "packtest/trial.h"

#include "base/mem.h"
#include "base/text.h"
#include "config/entry.h"
#include "feed/feed.h"
#include "packtest/made_event.h"
#include "packtest/scalar.h"
#include "rules/engine.h"
#include "runtime/self_metrics.h"

struct trial {
    const struct ruleset *set;
    struct catalog *catalog;
    struct engine *engine;
    struct feed feed; /* Without a source for made-up events. */
    struct span_batch spans;
    struct log_batch logs;
    int64_t start_ns;
    int64_t now_ns;
    struct arena arena;
    struct error *err;
};

static void handle(struct trial *trial, const struct event *event)
{
    engine_handle(trial->engine, event);
    int64_t time_ns = event_time(event);
    trial->now_ns = time_ns > trial->now_ns ? time_ns : trial->now_ns;
}

static bool play_events(struct trial *trial, const struct node *events)
{
    const struct made_scene scene = {trial->set, trial->catalog, &trial->arena};
    int64_t stamp = 0;
    bool ok = true;
    trial->start_ns = trial->now_ns = scalar_clock.origin_unix_ns;
    for (size_t i = 0; ok && i < node_list_count(events); i++) {
        const struct node *node = node_list_item(events, i);
        if (text_equal_nocase(node->text, "lost")) {
            engine_note_gap(trial->engine, 0);
            continue;
        }
        struct made_event made;
        ok = made_event_init(&made, node, &scene, stamp, trial->err);
        if (ok) {
            stamp = made.event.stamp;
            handle(trial, &made.event);
        }
        catalog_assume(trial->catalog, NULL);
        made_event_deinit(&made);
    }
    return ok;
}

static bool play_trace(struct trial *trial, const struct node *trace)
{
    const char *path = NULL;
    if (!entry_read_path(&trial->arena, trace, &path, trial->err) ||
        !entry_check_exists(trace, path, trial->err)) {
        return false;
    }
    if (!feed_open(&trial->feed, &path, 1, trial->err)) {
        return node_wrap(trace, trial->err);
    }
    const struct event *event = feed_next(&trial->feed);
    trial->start_ns = trial->now_ns = event == NULL ? 0 : event_time(event);
    for (; event != NULL; event = feed_next(&trial->feed)) {
        handle(trial, event);
    }
    if (!feed_check(&trial->feed, trial->err)) {
        return node_wrap(trace, trial->err);
    }
    return trial->feed.damage_count == 0 || node_fail(trace, trial->err, "%s is damaged", path);
}

static bool wait_until(struct trial *trial, const struct node *until)
{
    int64_t elapsed_ns = timestamp_subtract(trial->now_ns, trial->start_ns);
    bool ok = node_read_duration(until, elapsed_ns, INT64_MAX / 2, &elapsed_ns, trial->err);
    trial->now_ns = timestamp_add(trial->start_ns, elapsed_ns);
    return ok;
}

static bool collect(struct trial *trial, struct outcome *outcome)
{
    struct self_report report = {.snapshot = outcome_start_snapshot(outcome, trial->now_ns),
                                 .start_unix_ns = trial->start_ns};
    if (trial->feed.source != NULL) {
        engine_finish(trial->engine, trial->now_ns);
        self_metrics_add_sessions(&report, trial->feed.source, 0);
    }
    engine_collect(trial->engine, trial->now_ns, report.snapshot);
    engine_report(trial->engine, trial->start_ns, report.snapshot);
    struct snapshot *snapshot = snapshot_finish(report.snapshot);
    bool ok = outcome_fill(outcome, trial->set, snapshot, &trial->spans, &trial->logs, trial->err);
    snapshot_release(snapshot);
    return ok;
}

bool trial_run(const struct node *test, const struct ruleset *set, struct catalog *catalog,
               const struct config *config, struct outcome *outcome, struct error *err)
{
    static const struct timeline timeline;
    const struct node *trace = node_get(test, "trace");
    uint64_t refusals = mem_refusal_count();
    struct trial trial = {.set = set, .catalog = catalog, .err = err};
    struct engine_options options = {
        .series_limit = (size_t)config->series_limit,
        .keeps_idle_series = trace != NULL,
        .host = "test",
        .timeline = &timeline,
        .spans = &trial.spans,
        .logs = &trial.logs,
    };
    trial.engine = engine_create(set, catalog, &options, err);
    bool ok = trial.engine != NULL &&
              (trace != NULL ? play_trace(&trial, trace)
                             : play_events(&trial, node_get(test, "events"))) &&
              wait_until(&trial, node_get(test, "until")) && collect(&trial, outcome);
    feed_close(&trial.feed);
    engine_destroy(trial.engine);
    span_batch_deinit(&trial.spans);
    log_batch_deinit(&trial.logs);
    arena_deinit(&trial.arena);
    /* The engine goes on without what it cannot allocate, and such a result proves nothing. */
    return ok && (mem_refusal_count() == refusals || error_no_memory(err));
}
