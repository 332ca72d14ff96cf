/* map_store.h: the value and bit maps that merging writes into a trace, by provider and name. A
 * map may come before or after the schemas that use it; the first of a name stays. */
#ifndef SCHEMA_MAP_STORE_H
#define SCHEMA_MAP_STORE_H

#include "base/arena.h"
#include "base/map.h"
#include "schema/schema.h"

/* A store that has reached either takes no more. */
enum { MAP_STORE_MAX_COUNT = 4096, MAP_STORE_MAX_BYTES = 4 * 1024 * 1024 };

struct map_store {
    struct map maps; /* The GUID, then the name -> struct schema_map */
    struct arena arena;
};

void map_store_init(struct map_store *store);
void map_store_deinit(struct map_store *store);

/* The map whose UTF-16 name is at `offset` of `info`. It is empty until its record comes, and
 * NULL if there is no room. */
struct schema_map *map_store_get(struct map_store *store, const struct guid *provider,
                                 struct cursor info, uint32_t offset);

/* Takes a provider's GUID and an EVENT_MAP_INFO. False if it is malformed or finds no room. */
bool map_store_add(struct map_store *store, struct cursor record);

#endif
