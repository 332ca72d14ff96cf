/* scratch.h: a temporary file that no other process can open, and that is gone when it is closed
 * or the process ends in any way. */
#ifndef ETL_SCRATCH_H
#define ETL_SCRATCH_H

#include "base/file.h"

/* It goes in the system's folder for temporary files. file_read_at and file_close work on it. */
bool scratch_create(struct file *file, struct error *err);

/* Adds at most 1 GiB to the end, and to `size`. */
bool scratch_append(struct file *file, uint8_t *bytes, size_t count, struct error *err);

#endif
