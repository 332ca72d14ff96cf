#include "runtime/replay.h"

#include "base/log.h"
#include "etl/etl_source.h"
#include "feed/feed.h"
#include "rules/interest.h"
#include "runtime/pipeline.h"
#include "runtime/rundown.h"
#include "runtime/shedding.h"

/* Waking for each event would cost far more than the event. */
#define SHORTEST_NAP_NS (10 * NS_PER_MS)
#define LONGEST_NAP_NS (250 * NS_PER_MS)

struct replay {
    struct feed feed;
    struct pipeline pipeline;
    struct reloader *reloader;
    struct sieve sieve;
    bool is_finished; /* The input has been read to its end. */
};

static void reload_if_due(struct replay *replay)
{
    struct setup *setup = replay->reloader == NULL ? NULL : reloader_take(replay->reloader);
    struct engine_heritage heritage;
    struct error why;
    if (setup != NULL && pipeline_change(&replay->pipeline, setup, &heritage, &why)) {
        reloader_accept(replay->reloader, &heritage);
        if (!replay->is_finished &&
            !stack_stage_prepare(&replay->pipeline.stacks, setup->rules, &replay->feed, &why)) {
            log_warning("%s", why.message);
        }
    } else if (setup != NULL) {
        reloader_refuse(replay->reloader, &why);
    }
}

static void take_turn(struct replay *replay)
{
    reload_if_due(replay);
    shedding_review(&replay->pipeline);
    feed_show_progress(&replay->feed);
    pipeline_take_turn(&replay->pipeline);
}

/* Lets event time pass at the chosen speed until `event_ns`. False if it was interrupted. */
static bool keep_pace(struct replay *replay, int64_t event_ns)
{
    struct pipeline *pipeline = &replay->pipeline;
    const struct timeline *timeline = &pipeline->timeline;
    int64_t due_ns = timeline_export(timeline, event_ns) - timeline->export_origin_ns;
    while (!pipeline_is_stopping(pipeline)) {
        int64_t at_ns = pipeline_elapsed_ns(pipeline);
        pipeline->lag_ns = at_ns > due_ns ? at_ns - due_ns : 0;
        if (at_ns >= due_ns) {
            pipeline->now_ns = event_ns;
            return true;
        }
        double passed_ns = (double)at_ns * timeline->speed;
        int64_t now_ns =
            timestamp_add(timeline->event_origin_ns, passed_ns < 0x1p62 ? (int64_t)passed_ns : 0);
        if (now_ns > pipeline->now_ns && now_ns < event_ns) {
            pipeline->now_ns = now_ns;
            engine_advance(pipeline->engine, now_ns);
        }
        take_turn(replay);
        int64_t nap_ns = due_ns - at_ns > SHORTEST_NAP_NS ? due_ns - at_ns : SHORTEST_NAP_NS;
        exports_wait(pipeline->exports, nap_ns < LONGEST_NAP_NS ? nap_ns : LONGEST_NAP_NS);
    }
    return false;
}

/* Handles the events of one turn, starting with `event`, and returns the one after them. */
static const struct event *handle_turn(struct replay *replay, const struct event *event)
{
    struct pipeline *pipeline = &replay->pipeline;
    const struct event_clock *clock = NULL;
    int64_t stamp = 0;
    int64_t began_ns = pipeline_elapsed_ns(pipeline);
    size_t count = 0;
    do {
        if (pipeline->options.is_paced && !keep_pace(replay, event_time(event))) {
            return event;
        }
        clock = event->clock;
        stamp = event->stamp;
        if (pipeline->stacks != NULL) {
            event = stack_stage_pass(pipeline->stacks, pipeline->setup->rules, event);
        }
        engine_handle(pipeline->engine, event);
        event = feed_next(&replay->feed);
    } while (event != NULL && !pipeline_turn_is_over(pipeline, began_ns, ++count));
    pipeline->now_ns = event_clock_time(clock, stamp);
    return event;
}

static void read_input(struct replay *replay, const struct replay_options *options)
{
    double speed = options->speed;
    struct pipeline *pipeline = &replay->pipeline;
    const struct event *event = feed_next(&replay->feed);
    rundown_prime(pipeline->engine, options->paths[0], event);
    pipeline->source = replay->feed.source;
    pipeline->now_ns = event == NULL ? timestamp_now() : event_time(event);
    if (speed > 0) {
        pipeline->timeline = (struct timeline){
            pipeline->now_ns, timestamp_now() - pipeline_elapsed_ns(pipeline), speed};
    }
    pipeline->start_unix_ns = timeline_export(&pipeline->timeline, pipeline->now_ns);
    if (speed > 0) {
        pipeline_announce(pipeline, true);
    }
    shedding_start(pipeline);
    while (event != NULL && !pipeline_is_stopping(pipeline)) {
        event = handle_turn(replay, event);
        take_turn(replay);
    }
    replay->is_finished = event == NULL;
    engine_finish(pipeline->engine, pipeline->now_ns);
    feed_log_losses(&replay->feed);
    engine_log_losses(pipeline->engine);
    /* At full speed, the first scrape to find the agent ready gets the final figures. */
    if (speed == 0 && !replay->feed.has_failed) {
        pipeline_announce(pipeline, true);
    }
}

static bool play(struct replay *replay, const struct replay_options *options,
                 struct replay_result *result, struct error *err)
{
    struct pipeline *pipeline = &replay->pipeline;
    if (!stack_stage_prepare(&pipeline->stacks, pipeline->setup->rules, &replay->feed, err)) {
        return false;
    }
    if (options->speed == 0 && pipeline->stacks == NULL) {
        interest_add(pipeline->setup->rules, &replay->sieve);
        etl_source_sift(replay->feed.source, &replay->sieve);
    }
    read_input(replay, options);
    if (!feed_check(&replay->feed, err) || !pipeline_deliver(pipeline, err)) {
        return false;
    }
    pipeline->next_metrics_ns = INT64_MAX; /* The last ones have been sent. */
    while (replay->reloader != NULL && !pipeline_is_stopping(pipeline)) {
        take_turn(replay);
        exports_wait(pipeline->exports, LONGEST_NAP_NS);
    }
    pipeline_serve_until_stopped(pipeline);
    /* Being interrupted is how a replay that only serves is meant to end. */
    bool is_cut_short =
        !replay->is_finished && (options->wants_result || !pipeline->status.stats.has_server);
    if (is_cut_short) {
        log_warning("interrupted before the end of the input");
    }
    result->is_complete =
        pipeline_close_exports(pipeline) && !is_cut_short && replay->feed.damage_count == 0;
    result->metrics = options->wants_result ? pipeline_take_snapshot(pipeline) : NULL;
    return result->metrics != NULL || !options->wants_result || error_no_memory(err);
}

bool replay_run(const struct setup *setup, const struct replay_options *options,
                struct replay_result *result, struct error *err)
{
    struct replay replay = {.reloader = options->reloader};
    struct pipeline_options pipeline_options = {
        .is_paced = options->speed > 0,
        .keeps_idle_series = options->wants_result || options->speed == 0,
        .may_shed = options->speed > 0 && !options->wants_result,
        .reloader = options->reloader,
    };
    *result = (struct replay_result){0};
    bool ok = feed_open(&replay.feed, options->paths, options->path_count, err) &&
              pipeline_init(&replay.pipeline, setup, &pipeline_options, err) &&
              play(&replay, options, result, err);
    pipeline_deinit(&replay.pipeline);
    feed_close(&replay.feed);
    return ok;
}
