#include "etl/storage.h"

#include <string.h>

#include "base/mem.h"

enum { MIN_BLOCK_BYTES = 1024 };

void *etl_storage_alloc(struct etl_storage *storage, size_t size, struct error *err)
{
    uint64_t mib =
        ETL_STORAGE_BASE_MIB + storage->file_bytes / ((1 << 20) / ETL_STORAGE_FILE_FACTOR);
    mib = mib < ETL_STORAGE_MAX_MIB ? mib : ETL_STORAGE_MAX_MIB;
    if (size > (mib << 20) - storage->used) {
        error_set(err, ERROR_KIND_MEMORY,
                  "one buffer for each CPU of each file takes more than the limit of %d MiB",
                  (int)mib);
        return NULL;
    }
    void *bytes = mem_alloc_source(size);
    if (bytes == NULL) {
        error_no_memory(err);
        return NULL;
    }
    storage->used += size;
    return memset(bytes, 0, size);
}

void etl_storage_free(struct etl_storage *storage, void *bytes, size_t size)
{
    if (bytes != NULL) {
        storage->used -= size;
        mem_free(bytes);
    }
}

bool etl_storage_reserve(struct etl_storage *storage, struct etl_block *block, size_t size,
                         struct error *err)
{
    if (block->bytes != NULL && size <= block->capacity) {
        return true;
    }
    etl_storage_release(storage, block);
    /* Doubling lets a block settle after a few buffers. */
    size_t capacity = MIN_BLOCK_BYTES;
    while (capacity < size) {
        capacity *= 2;
    }
    block->bytes = etl_storage_alloc(storage, capacity, err);
    block->capacity = block->bytes != NULL ? capacity : 0;
    return block->bytes != NULL;
}

void etl_storage_release(struct etl_storage *storage, struct etl_block *block)
{
    etl_storage_free(storage, block->bytes, block->capacity);
    *block = (struct etl_block){0};
}
