/* source.h: where events come from, in time order. One thread reads a source. */
#ifndef EVENT_SOURCE_H
#define EVENT_SOURCE_H

#include "base/error.h"
#include "event/event.h"

/* A trace session's statistics. A file has those that its header recorded. */
struct session_stats {
    const char *name; /* Valid UTF-8, unique within the source, and lives as long as it. */
    bool up;
    bool is_live; /* Only then are free_buffers and realtime_buffers_lost known. */
    uint64_t buffers;
    uint64_t free_buffers;
    uint64_t events_lost;
    uint64_t buffers_written;
    uint64_t log_buffers_lost;
    uint64_t realtime_buffers_lost;
    uint64_t events;        /* Handed out so far. */
    uint64_t damaged_parts; /* Places where input had to be skipped, */
    uint64_t skipped_bytes; /* and how much of it. */

    /* Of live sessions only. */
    uint64_t restarts;          /* Times that it came back after it had been down. */
    int64_t lag_ns;             /* The age of the oldest event that still waits in the agent. */
    uint64_t late_events;       /* Handed out after a newer one. */
    uint64_t dropped_ring_full; /* Wanted events that found no room in the agent's queue, */
    uint64_t dropped_oversize;  /* and those that were larger than ETW allows. */
    uint64_t schemas_missed;    /* Events handed out without the host's answer on their schema. */
};

enum source_step {
    SOURCE_STEP_EVENT,
    SOURCE_STEP_DAMAGE, /* `err` says what was skipped and where. Reading goes on. */
    SOURCE_STEP_IDLE,   /* Live only: there is nothing now. */
    SOURCE_STEP_GAP,    /* Live only: one session's events are missing at this place. */
    SOURCE_STEP_END,
    SOURCE_STEP_FAILED, /* `err` says why nothing more can be read. */
};

struct source {
    /* `*event` points into the source and is valid until the next call of `next`. */
    enum source_step (*next)(struct source *source, const struct event **event, struct error *err);
    void (*read_stats)(const struct source *source, size_t session, struct session_stats *stats);
    /* The share of the input that has been read, from 0 to 1. */
    double (*progress)(const struct source *source);
    void (*close)(struct source *source);
    size_t session_count;
};

#endif
