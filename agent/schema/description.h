/* description.h: all that a catalog knows of one provider, gathered and in order. */
#ifndef SCHEMA_DESCRIPTION_H
#define SCHEMA_DESCRIPTION_H

#include "base/buffer.h"
#include "base/map.h"
#include "schema/catalog.h"

enum { DESCRIPTION_TERM_KINDS = SCHEMA_TERM_CHANNEL + 1 };

struct description_terms {
    const struct schema_term *entries; /* In order of value. */
    size_t count;
};

/* It borrows from the catalog. */
struct description {
    struct guid guid;
    const char *name;                    /* NULL if it is not known. */
    const struct schema *const *schemas; /* By kind, id, version and name. */
    size_t schema_count;
    struct description_terms terms[DESCRIPTION_TERM_KINDS];
    const struct schema_map *const *maps; /* Those that differ, in order of first use. */
    size_t map_count;

    struct buffer schema_storage;
    struct buffer term_storage[DESCRIPTION_TERM_KINDS];
    struct buffer map_storage;
    struct map map_numbers; /* const struct schema_map * -> size_t */
};

/* False when memory runs out. Call description_deinit also after a failure. */
bool description_init(struct description *description, const struct catalog *catalog,
                      const struct guid *provider);
void description_deinit(struct description *description);

/* From 1: the place in `maps` of the map of a field of one of its schemas. 0 if the field has no
 * map, or an empty one. */
size_t description_map_number(const struct description *description,
                              const struct schema_field *field);

#endif
