#include "aggregate/span_store.h"

#include <string.h>

#include "base/compiler.h"
#include "base/mem.h"

struct queue {
    uint64_t first;
    uint64_t next;
};

/* What a queue's number adds to a key. */
enum { NUMBER_BYTES = 1 + sizeof(uint64_t) };

/* Room for the few short texts that the updates of a span mostly bring. */
enum { UPDATE_ROOM_BYTES = 96 };

void span_store_init(struct span_store *store, const struct span_store_options *options)
{
    *store = (struct span_store){.options = *options};
    map_init(&store->open, sizeof(struct open_span));
    map_init(&store->queues, sizeof(struct queue));
}

void span_store_deinit(struct span_store *store)
{
    span_store_end_all(store, SPAN_UNFINISHED);
    map_deinit(&store->open);
    map_deinit(&store->queues);
}

NOT_INLINED static struct open_span *find_queued(struct span_store *store, struct tuple *key)
{
    const struct queue *queue = map_find(&store->queues, key->bytes, key->length);
    if (queue == NULL) {
        return NULL;
    }
    tuple_append(key, value_uint(queue->first));
    key->length -= NUMBER_BYTES;
    return map_find(&store->open, key->bytes, key->length + NUMBER_BYTES);
}

struct open_span *span_store_find(struct span_store *store, struct tuple *key)
{
    return store->options.queues ? find_queued(store, key)
                                 : map_find(&store->open, key->bytes, key->length);
}

static struct open_span *enqueue(struct span_store *store, struct tuple *key)
{
    struct queue *queue = map_find(&store->queues, key->bytes, key->length);
    queue = queue != NULL ? queue : map_insert(&store->queues, key->bytes, key->length);
    if (queue == NULL) {
        return NULL;
    }
    tuple_append(key, value_uint(queue->next));
    key->length -= NUMBER_BYTES;
    struct open_span *span = map_insert(&store->open, key->bytes, key->length + NUMBER_BYTES);
    queue->next += span != NULL;
    if (queue->first == queue->next) {
        map_remove(&store->queues, queue);
    }
    return span;
}

static void dequeue(struct span_store *store, const struct open_span *span)
{
    size_t length = 0;
    const void *key = map_key(&store->open, span, &length);
    struct queue *queue = map_find(&store->queues, key, length - NUMBER_BYTES);
    if (++queue->first == queue->next) {
        map_remove(&store->queues, queue);
    }
}

bool span_store_start(struct span_store *store, struct tuple *key,
                      const struct cell_change *changes, size_t count,
                      const struct open_span *draft)
{
    struct open_span *span = store->options.queues ? NULL : span_store_find(store, key);
    if (span != NULL && span->start_ns > draft->start_ns) {
        return false;
    }
    size_t open = store->open.count;
    if (span != NULL) {
        span_store_end(store, span, SPAN_REPLACED);
    } else if (open > 0 && (open >= store->options.max_open || !mem_state_may_grow())) {
        span_store_end(store, map_oldest(&store->open), SPAN_EVICTED);
    }
    struct cells *cells = cells_create_changed(&store->open.pool, store->options.variable_count,
                                               store->spare_bytes, changes, count);
    span = NULL;
    if (cells != NULL) {
        span = store->options.queues ? enqueue(store, key)
                                     : map_insert(&store->open, key->bytes, key->length);
    }
    if (span == NULL) {
        cells_destroy(&store->open.pool, cells);
        store->outcomes[SPAN_EVICTED]++;
    } else {
        *span = *draft;
        span->cells = cells;
    }
    return true;
}

NOT_INLINED static void replace_cells(struct span_store *store, struct open_span *span,
                                      const struct cell_change *changes, size_t count)
{
    struct value variables[CELLS_MAX_VALUES];
    memcpy(variables, span->cells->values, store->options.variable_count * sizeof *variables);
    for (size_t i = 0; i < count; i++) {
        variables[changes[i].index] = changes[i].value;
    }
    store->spare_bytes = UPDATE_ROOM_BYTES;
    struct cells *cells = cells_create(&store->open.pool, variables, store->options.variable_count,
                                       store->spare_bytes);
    if (cells == NULL) {
        span_store_end(store, span, SPAN_EVICTED);
        return;
    }
    cells_destroy(&store->open.pool, span->cells);
    span->cells = cells;
}

void span_store_update(struct span_store *store, struct open_span *span,
                       const struct cell_change *changes, size_t count)
{
    if (!cells_change(span->cells, changes, count)) {
        replace_cells(store, span, changes, count);
    }
}

void span_store_end(struct span_store *store, struct open_span *span, enum span_outcome outcome)
{
    if (store->options.queues) {
        dequeue(store, span);
    }
    cells_destroy(&store->open.pool, span->cells);
    map_remove(&store->open, span);
    store->outcomes[outcome]++;
}

void span_store_end_all(struct span_store *store, enum span_outcome outcome)
{
    while (store->open.count > 0) {
        span_store_end(store, map_oldest(&store->open), outcome);
    }
}
