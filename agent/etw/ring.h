/* ring.h: a bounded queue of whole events from one writing thread to one reading thread, without
 * locks. The reader sees entries in the order of writing, and may finish with them in any. */
#ifndef ETW_RING_H
#define ETW_RING_H

#include <stdatomic.h>

#include "base/error.h"
#include "event/event.h"

struct ring_entry {
    uint32_t size; /* With `data`. */
    bool is_finished;

    /* The reader's. */
    struct ring_entry *successor;
    int64_t seen_ns;

    /* The writer's. The event points to the members after it. */
    int64_t time_ns;
    struct event event;
    struct guid provider;
    struct guid activity;
    uint8_t data[];
};

enum { RING_CACHE_LINE_BYTES = 64 };

/* Positions count bytes since the start, and never wrap. */
struct ring {
    uint8_t *bytes;
    size_t capacity;

    char writer_line[RING_CACHE_LINE_BYTES];
    _Atomic uint64_t written;
    uint64_t reserved;
    uint64_t known_freed;

    char reader_line[RING_CACHE_LINE_BYTES];
    _Atomic uint64_t freed;
    uint64_t seen;
    uint64_t known_written;
    char end_line[RING_CACHE_LINE_BYTES];
};

/* `capacity` is a power of two. */
bool ring_init(struct ring *ring, size_t capacity, struct error *err);

/* Accepts a zeroed ring. */
void ring_deinit(struct ring *ring);

/* For the writer. Returns an entry to fill and then publish, or NULL if there is no room. */
struct ring_entry *ring_reserve(struct ring *ring, size_t data_bytes);

/* Returns whether the ring is so far past ring_is_crowded that the reader should be woken. */
bool ring_publish(struct ring *ring);

/* For the reader. The next entry that it has not seen yet, or NULL. */
struct ring_entry *ring_see(struct ring *ring);

/* The first of those seen and not finished, or NULL. */
const struct ring_entry *ring_first(const struct ring *ring);

/* An entry's room is used again once all before it are finished too. */
void ring_finish(struct ring *ring, struct ring_entry *entry);

/* Whether it is three quarters full of entries that have been seen. */
bool ring_is_crowded(const struct ring *ring);

#endif
