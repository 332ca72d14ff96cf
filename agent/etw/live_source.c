#include "etw/live_source.h"

#include <assert.h>

#include "base/mem.h"
#include "etw/controller.h"
#include "etw/lookup.h"
#include "etw/reorder.h"
#include "event/classes.h"

#define NAP_NS (50 * NS_PER_MS)
#define IDLE_NAP_NS (250 * NS_PER_MS)

/* The reading thread comes by many times a second, unless the whole machine stands still. */
#define SLEEP_NS (30 * NS_PER_SECOND)

enum { STEPS_PER_COLLECTION = 256 };

static_assert(REORDER_MAX_LANES >= 2 * LIVE_MAX_SESSIONS, "each session may have a brief one");

struct handed_out {
    uint64_t events;
    uint64_t late_events;
    uint64_t schemas_missed;
};

struct live_source {
    struct source source;
    struct controller controller;
    struct lookup lookup;
    const struct roster *roster;
    int64_t next_window_ns; /* Of the options that are being prepared. */
    struct reorder reorder;
    struct handed_out counts[LIVE_MAX_SESSIONS];
    struct event_clock converted; /* For an event whose stamp is not the counter's. */
    unsigned steps_until_collection;
    bool has_collected;
    bool is_ending; /* The last collection came after the last delivery. */
    int64_t newest_ns;
    int64_t settled_ns;
    size_t gap_session;
};

static struct live_source *live_of(struct source *source)
{
    return (struct live_source *)source;
}

static const struct live_source *const_live_of(const struct source *source)
{
    return (const struct live_source *)source;
}

static void collect(struct live_source *live)
{
    struct controller *controller = &live->controller;
    int64_t before_ns = live->reorder.now_ns;
    int64_t now_ns = live_clock_now(&controller->clock);
    if (live->has_collected && now_ns - before_ns > SLEEP_NS) {
        /* Inside the sleep, so that it comes after all from before and ahead of any timeout. */
        for (size_t i = 0; i < live->source.session_count; i++) {
            inbox_mark_gap(&live->roster->members[i].session->inbox, before_ns + NS_PER_SECOND);
        }
    }
    live->has_collected = true;
    live->is_ending = controller->has_finished;
    live->steps_until_collection = STEPS_PER_COLLECTION;
    reorder_collect(&live->reorder, now_ns);
}

static bool is_due(const struct live_source *live)
{
    return live->is_ending ? reorder_peek(&live->reorder) != NULL : reorder_is_due(&live->reorder);
}

static enum source_step idle(struct live_source *live)
{
    const struct reorder_item *oldest = reorder_peek(&live->reorder);
    if (oldest == NULL && live->is_ending) {
        return SOURCE_STEP_END;
    }
    int64_t settled_ns = live->reorder.now_ns - live->reorder.window_ns;
    if (oldest != NULL && oldest->time_ns <= settled_ns) {
        settled_ns = timestamp_subtract(oldest->time_ns, 1);
    }
    if (settled_ns > live->settled_ns) {
        live->settled_ns = settled_ns;
    }
    live->steps_until_collection = 0;
    return SOURCE_STEP_IDLE;
}

/* While the host looks for a schema, the event keeps its place and all others wait behind it. */
static bool awaits_schema(struct live_source *live, const struct event *event)
{
    enum lookup_result result = lookup_check(&live->lookup, event, live->reorder.now_ns);
    if (result == LOOKUP_WAITING && !reorder_is_crowded(&live->reorder)) {
        return true;
    }
    live->counts[event->session].schemas_missed += result != LOOKUP_SETTLED;
    return false;
}

static const struct event *hand_out(struct live_source *live, struct ring_entry *entry)
{
    struct event *event = &entry->event;
    if (event->clock == NULL) {
        live->converted = (struct event_clock){event->stamp, entry->time_ns, NS_PER_SECOND / 100,
                                               live->controller.clock.counter.counter_hz};
        event->clock = &live->converted;
    }
    live->counts[event->session].events++;
    if (entry->time_ns < live->newest_ns) {
        live->counts[event->session].late_events +=
            entry->time_ns >= live->roster->members[event->session].session->inbox.attached_ns;
    } else if (entry->time_ns <= live->reorder.now_ns) {
        live->newest_ns = entry->time_ns;
    }
    return event;
}

