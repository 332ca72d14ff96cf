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

static inline struct cells *allocate(struct pool *pool, size_t count, size_t room_bytes)
{
    size_t used = sizeof(struct cells) + count * sizeof(struct value);
    struct cells *cells = pool_alloc(pool, used + room_bytes);
    if (cells != NULL) {
        cells->bytes = (uint32_t)(used + room_bytes);
        cells->used = (uint32_t)used;
    }
    return cells;
}

struct cells *cells_create(struct pool *pool, const struct value *values, size_t count,
                           size_t spare_bytes)
{
    for (size_t i = 0; i < count; i++) {
        spare_bytes += carried_form(values[i]).length;
    }
    struct cells *cells = allocate(pool, count, spare_bytes);
    for (size_t i = 0; cells != NULL && i < count; i++) {
        put(cells, i, values[i]);
    }
    return cells;
}

struct cells *cells_create_changed(struct pool *pool, size_t value_count, size_t spare_bytes,
                                   const struct cell_change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        spare_bytes += carried_form(changes[i].value).length;
    }
    struct cells *cells = allocate(pool, value_count, spare_bytes);
    if (cells == NULL) {
        return NULL;
    }
    memset(cells->values, 0, value_count * sizeof *cells->values);
    for (size_t i = 0; i < count; i++) {
        put(cells, changes[i].index, changes[i].value);
    }
    return cells;
}

bool cells_change(struct cells *cells, const struct cell_change *changes, size_t count)
{
    const struct cell_change *end = changes + count;
    size_t used = cells->used;
    for (const struct cell_change *change = changes; change < end; change++) {
        used += change->value.length;
    }
    if (used > cells->bytes) {
        return false;
    }
    for (const struct cell_change *change = changes; change < end; change++) {
        put(cells, change->index, change->value);
    }
    return true;
}

void cells_destroy(struct pool *pool, struct cells *cells)
{
    if (cells != NULL) {
        pool_free(pool, cells, cells->bytes);
    }
}
