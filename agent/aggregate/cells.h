/* cells.h: the stored values of a table row or an open span, in one block with their text. */
#ifndef AGGREGATE_CELLS_H
#define AGGREGATE_CELLS_H

#include "base/pool.h"
#include "base/value.h"

enum { CELLS_MAX_VALUES = 32 };

struct cells {
    uint32_t bytes; /* Of the block, */
    uint32_t used;  /* and those before its spare room. */
    struct value values[];
};

struct cell_change {
    struct value value;
    size_t index;
};

/* Leaves `spare_bytes` for the text of later changes. Returns NULL when memory runs out. */
struct cells *cells_create(struct pool *pool, const struct value *values, size_t count,
                           size_t spare_bytes);

/* The same for cells that are null but for the changes. */
struct cells *cells_create_changed(struct pool *pool, size_t value_count, size_t spare_bytes,
                                   const struct cell_change *changes, size_t count);

/* The new values may point into the cells. False, with nothing changed, if they find no room. */
bool cells_change(struct cells *cells, const struct cell_change *changes, size_t count);

/* Accepts NULL. */
void cells_destroy(struct pool *pool, struct cells *cells);

#endif
