#include "etw/live_source.h"

#include <assert.h>

#include "base/mem.h"
#include "etw/classes.h"
#include "etw/controller.h"
#include "etw/reorder.h"

#define NAP_NS (50 * NS_PER_MS)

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
            inbox_mark_gap(&controller->sessions[i].inbox, before_ns + NS_PER_SECOND);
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
    enum lookup_result result = lookup_check(&live->controller.lookup, event, live->reorder.now_ns);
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
            entry->time_ns >= live->controller.sessions[event->session].inbox.attached_ns;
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
    const struct ring_entry *oldest = reorder_peek(&live->reorder)->entry;
    if (oldest != NULL && awaits_schema(live, &oldest->event)) {
        return idle(live);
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
    const struct session *session = &live->controller.sessions[index];
    *stats = (struct session_stats){
        .name = session->options.name,
        .up = session->is_up && !session->is_unreadable,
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
    const struct session *brief = live->controller.config_loggers[index].session;
    if (brief != NULL) {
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
    controller_close(&live->controller);
    reorder_deinit(&live->reorder);
    mem_free(live);
}

struct source *live_source_open(const struct live_options *options, struct catalog *catalog,
                                struct error *err)
{
    if (!etw_is_available()) {
        error_set(err, ERROR_KIND_IO,
                  "live sessions need Windows; here, 'etwmeter replay' reads recorded traces");
        return NULL;
    }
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
        !controller_open(&live->controller, options, catalog, err)) {
        close_source(&live->source);
        return NULL;
    }
    for (size_t i = 0; i < live->controller.session_count; i++) {
        reorder_add(&live->reorder, &live->controller.sessions[i].inbox);
    }
    return &live->source;
}

void live_source_wait(struct source *source)
{
    wakeup_wait(&live_of(source)->controller.reader, NAP_NS);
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

bool live_source_provider_works(const struct source *source, size_t session, size_t provider)
{
    const struct controller *controller = &const_live_of(source)->controller;
    const struct provider_state *state = &controller->sessions[session].providers[provider];
    const struct session *brief = controller->config_loggers[session].session;
    if (brief != NULL && guid_equal(&state->wanted->guid, &class_system_config) &&
        brief->is_failing) {
        return false;
    }
    return controller->sessions[session].is_up && state->works;
}

void live_source_stop(struct source *source)
{
    controller_stop(&live_of(source)->controller);
}
