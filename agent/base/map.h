/* map.h: a hash table from byte strings to values of one size, safe for untrusted keys. Entries
 * are kept in order of insertion or last touch, never of hash. A value does not move while it is
 * in the map, and its address stands for its entry. One thread per map. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stddef.h>

#include "base/hash.h"
#include "base/pool.h"

struct map {
    size_t count;
    struct pool pool; /* The owner may keep its values' own blocks here too. */

    size_t value_size;
    struct hash_key key;
    struct map_entry **buckets;
    size_t bucket_count;
    struct map_entry *oldest;
    struct map_entry *newest;
};

void map_init(struct map *map, size_t value_size);

/* Accepts a zeroed map. */
void map_deinit(struct map *map);

void *map_find(const struct map *map, const void *key, size_t length);

/* Adds a key that is not in the map yet. Returns its zeroed value, aligned to 8 bytes, or NULL
 * when memory runs out. */
void *map_insert(struct map *map, const void *key, size_t length);

void map_remove(struct map *map, void *value);

/* Makes an entry the newest. */
void map_touch(struct map *map, void *value);

/* Iteration; each returns NULL at the end. */
void *map_oldest(const struct map *map);
void *map_newer(const void *value);

const void *map_key(const struct map *map, const void *value, size_t *length);

#endif
