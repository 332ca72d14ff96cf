#include "etl/scratch.h"

#include <inttypes.h>
#include <uv.h>

enum { MAX_FOLDER_BYTES = 4096 };

static bool fail(struct error *err, int code)
{
    char folder[MAX_FOLDER_BYTES];
    size_t size = sizeof folder;
    return error_set(err, ERROR_KIND_IO, "unpack into the temporary folder %s: %s",
                     uv_os_tmpdir(folder, &size) == 0 ? folder : "", uv_strerror(code));
}

bool scratch_create(struct file *file, struct error *err)
{
    *file = (struct file){.descriptor = -1};
    char path[MAX_FOLDER_BYTES + 32];
    size_t length = MAX_FOLDER_BYTES;
    uint64_t nonce = 0;
    int result = uv_os_tmpdir(path, &length);
    if (result == 0) {
        result = uv_random(NULL, NULL, &nonce, sizeof nonce, 0, NULL);
    }
    if (result < 0) {
        return fail(err, result);
    }
    (void)snprintf(path + length, sizeof path - length, "/etwmeter-%016" PRIx64, nonce);
    /* Windows shares it with nobody and deletes it with its last handle. Elsewhere it loses its
     * name before it has any content. */
    int flags = UV_FS_O_RDWR | UV_FS_O_CREAT | UV_FS_O_EXCL;
    flags |= UV_FS_O_TEMPORARY;
    flags |= UV_FS_O_EXLOCK;
    uv_fs_t request;
    result = uv_fs_open(NULL, &request, path, flags, 0600, NULL);
    uv_fs_req_cleanup(&request);
    if (result < 0) {
        return fail(err, result);
    }
    file->descriptor = result;
    (void)uv_fs_unlink(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
    return true;
}

bool scratch_append(struct file *file, uint8_t *bytes, size_t count, struct error *err)
{
    for (size_t done = 0; done < count;) {
        uv_fs_t request;
        uv_buf_t part = uv_buf_init((char *)bytes + done, (unsigned)(count - done));
        int result =
            uv_fs_write(NULL, &request, file->descriptor, &part, 1, (int64_t)file->size, NULL);
        uv_fs_req_cleanup(&request);
        if (result <= 0) {
            return fail(err, result == 0 ? UV_EIO : result);
        }
        done += (size_t)result;
        file->size += (size_t)result;
    }
    return true;
}
