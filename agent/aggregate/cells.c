#include "aggregate/cells.h"

#include <string.h>

#include "aggregate/tuple.h"

/* Copies what a value points to into the spare room. */
static inline void put(struct cells *cells, size_t index, struct value value)
{
    struct value *cell = &cells->values[index];
    if (value.length == 0) {
        *cell = value.type == VALUE_STR ? value_str("", 0) : value;
        return;
    }
    value = carried_form(value);
    uint8_t *room = (uint8_t *)cells + cells->used;
    cells->used += value.length;
    cell->head = value.head;
    cell->bytes = room;
    memcpy(room, value.bytes, value.length);
}

struct cells *cells_create(struct pool *pool, const struct value *values, size_t count,
                           size_t spare_bytes)
{
    size_t used = sizeof(struct cells) + count * sizeof(struct value);
    size_t bytes = used + spare_bytes;
    for (size_t i = 0; i < count; i++) {
        bytes += carried_form(values[i]).length;
    }
    struct cells *cells = pool_alloc(pool, bytes);
    if (cells == NULL) {
        return NULL;
    }
    cells->bytes = (uint32_t)bytes;
    cells->used = (uint32_t)used;
    for (size_t i = 0; i < count; i++) {
        put(cells, i, values[i]);
    }
    return cells;
}

bool cells_change(struct cells *cells, const struct cell_change *changes, size_t count)
{
    size_t used = cells->used;
    for (size_t i = 0; i < count; i++) {
        used += changes[i].value.length;
    }
    if (used > cells->bytes) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        put(cells, changes[i].index, changes[i].value);
    }
    return true;
}

void cells_destroy(struct pool *pool, struct cells *cells)
{
    if (cells != NULL) {
        pool_free(pool, cells, cells->bytes);
    }
}
