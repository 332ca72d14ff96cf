#include "etw/totals.h"

bool totals_same_run(const struct etw_session *a, const struct etw_session *b)
{
    return a->handle == b->handle && a->thread_id == b->thread_id && guid_equal(&a->guid, &b->guid);
}

void totals_restart(struct totals *totals)
{
    totals->has_last = false;
}

/* A counter that seems to have gone back has started again from 0. */
static bool add(_Atomic uint64_t *total, uint32_t before, uint32_t now)
{
    uint32_t growth = now - before <= INT32_MAX ? now - before : now;
    *total += growth;
    return growth > 0;
}

bool totals_add(struct totals *totals, const struct etw_session *reading)
{
    struct etw_session last = {0};
    if (totals->has_last && totals_same_run(&totals->last, reading)) {
        last = totals->last;
    }
    totals->last = *reading;
    totals->has_last = true;
    totals->buffers = reading->buffers;
    totals->free_buffers = reading->free_buffers;
    add(&totals->buffers_written, last.buffers_written, reading->buffers_written);
    add(&totals->log_buffers_lost, last.log_buffers_lost, reading->log_buffers_lost);
    bool lost_events = add(&totals->events_lost, last.events_lost, reading->events_lost);
    return add(&totals->realtime_buffers_lost, last.realtime_buffers_lost,
               reading->realtime_buffers_lost) ||
           lost_events;
}

void totals_add_last(struct totals *totals, const struct etw_session *run, struct etw_session *last)
{
    last->handle = run->handle;
    last->thread_id = run->thread_id;
    last->guid = run->guid;
    totals_add(totals, last);
}