static enum source_step next(struct source *source, const struct event **event, struct error *err)
{
    (void)err;
    struct live_source *live = live_of(source);
    reorder_release(&live->reorder);
    if (live->steps_until_collection == 0 || !is_due(live)) {
        collect(live);
        if (!is_due(live)) {
            return idle(live);
        }
    }
    const struct reorder_item *oldest = reorder_peek(&live->reorder);
    if (oldest->entry != NULL) {
        oldest->entry->event.session = oldest->lane->inbox->session;
        if (awaits_schema(live, &oldest->entry->event)) {
            return idle(live);
        }
    }
    live->steps_until_collection--;
    struct reorder_item item = reorder_take(&live->reorder);
    if (item.entry == NULL) {
        live->gap_session = item.lane->inbox->session;
        return SOURCE_STEP_GAP;
    }
    *event = hand_out(live, item.entry);
    return SOURCE_STEP_EVENT;
}

static void add_inbox(struct session_stats *stats, const struct inbox *inbox)
{
    stats->dropped_ring_full += inbox->dropped_ring_full;
    stats->dropped_oversize += inbox->dropped_oversize;
    const struct ring_entry *first = ring_first(&inbox->ring);
    int64_t lag_ns =
        first == NULL ? 0 : timestamp_subtract(live_clock_now(inbox->clock), first->time_ns);
    if (lag_ns > stats->lag_ns) {
        stats->lag_ns = lag_ns;
    }
}

static void read_stats(const struct source *source, size_t index, struct session_stats *stats)
{
    const struct live_source *live = const_live_of(source);
    struct session *session = live->roster->members[index].session;
    session->is_watched = true;
    *stats = (struct session_stats){
        .name = live->roster->members[index].options.name,
        .up = live_source_is_up(source, index),
        .is_live = true,
        .buffers = session->totals.buffers,
        .free_buffers = session->totals.free_buffers,
        .events_lost = session->totals.events_lost,
        .buffers_written = session->totals.buffers_written,
        .log_buffers_lost = session->totals.log_buffers_lost,
        .realtime_buffers_lost = session->totals.realtime_buffers_lost,
        .events = live->counts[index].events,
        .restarts = session->restarts,
        .late_events = live->counts[index].late_events,
        .schemas_missed = live->counts[index].schemas_missed,
    };
    add_inbox(stats, &session->inbox);
    const struct roster_member *logger = live->roster->config_loggers[index].member;
    if (logger != NULL) {
        const struct session *brief = logger->session;
        add_inbox(stats, &brief->inbox);
        stats->events_lost += brief->totals.events_lost;
        stats->realtime_buffers_lost += brief->totals.realtime_buffers_lost;
    }
}

static double progress(const struct source *source)
{
    return const_live_of(source)->is_ending ? 1 : 0;
}

static void close_source(struct source *source)
{
    struct live_source *live = live_of(source);
    lookup_deinit(&live->lookup);
    controller_close(&live->controller);
    reorder_deinit(&live->reorder);
    mem_free(live);
}

static void take_up(struct live_source *live, const struct roster *roster)
{
    const struct roster *old = live->roster;
    struct handed_out counts[LIVE_MAX_SESSIONS] = {{0}};
    reorder_release(&live->reorder);
    for (size_t i = 0; old != NULL && i < old->count; i++) {
        const struct roster_member *heir = roster_find(roster, old->members[i].session);
        if (heir == NULL) {
            reorder_remove(&live->reorder, &old->members[i].session->inbox);
        } else if (i < old->option_count) {
            counts[heir->number] = live->counts[i];
        }
    }
    for (size_t i = 0; i < roster->count; i++) {
        const struct roster_member *member = &roster->members[i];
        member->session->inbox.session = (uint16_t)member->number;
        if (member->is_new) {
            reorder_add(&live->reorder, &member->session->inbox);
        }
    }
    memcpy(live->counts, counts, sizeof counts);
    live->roster = roster;
    live->source.session_count = roster->option_count;
}

