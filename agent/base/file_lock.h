/* file_lock.h: a file that only one process at a time can hold. The system lets go of it when the
 * holder ends, however that happens. */
#ifndef BASE_FILE_LOCK_H
#define BASE_FILE_LOCK_H

#include "base/file.h"

/* Makes the file if need be and holds it until file_close. It does not wait. On failure `file` is
 * closed, and `is_taken` tells whether another holder was the cause. */
bool file_lock_open(struct file *file, const char *path, bool *is_taken, struct error *err);

#endif
