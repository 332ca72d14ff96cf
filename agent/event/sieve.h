/* sieve.h: a quick test, on an event's provider and id alone, of whether anything may want it. It
 * passes all that was added and a little more. A zeroed sieve passes nothing. */
#ifndef EVENT_SIEVE_H
#define EVENT_SIEVE_H

#include "base/cursor.h"
#include "base/guid.h"

enum { SIEVE_ROWS = 256, SIEVE_COLUMNS = 256 };

struct sieve {
    uint64_t bits[SIEVE_ROWS][SIEVE_COLUMNS / 64];
};

static inline size_t sieve_row(const struct guid *provider)
{
    return (load_u32le(provider->bytes) * UINT32_C(0x9E3779B1)) >> 24;
}

/* A NULL provider stands for all. */
static inline void sieve_add(struct sieve *sieve, const struct guid *provider, uint16_t id)
{
    size_t first = provider == NULL ? 0 : sieve_row(provider);
    for (size_t row = first; row < (provider == NULL ? SIEVE_ROWS : first + 1); row++) {
        sieve->bits[row][id % SIEVE_COLUMNS / 64] |= UINT64_C(1) << id % 64;
    }
}

static inline bool sieve_passes(const struct sieve *sieve, const struct guid *provider, uint16_t id)
{
    return (sieve->bits[sieve_row(provider)][id % SIEVE_COLUMNS / 64] >> id % 64 & 1) != 0;
}

#endif
