/* live_sessions.c: opens the sessions, and changes them for a reload or when a pack is shed. */
#include "base/log.h"
#include "event/classes.h"
#include "live/live_state.h"
#include "runtime/shedding.h"
#include "setup/setup_session.h"

static struct live_options options_of(const struct setup *setup, const struct coverage *coverage,
                                      struct session_options sessions[COVERAGE_MAX_SESSIONS])
{
    for (size_t i = 0; i < coverage->session_count; i++) {
        sessions[i] = setup_session_options(setup->config, &coverage->sessions[i]);
    }
    return (struct live_options){sessions, coverage->session_count, setup->config->reorder_ns};
}

bool live_open_sessions(struct live *live, const struct setup *setup, struct error *err)
{
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct live_options options = options_of(setup, &setup->coverage, sessions);
    live->source = live_source_open(&options, setup->catalog, err);
    return live->source != NULL;
}

/* A live source neither ends nor fails unless it is stopped. */
static void await_source(struct live *live)
{
    struct error unused;
    while (live_source_is_busy(live->source)) {
        live_take_turn(live, &unused);
    }
}

/* Events that wait for their stacks belong to the rules and sessions that are about to change. */
static void drain_stacks(struct live *live)
{
    struct error unused;
    if (live->pipeline.stacks != NULL) {
        stack_stage_set_draining(live->pipeline.stacks, true);
        while (live_handle_turn(live, &unused) == SOURCE_STEP_EVENT) {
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

static void ask_for_rundowns(struct live *live)
{
    for (size_t i = 0; i < live->coverage->placement_count; i++) {
        struct placement *placement = &live->coverage->placements[i];
        if (placement->is_read && placement->lacks_rundown) {
            live_source_ask_rundown(live->source, placement->session, placement->provider);
        }
        placement->lacks_rundown = false;
    }
}

static void commit_sessions(struct live *live, struct setup *setup)
{
    live->coverage = &setup->coverage;
    for (size_t i = 0; i < live->coverage->placement_count; i++) {
        live->coverage->placements[i].works = true; /* Until the source has tried. */
    }
    ask_for_rundowns(live);
    change_stacks(live, setup);
    live_source_commit(live->source, setup->catalog);
}

static void replace_narrowed(struct live *live, struct coverage *narrowed)
{
    coverage_destroy(live->narrowed);
    live->narrowed = narrowed;
    live->owes_narrowing = false;
}

/* Has the sessions ask for what the running packs need, and no more. */
static bool narrow_sessions(struct live *live, struct error *err)
{
    const struct setup *setup = live->pipeline.setup;
    struct coverage *narrowed = coverage_narrow(&setup->coverage, setup->rules, setup->catalog,
                                                engine_paused_rules(live->pipeline.engine), err);
    if (narrowed == NULL) {
        return false;
    }
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct live_options options = options_of(setup, narrowed, sessions);
    bool ok = live_source_prepare(live->source, &options, setup->catalog, err);
    if (ok) {
        await_source(live);
        ok = live_source_is_prepared(live->source, err);
        if (ok) {
            ask_for_rundowns(live);
            live_source_commit(live->source, setup->catalog);
        } else {
            live_source_abandon(live->source);
        }
        await_source(live);
        live_source_conclude(live->source);
    }
    if (ok) {
        replace_narrowed(live, narrowed);
    } else {
        coverage_destroy(narrowed);
    }
    return ok;
}

void live_keep_cpu_limit(struct live *live)
{
    struct pipeline *pipeline = &live->pipeline;
    if (live->is_stopping ||
        !cpu_budget_is_due(&pipeline->cpu_budget, pipeline_elapsed_ns(pipeline))) {
        return;
    }
    bool is_retry = live->owes_narrowing;
    struct error why;
    live->owes_narrowing |= shedding_review(pipeline);
    if (live->owes_narrowing && !narrow_sessions(live, &why) && !is_retry) {
        log_warning("cannot change the sessions to match, and will keep trying: %s", why.message);
    }
}

/* The engine and the numbering of sessions change between the same two events. */
static bool apply(struct live *live, struct setup *setup, struct engine_heritage *heritage,
                  struct error *err)
{
    struct session_options sessions[COVERAGE_MAX_SESSIONS];
    struct live_options options = options_of(setup, &setup->coverage, sessions);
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
    if (ok) {
        replace_narrowed(live, NULL);
        /* After the sessions, which have the first claim to providers and slots. */
        flight_configure(live->flight, setup->flight);
    }
    return ok;
}

void live_reload_if_due(struct live *live)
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
