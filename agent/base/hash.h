/* hash.h: SipHash-1-3, a keyed hash whose collisions cannot be chosen without the key. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

struct hash_key {
    uint64_t k0;
    uint64_t k1;
};

/* Drawn once per process. */
struct hash_key hash_random_key(void);

uint64_t hash_bytes(const struct hash_key *key, const void *bytes, size_t length);

#endif
