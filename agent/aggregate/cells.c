#include "aggregate/cells.h"

#include <string.h>

#include "aggregate/tuple.h"

struct cells *cells_create(struct pool *pool, const struct value *values, size_t count)
{
    size_t bytes = sizeof(struct cells) + count * sizeof(struct value);
    for (size_t i = 0; i < count; i++) {
        bytes += carried_form(values[i]).length;
    }
    struct cells *cells = pool_alloc(pool, bytes);
    if (cells == NULL) {
        return NULL;
    }
    cells->bytes = bytes;
    uint8_t *next = (uint8_t *)&cells->values[count];
    for (size_t i = 0; i < count; i++) {
        struct value *value = &cells->values[i];
        *value = values[i];
        if (value->length > 0) {
            *value = carried_form(*value);
            value->bytes = memcpy(next, value->bytes, value->length);
            next += value->length;
        } else if (value->type == VALUE_STR) {
            value->text = "";
        }
    }
    return cells;
}

void cells_destroy(struct pool *pool, struct cells *cells)
{
    if (cells != NULL) {
        pool_free(pool, cells, cells->bytes);
    }
}
