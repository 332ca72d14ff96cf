/* storage.h: the memory that reading needs, under one bound for all files of a source. */
#ifndef ETL_STORAGE_H
#define ETL_STORAGE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The bound grows with the files, so that a small one cannot ask for much. */
enum { ETL_STORAGE_BASE_MIB = 128, ETL_STORAGE_FILE_FACTOR = 64, ETL_STORAGE_MAX_MIB = 1024 };

/* A zeroed block is empty. */
struct etl_block {
    uint8_t *bytes;
    size_t capacity;
};

/* Zeroed, it is ready for use. */
struct etl_storage {
    uint64_t file_bytes; /* The owner adds the size of each file. */
    size_t used;
    struct etl_block compressed; /* Holds any lane's buffer while that is expanded. */
};

/* The result is zeroed. It goes back to etl_storage_free with the same size. */
void *etl_storage_alloc(struct etl_storage *storage, size_t size, struct error *err);
void etl_storage_free(struct etl_storage *storage, void *bytes, size_t size);

/* Makes `block` hold at least `size` bytes. Its content is lost if it has to grow. */
bool etl_storage_reserve(struct etl_storage *storage, struct etl_block *block, size_t size,
                         struct error *err);
void etl_storage_release(struct etl_storage *storage, struct etl_block *block);

#endif
