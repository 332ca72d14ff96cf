#include "etw/ring.h"

#include <stdalign.h>

#include "base/mem.h"

static struct ring_entry *entry_at(const struct ring *ring, uint64_t position)
{
    return (struct ring_entry *)(void *)(ring->bytes + (position & (ring->capacity - 1)));
}

bool ring_init(struct ring *ring, size_t capacity, struct error *err)
{
    /* The filler before a wrap may start too near the end for a whole header. */
    *ring = (struct ring){.bytes = mem_alloc_source(capacity + sizeof(struct ring_entry)),
                          .capacity = capacity};
    return ring->bytes != NULL || error_no_memory(err);
}

void ring_deinit(struct ring *ring)
{
    mem_free(ring->bytes);
}

/* The reader's position is read only when the last reading will not do. */
static bool is_filled_beyond(struct ring *ring, uint64_t position, size_t bytes)
{
    if (position - ring->known_freed > bytes) {
        ring->known_freed = atomic_load_explicit(&ring->freed, memory_order_acquire);
    }
    return position - ring->known_freed > bytes;
}

struct ring_entry *ring_reserve(struct ring *ring, size_t data_bytes)
{
    const size_t unit = alignof(struct ring_entry);
    size_t size = (sizeof(struct ring_entry) + data_bytes + unit - 1) / unit * unit;
    uint64_t position = atomic_load_explicit(&ring->written, memory_order_relaxed);
    size_t until_wrap = ring->capacity - (position & (ring->capacity - 1));
    size_t filler = size > until_wrap ? until_wrap : 0;
    if (is_filled_beyond(ring, position + filler + size, ring->capacity)) {
        return NULL;
    }
    if (filler > 0) {
        entry_at(ring, position)->size = (uint32_t)filler;
        entry_at(ring, position)->is_finished = true;
    }
    struct ring_entry *entry = entry_at(ring, position + filler);
    entry->size = (uint32_t)size;
    entry->is_finished = false;
    ring->reserved = position + filler + size;
    return entry;
}

bool ring_publish(struct ring *ring)
{
    atomic_store_explicit(&ring->written, ring->reserved, memory_order_release);
    return is_filled_beyond(ring, ring->reserved, ring->capacity / 16 * 13);
}

static void free_finished(struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->freed, memory_order_relaxed);
    while (position < ring->seen && entry_at(ring, position)->is_finished) {
        position += entry_at(ring, position)->size;
    }
    atomic_store_explicit(&ring->freed, position, memory_order_release);
}

struct ring_entry *ring_see(struct ring *ring)
{
    if (ring->seen == ring->known_written) {
        ring->known_written = atomic_load_explicit(&ring->written, memory_order_acquire);
        if (ring->seen == ring->known_written) {
            return NULL;
        }
    }
    if (entry_at(ring, ring->seen)->is_finished) {
        /* A filler, which is published together with the entry after it. */
        ring->seen += entry_at(ring, ring->seen)->size;
        free_finished(ring);
    }
    struct ring_entry *entry = entry_at(ring, ring->seen);
    ring->seen += entry->size;
    return entry;
}

const struct ring_entry *ring_first(const struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->freed, memory_order_relaxed);
    return position < ring->seen ? entry_at(ring, position) : NULL;
}

void ring_finish(struct ring *ring, struct ring_entry *entry)
{
    entry->is_finished = true;
    free_finished(ring);
}

bool ring_is_crowded(const struct ring *ring)
{
    uint64_t position = atomic_load_explicit(&ring->freed, memory_order_relaxed);
    return ring->seen - position >= ring->capacity / 4 * 3;
}
