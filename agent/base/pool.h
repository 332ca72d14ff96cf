/* pool.h: keeps freed blocks for reuse, so that state which comes and goes with events allocates
 * nothing once it is steady. A zeroed pool is ready for use. One thread per pool. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include <stddef.h>

enum { POOL_STEP_BYTES = 32, POOL_CLASS_COUNT = 32 };

struct pool {
    struct pool_block *spare[POOL_CLASS_COUNT];
    size_t spare_bytes;
};

/* The block is not zeroed. */
void *pool_alloc(struct pool *pool, size_t size);

/* `size` is the one that the block was allocated with. */
void pool_free(struct pool *pool, void *block, size_t size);

/* Releases the spare blocks. Those in use are the caller's to free first. */
void pool_deinit(struct pool *pool);

#endif
