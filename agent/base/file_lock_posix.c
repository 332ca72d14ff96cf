#include "base/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <uv.h>

bool file_lock_open(struct file *file, const char *path, bool *is_taken, struct error *err)
{
    *file = (struct file){.descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    bool ok = file->descriptor >= 0 && flock(file->descriptor, LOCK_EX | LOCK_NB) == 0;
    int code = ok ? 0 : uv_translate_sys_error(errno);
    *is_taken = code == UV_EAGAIN;
    if (!ok) {
        file_close(file);
    }
    return ok || error_set(err, ERROR_KIND_IO, "%s", uv_strerror(code));
}
