#include "base/file_lock.h"

#include <uv.h>

bool file_lock_open(struct file *file, const char *path, bool *is_taken, struct error *err)
{
    /* EXLOCK opens the file with no sharing. */
    const int flags = UV_FS_O_RDWR | UV_FS_O_CREAT | UV_FS_O_EXLOCK;
    uv_fs_t request;
    int result = uv_fs_open(NULL, &request, path, flags, 0600, NULL);
    uv_fs_req_cleanup(&request);
    *file = (struct file){.descriptor = result < 0 ? -1 : result};
    *is_taken = result == UV_EBUSY;
    return result >= 0 || error_set(err, ERROR_KIND_IO, "%s", uv_strerror(result));
}
