#include "base/map.h"

#include <stdbool.h>
#include <string.h>

#include "base/compiler.h"
#include "base/mem.h"

/* The value follows the entry, and the key follows the value. */
struct map_entry {
    struct map_entry *chain;
    struct map_entry *older;
    struct map_entry *newer;
    uint32_t hash;
    uint32_t key_length;
};

static struct map_entry *entry_of(void *value)
{
    return (struct map_entry *)value - 1;
}

static void *value_of(struct map_entry *entry)
{
    return entry == NULL ? NULL : entry + 1;
}

static char *key_of(const struct map *map, struct map_entry *entry)
{
    return (char *)(entry + 1) + map->value_size;
}

static size_t entry_size(const struct map *map, size_t key_length)
{
    return sizeof(struct map_entry) + map->value_size + key_length;
}

static struct map_entry **bucket_of(const struct map *map, uint32_t hash)
{
    return &map->buckets[hash & (map->bucket_count - 1)];
}

static void add_to_bucket(struct map *map, struct map_entry *entry)
{
    struct map_entry **bucket = bucket_of(map, entry->hash);
    entry->chain = *bucket;
    *bucket = entry;
}

static void append_to_order(struct map *map, struct map_entry *entry)
{
    entry->older = map->newest;
    entry->newer = NULL;
    *(map->newest == NULL ? &map->oldest : &map->newest->newer) = entry;
    map->newest = entry;
}

static void remove_from_order(struct map *map, const struct map_entry *entry)
{
    *(entry->older == NULL ? &map->oldest : &entry->older->newer) = entry->newer;
    *(entry->newer == NULL ? &map->newest : &entry->newer->older) = entry->older;
}

NOT_INLINED static bool grow(struct map *map)
{
    size_t count = map->bucket_count == 0 ? 16 : map->bucket_count * 2;
    struct map_entry **buckets = mem_calloc(count, sizeof(struct map_entry *));
    if (buckets == NULL) {
        return false;
    }
    mem_free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
    for (struct map_entry *entry = map->oldest; entry != NULL; entry = entry->newer) {
        add_to_bucket(map, entry);
    }
    return true;
}

void map_init(struct map *map, size_t value_size)
{
    *map = (struct map){.value_size = value_size, .key = hash_random_key()};
}

void map_deinit(struct map *map)
{
    for (struct map_entry *entry = map->oldest; entry != NULL;) {
        struct map_entry *newer = entry->newer;
        pool_free(&map->pool, entry, entry_size(map, entry->key_length));
        entry = newer;
    }
    pool_deinit(&map->pool);
    mem_free(map->buckets);
    *map = (struct map){0};
}

/* Most keys are a number or a GUID. Where the compiler knows the length to be within a range, they
 * are hashed without a loop, and compared without a call. */
static inline bool is_within(size_t length, size_t end_bytes)
{
    return length >= end_bytes && length <= 2 * end_bytes;
}

static inline bool are_same(const char *a, const char *b, size_t length, size_t end_bytes)
{
    size_t last = length - end_bytes;
    return end_bytes == 0
               ? memcmp(a, b, length) == 0
               : memcmp(a, b, end_bytes) == 0 && memcmp(a + last, b + last, end_bytes) == 0;
}

ALWAYS_INLINED static inline void *find(const struct map *map, const void *key, size_t length,
                                        size_t end_bytes)
{
    uint32_t hash = (uint32_t)hash_quickly(&map->key, key, length);
    for (struct map_entry *entry = *bucket_of(map, hash); entry != NULL; entry = entry->chain) {
        if (entry->hash == hash && entry->key_length == length &&
            are_same(key_of(map, entry), key, length, end_bytes)) {
            return entry + 1;
        }
    }
    return NULL;
}

NOT_INLINED static void *find_any(const struct map *map, const void *key, size_t length)
{
    return find(map, key, length, 0);
}

void *map_find(const struct map *map, const void *key, size_t length)
{
    if (map->count == 0) {
        return NULL;
    }
    if (is_within(length, 8)) {
        return find(map, key, length, 8);
    }
    return is_within(length, 16) ? find(map, key, length, 16) : find_any(map, key, length);
}

void *map_insert(struct map *map, const void *key, size_t length)
{
    if (length > UINT32_MAX || (map->count >= map->bucket_count && !grow(map))) {
        return NULL;
    }
    struct map_entry *entry = pool_alloc(&map->pool, entry_size(map, length));
    if (entry == NULL) {
        return NULL;
    }
    entry->hash = (uint32_t)hash_quickly(&map->key, key, length);
    entry->key_length = (uint32_t)length;
    memcpy(key_of(map, entry), key, length);
    add_to_bucket(map, entry);
    append_to_order(map, entry);
    map->count++;
    return memset(entry + 1, 0, map->value_size);
}

void map_remove(struct map *map, void *value)
{
    struct map_entry *entry = entry_of(value);
    struct map_entry **link = bucket_of(map, entry->hash);
    while (*link != entry) {
        link = &(*link)->chain;
    }
    *link = entry->chain;
    remove_from_order(map, entry);
    map->count--;
    pool_free(&map->pool, entry, entry_size(map, entry->key_length));
}

void map_touch(struct map *map, void *value)
{
    struct map_entry *entry = entry_of(value);
    if (entry != map->newest) {
        remove_from_order(map, entry);
        append_to_order(map, entry);
    }
}

void *map_oldest(const struct map *map)
{
    return value_of(map->oldest);
}

void *map_newer(const void *value)
{
    return value_of(((const struct map_entry *)value - 1)->newer);
}

const void *map_key(const struct map *map, const void *value, size_t *length)
{
    *length = ((const struct map_entry *)value - 1)->key_length;
    return (const char *)value + map->value_size;
}
