#include "cli/output.h"

#include <errno.h>
#include <string.h>
#include <uv.h>

#include "base/file.h"

static bool is_standard(const char *path)
{
    return path == NULL || strcmp(path, "-") == 0;
}

bool output_is_terminal(const char *path)
{
    return is_standard(path) && uv_guess_handle(1) == UV_TTY;
}

static bool write_standard(const struct buffer *text, bool *is_abandoned, struct error *err)
{
    if (text->length == 0 ||
        (fwrite(text->data, 1, text->length, stdout) == text->length && fflush(stdout) == 0)) {
        return true;
    }
    /* The Windows C library reports a closed pipe as EINVAL. */
    *is_abandoned = errno == EPIPE || errno == EINVAL;
    return *is_abandoned ||
           error_set(err, ERROR_KIND_IO, "write to standard output: %s", strerror(errno));
}

bool output_write(const char *path, struct buffer *text, struct error *err)
{
    bool ok = !text->failed || error_no_memory(err);
    if (ok && is_standard(path)) {
        ok = write_standard(text, &(bool){false}, err);
    } else if (ok) {
        ok = file_write_all(path, text->data, text->length, err) ||
             error_wrap(err, "write %s", path);
    }
    buffer_deinit(text);
    return ok;
}

bool output_open(struct output *output, const char *path, struct error *err)
{
    *output = (struct output){0};
    if (is_standard(path)) {
        return true;
    }
    uv_fs_t request;
    int result = uv_fs_open(NULL, &request, path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC,
                            0666, NULL);
    uv_fs_req_cleanup(&request);
    if (result < 0) {
        return error_set(err, ERROR_KIND_IO, "write %s: %s", path, uv_strerror(result));
    }
    *output = (struct output){.path = path, .descriptor = result};
    return true;
}

static bool write_file(struct output *output, const struct buffer *text, struct error *err)
{
    for (size_t done = 0; done < text->length && !output->is_abandoned;) {
        uv_fs_t request;
        uv_buf_t part = uv_buf_init(text->data + done, (unsigned)(text->length - done));
        int result = uv_fs_write(NULL, &request, output->descriptor, &part, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        output->is_abandoned = result == UV_EPIPE;
        if (result <= 0 && !output->is_abandoned) {
            return error_set(err, ERROR_KIND_IO, "write %s: %s", output->path,
                             uv_strerror(result == 0 ? UV_EIO : result));
        }
        done += result > 0 ? (size_t)result : 0;
    }
    return true;
}

bool output_flush(struct output *output, struct buffer *text, struct error *err)
{
    bool ok = !text->failed || error_no_memory(err);
    if (ok && !output->is_abandoned) {
        ok = output->path == NULL ? write_standard(text, &output->is_abandoned, err)
                                  : write_file(output, text, err);
    }
    buffer_truncate(text, 0);
    return ok;
}

void output_close(struct output *output)
{
    if (output->path != NULL) {
        uv_fs_t request;
        (void)uv_fs_close(NULL, &request, output->descriptor, NULL);
        uv_fs_req_cleanup(&request);
    }
}
