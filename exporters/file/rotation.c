#include "exporters/file/rotation.h"

#include <string.h>
#include <uv.h>

#include "base/file.h"
#include "base/folder.h"

enum { APPENDING = UV_FS_O_RDWR | UV_FS_O_CREAT | UV_FS_O_APPEND };

static int finish(uv_fs_t *request, int result)
{
    uv_fs_req_cleanup(request);
    return result;
}

static bool check(int result, struct error *err)
{
    return result >= 0 || error_set(err, ERROR_KIND_IO, "%s", uv_strerror(result));
}

/* Rotation renames what it finds, which must not happen to a device or a link. */
static bool open_log(struct file *file, const char *path, int flags, struct error *err)
{
    uv_fs_t request;
    *file = (struct file){.descriptor = -1};
    int result = uv_fs_lstat(NULL, &request, path, NULL);
    uv_stat_t status = request.statbuf;
    if (finish(&request, result) == 0 && (status.st_mode & S_IFMT) != S_IFREG) {
        return error_set(err, ERROR_KIND_IO, "it is a folder, link, pipe or device, not a file");
    }
    result = finish(&request, uv_fs_open(NULL, &request, path, flags, 0640, NULL));
    if (!check(result, err)) {
        return false;
    }
    file->descriptor = result;
    result = uv_fs_fstat(NULL, &request, file->descriptor, NULL);
    file->size = request.statbuf.st_size;
    return check(finish(&request, result), err);
}

/* Returns how many bytes went out. */
static size_t write_bytes(struct file *file, const char *bytes, size_t length, struct error *err)
{
    size_t done = 0;
    while (done < length) {
        uv_fs_t request;
        uv_buf_t part = uv_buf_init((char *)bytes + done, (unsigned)(length - done));
        int result =
            finish(&request, uv_fs_write(NULL, &request, file->descriptor, &part, 1, -1, NULL));
        if (!check(result == 0 ? UV_EIO : result, err)) {
            break;
        }
        done += (size_t)result;
    }
    file->size += done;
    return done;
}

/* A power cut can leave half a line, which must not spoil the next one. */
static bool end_last_line(struct file *file, uint64_t max_bytes, struct error *err)
{
    char last = '\n';
    return file->size == 0 || file->size >= max_bytes ||
           (file_read_at(file, file->size - 1, &last, 1, err) &&
            (last == '\n' || write_bytes(file, "\n", 1, err) == 1));
}

/* On Windows, a file that is open for appending cannot be shortened. */
static void shorten(const char *path, uint64_t size)
{
    struct file file;
    struct error ignored;
    uv_fs_t request;
    if (open_log(&file, path, UV_FS_O_RDWR, &ignored) && file.size > size) {
        finish(&request, uv_fs_ftruncate(NULL, &request, file.descriptor, (int64_t)size, NULL));
    }
    file_close(&file);
}

static size_t whole_lines(const char *lines, size_t length)
{
    while (length > 0 && lines[length - 1] != '\n') {
        length--;
    }
    return length;
}

/* Appends the lines that fit, and adds their length to `*done`. */
static bool fill(const struct rotation *rotation, const char *lines, size_t length, size_t *done,
                 struct error *err)
{
    struct file file;
    bool ok = open_log(&file, rotation->path, APPENDING, err) &&
              end_last_line(&file, rotation->max_bytes, err);
    if (ok && file.size < rotation->max_bytes) {
        uint64_t start = file.size;
        uint64_t room = rotation->max_bytes - start;
        size_t wanted = whole_lines(lines, length < room ? length : (size_t)room);
        if (wanted == 0 && start == 0) { /* No rotation could make more room. */
            wanted = (size_t)((const char *)memchr(lines, '\n', length) - lines) + 1;
        }
        size_t written = whole_lines(lines, write_bytes(&file, lines, wanted, err));
        *done += written;
        ok = written == wanted;
        if (!ok) {
            shorten(rotation->path, start + written);
        }
    }
    file_close(&file);
    return ok;
}

static const char *name_file(struct buffer *name, const char *path, unsigned number)
{
    buffer_truncate(name, 0);
    buffer_printf(name, "%s.%u", path, number);
    return name->failed ? NULL : number == 0 ? path : name->data;
}

/* Files move only as far as the first free number. So when a reader on Windows holds one in place,
 * trying again and again does not push the older ones out. */
static bool rotate(const struct rotation *rotation, struct error *err)
{
    struct buffer names[2] = {{0}};
    unsigned last = 1;
    while (last < rotation->keep && name_file(&names[0], rotation->path, last) != NULL &&
           file_exists(names[0].data)) {
        last++;
    }
    bool ok = true;
    for (unsigned number = last; ok && number > 0; number--) {
        const char *from = name_file(&names[0], rotation->path, number - 1);
        const char *to = name_file(&names[1], rotation->path, number);
        uv_fs_t request;
        if (from == NULL || to == NULL) {
            ok = error_no_memory(err);
        } else {
            ok = check(finish(&request, uv_fs_rename(NULL, &request, from, to, NULL)), err) ||
                 error_wrap(err, "rename to %s", to);
        }
    }
    buffer_deinit(&names[0]);
    buffer_deinit(&names[1]);
    return ok;
}

static bool holds_json_lines(const char *path, int flags, struct error *err)
{
    struct file file;
    char start[8] = {0};
    bool ok = open_log(&file, path, flags, err) &&
              file_read_at(&file, 0, start,
                           file.size < sizeof start ? (size_t)file.size : sizeof start, err);
    file_close(&file);
    /* A power cut can also leave zeros in place of what was written. */
    return ok && (start[0] == '{' || memcmp(start, (char[sizeof start]){0}, sizeof start) == 0 ||
                  error_set(err, ERROR_KIND_IO, "it exists, and does not hold JSON lines"));
}

bool rotation_check(const char *path, struct error *err)
{
    return file_exists(path) ? holds_json_lines(path, UV_FS_O_RDWR, err)
                             : folder_check_above(path, err);
}

/* The guard is asked once more, since another may have been quicker to make the folder. */
bool rotation_prepare(const char *path, struct error *err)
{
    return file_is_allowed(path, err) && folder_make_above(path, err) &&
           file_is_allowed(path, err) && holds_json_lines(path, APPENDING, err);
}

size_t rotation_append(const struct rotation *rotation, const char *lines, size_t length,
                       struct error *err)
{
    size_t done = 0;
    bool has_room = true;
    while (has_room) {
        has_room = fill(rotation, lines + done, length - done, &done, err) && done < length &&
                   rotate(rotation, err);
    }
    return done;
}