struct source *live_source_open(const struct live_options *options, struct catalog *catalog,
                                struct error *err)
{
    struct live_source *live = mem_zalloc(sizeof *live);
    if (live == NULL) {
        error_no_memory(err);
        return NULL;
    }
    live->source =
        (struct source){next, read_stats, progress, close_source, options->session_count};
    live->newest_ns = INT64_MIN;
    catalog_ignore_embedded(catalog);
    if (!reorder_init(&live->reorder, options->reorder_ns, err) ||
        !lookup_init(&live->lookup, catalog, &live->controller.reader, err) ||
        !controller_open(&live->controller, options, catalog, err)) {
        close_source(&live->source);
        return NULL;
    }
    take_up(live, live->controller.roster);
    return &live->source;
}

void live_source_wait(struct source *source)
{
    struct live_source *live = live_of(source);
    wakeup_wait(&live->controller.reader,
                reorder_peek(&live->reorder) == NULL ? IDLE_NAP_NS : NAP_NS);
}

void live_source_wake(struct source *source)
{
    wakeup_raise(&live_of(source)->controller.reader);
}

int64_t live_source_settled_time(const struct source *source)
{
    return const_live_of(source)->settled_ns;
}

size_t live_source_gap_session(const struct source *source)
{
    return const_live_of(source)->gap_session;
}

int64_t live_source_wall_offset(const struct source *source)
{
    return const_live_of(source)->controller.clock.wall_offset_ns;
}

bool live_source_is_up(const struct source *source, size_t session)
{
    const struct session *own = const_live_of(source)->roster->members[session].session;
    return own->is_up && !own->is_unreadable;
}

bool live_source_provider_works(const struct source *source, size_t session, size_t provider)
{
    const struct roster *roster = const_live_of(source)->roster;
    const struct provider_state *state = &roster->members[session].providers[provider];
    const struct roster_member *brief = roster->config_loggers[session].member;
    if (brief != NULL && guid_equal(&state->wanted->guid, &class_system_config) &&
        brief->session->is_failing) {
        return false;
    }
    return roster->members[session].session->is_up && state->works;
}

bool live_source_is_busy(const struct source *source)
{
    return const_live_of(source)->controller.order != CONTROLLER_NO_ORDER;
}

bool live_source_prepare(struct source *source, const struct live_options *options,
                         const struct catalog *catalog, struct error *err)
{
    struct live_source *live = live_of(source);
    struct controller *controller = &live->controller;
    struct roster_request request = {options, catalog, live->roster, &controller->clock,
                                     &controller->reader};
    controller->other = roster_create(&request, err);
    if (controller->other == NULL) {
        return false;
    }
    live->next_window_ns = options->reorder_ns;
    controller_give_order(controller, CONTROLLER_START_NEW);
    return true;
}

bool live_source_is_prepared(const struct source *source, struct error *err)
{
    const struct controller *controller = &const_live_of(source)->controller;
    if (controller->has_failed) {
        *err = controller->failure;
    }
    return !controller->has_failed;
}

void live_source_ask_rundown(struct source *source, size_t session, size_t provider)
{
    struct roster *roster = live_of(source)->controller.other;
    struct provider_state *state = &roster->members[session].providers[provider];
    struct roster_member *brief = roster->config_loggers[session].member;
    state->lacks_rundown = true;
    if (brief != NULL && guid_equal(&state->wanted->guid, &class_system_config)) {
        brief->providers[0].lacks_rundown = true;
    }
}

void live_source_commit(struct source *source, struct catalog *catalog)
{
    struct live_source *live = live_of(source);
    take_up(live, live->controller.other);
    live->reorder.window_ns = live->next_window_ns;
    catalog_ignore_embedded(catalog);
    lookup_change_catalog(&live->lookup, catalog);
    controller_give_order(&live->controller, CONTROLLER_CHANGE_OVER);
}

void live_source_abandon(struct source *source)
{
    controller_give_order(&live_of(source)->controller, CONTROLLER_STOP_NEW);
}

void live_source_conclude(struct source *source)
{
    struct controller *controller = &live_of(source)->controller;
    roster_destroy(controller->other, controller->roster);
    controller->other = NULL;
}

void live_source_stop(struct source *source)
{
    controller_stop(&live_of(source)->controller);
}
