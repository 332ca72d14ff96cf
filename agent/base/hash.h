/* hash.h: keyed hashes, whose collisions cannot be chosen without the key. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/cursor.h"

struct hash_key {
    uint64_t k0;
    uint64_t k1;
};

/* Drawn once per process. */
struct hash_key hash_random_key(void);

/* SipHash-1-3, for a result that is stored or shown. */
uint64_t hash_bytes(const struct hash_key *key, const void *bytes, size_t length);

static inline uint64_t hash_fold(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Several times as fast, for a table's places. The key must be random, and no result may be shown:
 * each factor of each product is masked by it, and that is all its strength. */
ALWAYS_INLINED static inline uint64_t hash_quickly(const struct hash_key *key, const void *bytes,
                                                   size_t length)
{
    const uint8_t *data = bytes;
    uint64_t state = key->k1;
    uint64_t first = 0;
    uint64_t last = 0;
    if (length >= 8) {
        size_t tail = length >= 16 ? length - 16 : 0;
        for (size_t at = 0; at < tail; at += 16) {
            state = hash_fold(load_u64le(data + at) ^ key->k0, load_u64le(data + at + 8) ^ state);
        }
        first = load_u64le(data + tail);
        last = load_u64le(data + length - 8);
    } else {
        for (size_t at = 0; at < length; at++) {
            first = first << 8 | data[at];
        }
    }
    return hash_fold(hash_fold(first ^ key->k0, last ^ state) ^ length, key->k1);
}

#endif
