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
};

enum source_step {
    SOURCE_STEP_EVENT,
    SOURCE_STEP_DAMAGE, /* `err` says what was skipped and where. Reading goes on. */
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
