/* mem.h: the one allocator, which accounts for every byte and enforces the memory limit.
 * Any thread may call it, and any allocation may return NULL. */
#ifndef BASE_MEM_H
#define BASE_MEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *mem_alloc(size_t size);
void *mem_zalloc(size_t size);
void *mem_calloc(size_t count, size_t size);
char *mem_strdup(const char *text);

/* On failure the old block stays valid. */
void *mem_realloc(void *block, size_t size);

/* Accounted, but outside the limit: for an event source's buffers, whose size follows the CPU
 * count and has a bound of its own. */
void *mem_alloc_source(size_t size);

/* Accepts NULL. */
void mem_free(void *block);

/* There is no limit until one is set. */
void mem_set_limit(size_t bytes);

/* Whether long-lived state (series, rows, open spans) may still grow. It stops at half of the
 * limit, which keeps room for the snapshots and pages that export it. */
bool mem_state_may_grow(void);

/* For a cache or queue that the input can fill, and that is bounded at `bytes` under a limit of
 * 128 MiB or more: its bound under the present limit, which shrinks in proportion, to an eighth. */
size_t mem_scale(size_t bytes);

size_t mem_limit(void);
size_t mem_used(void);
uint64_t mem_allocation_count(void);
uint64_t mem_refusal_count(void);

/* For fault injection: the nth allocation from now fails, and with `persist` all later ones too.
 * 0 turns it off. */
void mem_fail_at(uint64_t nth, bool persist);

#endif
