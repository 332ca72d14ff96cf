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

static bool write_standard(const struct buffer *text, struct error *err)
{
    if (text->length == 0 ||
        (fwrite(text->data, 1, text->length, stdout) == text->length && fflush(stdout) == 0)) {
        return true;
    }
    /* The Windows C library reports a closed pipe as EINVAL. */
    return errno == EPIPE || errno == EINVAL ||
           error_set(err, ERROR_KIND_IO, "write to standard output: %s", strerror(errno));
}

bool output_write(const char *path, struct buffer *text, struct error *err)
{
    bool ok = !text->failed || error_no_memory(err);
    if (ok && is_standard(path)) {
        ok = write_standard(text, err);
    } else if (ok) {
        ok = file_write_all(path, text->data, text->length, err) ||
             error_wrap(err, "write %s", path);
    }
    buffer_deinit(text);
    return ok;
}
