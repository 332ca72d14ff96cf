#include "base/pool.h"

#include "base/mem.h"

enum { MAX_SPARE_BYTES = 256 * 1024 };

struct pool_block {
    struct pool_block *next;
};

static size_t class_bytes(size_t index)
{
    return (index + 1) * POOL_STEP_BYTES;
}

void *pool_alloc(struct pool *pool, size_t size)
{
    size_t index = size / POOL_STEP_BYTES;
    if (index >= POOL_CLASS_COUNT) {
        return mem_alloc(size);
    }
    struct pool_block *block = pool->spare[index];
    if (block == NULL) {
        return mem_alloc(class_bytes(index));
    }
    pool->spare[index] = block->next;
    pool->spare_bytes -= class_bytes(index);
    return block;
}

void pool_free(struct pool *pool, void *block, size_t size)
{
    size_t index = size / POOL_STEP_BYTES;
    if (index >= POOL_CLASS_COUNT || pool->spare_bytes >= MAX_SPARE_BYTES ||
        !mem_state_may_grow()) {
        mem_free(block);
        return;
    }
    struct pool_block *spare = block;
    spare->next = pool->spare[index];
    pool->spare[index] = spare;
    pool->spare_bytes += class_bytes(index);
}

void pool_deinit(struct pool *pool)
{
    for (size_t i = 0; i < POOL_CLASS_COUNT; i++) {
        while (pool->spare[i] != NULL) {
            struct pool_block *block = pool->spare[i];
            pool->spare[i] = block->next;
            mem_free(block);
        }
    }
    pool->spare_bytes = 0;
}
