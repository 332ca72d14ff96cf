#include "base/hash.h"

#include <uv.h>

#include "base/cursor.h"

static struct hash_key process_key;

static void draw_process_key(void)
{
    if (uv_random(NULL, NULL, &process_key, sizeof process_key, 0, NULL) != 0) {
        process_key = (struct hash_key){uv_hrtime(), (uintptr_t)&process_key};
    }
}

struct hash_key hash_random_key(void)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, draw_process_key);
    return process_key;
}

static inline uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void stir(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

static inline void absorb(uint64_t v[4], uint64_t word)
{
    v[3] ^= word;
    stir(v);
    v[0] ^= word;
}

uint64_t hash_bytes(const struct hash_key *key, const void *bytes, size_t length)
{
    uint64_t v[4] = {key->k0 ^ 0x736f6d6570736575, key->k1 ^ 0x646f72616e646f6d,
                     key->k0 ^ 0x6c7967656e657261, key->k1 ^ 0x7465646279746573};
    const uint8_t *data = bytes;
    size_t whole = length & ~(size_t)7;
    for (size_t at = 0; at < whole; at += 8) {
        absorb(v, load_u64le(data + at));
    }
    uint64_t last = (uint64_t)length << 56;
    for (size_t at = whole; at < length; at++) {
        last |= (uint64_t)data[at] << (8 * (at - whole));
    }
    absorb(v, last);
    v[2] ^= 0xFF;
    stir(v);
    stir(v);
    stir(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
