/* term_map.h: value maps and bit maps, which give names to a field's numbers. */
#ifndef SCHEMA_TERM_MAP_H
#define SCHEMA_TERM_MAP_H

#include "schema/schema.h"

/* Each entry of a bit map is tried on each value, so only so many of them are. */
enum { TERM_MAP_MAX_MASKS = 256 };

/* By value, then by name. */
void term_map_sort(struct schema_term *terms, size_t count);

/* The name of `number`, or null if the map has none. The names of bits are joined in `room`, which
 * has at least 32 bytes; bits without a name, or whose names find no room, follow in hex. */
struct value term_map_text(const struct schema_map *map, uint64_t number, char *room, size_t size);

#endif
