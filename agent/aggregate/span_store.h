/* span_store.h: the spans of one kind that have started and not yet ended. */
#ifndef AGGREGATE_SPAN_STORE_H
#define AGGREGATE_SPAN_STORE_H

#include "aggregate/cells.h"
#include "aggregate/tuple.h"
#include "base/map.h"

/* Every span that starts is open or has exactly one of these. */
enum span_outcome {
    SPAN_STOPPED,
    SPAN_TIMED_OUT,
    SPAN_DROPPED,    /* By a rule. */
    SPAN_REPLACED,   /* By a second start with its key. */
    SPAN_EVICTED,    /* To make room, or for want of memory. */
    SPAN_LOST,       /* Its session lost events. */
    SPAN_UNFINISHED, /* At the end of the input. */
    SPAN_OUTCOME_COUNT,
};

struct span_store_options {
    size_t variable_count;
    size_t max_open;
    bool queues; /* Spans with one key pair first in, first out, instead of replacing each other. */
};

/* All zero until they are needed. */
struct span_ids {
    uint8_t trace[16];
    uint8_t own[8];
    uint8_t parent[8];
};

struct open_span {
    struct cells *cells;
    int64_t start_ns;
    uint32_t pid;
    struct span_ids ids;
};

struct span_store {
    struct span_store_options options;
    struct map open;    /* Of open_span, oldest first. */
    struct map queues;  /* By key, the range of the numbers that tell its open spans apart. */
    size_t spare_bytes; /* In each span's cells; none until an update has needed room. */
    uint64_t outcomes[SPAN_OUTCOME_COUNT];
};

void span_store_init(struct span_store *store, const struct span_store_options *options);
void span_store_deinit(struct span_store *store);

/* Returns false, and starts nothing, if it would replace a newer span. `key` holds fewer than
 * TUPLE_MAX_VALUES values; here and below it is scratch space that is left as it was. The span is
 * a copy of `draft`, and its variables are null but for the changes. */
bool span_store_start(struct span_store *store, struct tuple *key,
                      const struct cell_change *changes, size_t count,
                      const struct open_span *draft);

/* The oldest open span with the key, or NULL. */
struct open_span *span_store_find(struct span_store *store, struct tuple *key);

/* The changes may point into the span. If memory runs out, the span is evicted. */
void span_store_update(struct span_store *store, struct open_span *span,
                       const struct cell_change *changes, size_t count);

/* `span` is the oldest of its key. */
void span_store_end(struct span_store *store, struct open_span *span, enum span_outcome outcome);

void span_store_end_all(struct span_store *store, enum span_outcome outcome);

#endif
