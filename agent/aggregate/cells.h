/* cells.h: the stored values of a table row or an open span, in one block with their text. */
#ifndef AGGREGATE_CELLS_H
#define AGGREGATE_CELLS_H

#include "base/pool.h"
#include "base/value.h"

enum { CELLS_MAX_VALUES = 32 };

struct cells {
    size_t bytes;
    struct value values[];
};

/* Returns NULL when memory runs out. */
struct cells *cells_create(struct pool *pool, const struct value *values, size_t count);

/* Accepts NULL. */
void cells_destroy(struct pool *pool, struct cells *cells);

#endif
