#include "schema/map_store.h"

#include "base/mem.h"
#include "schema/event_info.h"
#include "schema/term_map.h"

enum {
    MAP_BITS = 0x2 | 0x10,
    MAP_PATTERN = 0x4,
    MAP_MOF_BITS = 0x10, /* Its values are positions of bits. */
    MAP_MOF_FLAGS = 0x20,
    MAP_BY_INDEX = 0x40,
    ENTRY_BYTES = 8,
};

void map_store_init(struct map_store *store)
{
    store->arena = (struct arena){0};
    map_init(&store->maps, sizeof(struct schema_map));
}

void map_store_deinit(struct map_store *store)
{
    map_deinit(&store->maps);
    arena_deinit(&store->arena);
}

struct schema_map *map_store_get(struct map_store *store, const struct guid *provider,
                                 struct cursor info, uint32_t offset)
{
    char key[sizeof *provider + SCHEMA_MAX_NAME_BYTES];
    memcpy(key, provider, sizeof *provider);
    size_t length = sizeof *provider +
                    event_info_text(info, offset, key + sizeof *provider, SCHEMA_MAX_NAME_BYTES);
    struct schema_map *map = map_find(&store->maps, key, length);
    if (map == NULL && store->maps.count < MAP_STORE_MAX_COUNT) {
        map = map_insert(&store->maps, key, length);
    }
    return map;
}

static bool read_entries(struct arena *arena, struct cursor info, struct cursor pairs,
                         uint32_t flags, struct schema_map *map)
{
    size_t count = pairs.left / ENTRY_BYTES;
    struct schema_term *entries = arena_array(arena, count, sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        char name[SCHEMA_MAX_NAME_BYTES];
        size_t length = event_info_text(info, cursor_u32le(&pairs), name, sizeof name);
        uint64_t value = cursor_u32le(&pairs);
        value = (flags & MAP_BY_INDEX) != 0 ? i : value;
        entries[i].value = (flags & MAP_MOF_BITS) != 0 ? UINT64_C(1) << (value % 64) : value;
        entries[i].name = arena_copy(arena, name, length);
        if (entries[i].name == NULL) {
            return false;
        }
    }
    term_map_sort(entries, count);
    *map = (struct schema_map){entries, count, (flags & (MAP_BITS | MAP_MOF_FLAGS)) != 0};
    return true;
}

bool map_store_add(struct map_store *store, struct cursor record)
{
    const uint8_t *guid = cursor_take(&record, sizeof(struct guid));
    struct cursor info = record;
    uint32_t name = cursor_u32le(&record);
    uint32_t flags = cursor_u32le(&record);
    size_t count = cursor_u32le(&record);
    bool has_text_keys = cursor_u32le(&record) != 0;
    if (record.overrun || count > record.left / ENTRY_BYTES) {
        return false;
    }
    if (has_text_keys || (flags & MAP_PATTERN) != 0) {
        return true; /* It gives no names to numbers. */
    }
    struct guid provider;
    memcpy(&provider, guid, sizeof provider);
    struct schema_map *map = map_store_get(store, &provider, info, name);
    return map != NULL &&
           (map->entries != NULL ||
            (store->arena.bytes < mem_scale(MAP_STORE_MAX_BYTES) &&
             read_entries(&store->arena, info, cursor_over(record.next, count * ENTRY_BYTES), flags,
                          map)));
}
