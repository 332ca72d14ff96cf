#include "base/file.h"

#include <string.h>
#include <uv.h>

#include "base/hash.h"
#include "base/utf.h"

enum { MAX_TRANSFER_BYTES = 1 << 30, READ_STEP_BYTES = 64 * 1024 };

static bool (*path_guard)(const char *path, struct error *err);
static _Thread_local void (*path_observer)(void *context, const char *path);
static _Thread_local void *observer_context;

void file_set_guard(bool (*guard)(const char *path, struct error *err))
{
    path_guard = guard;
}

void file_set_observer(void (*observer)(void *context, const char *path), void *context)
{
    path_observer = observer;
    observer_context = context;
}

static void observe(const char *path)
{
    if (path_observer != NULL) {
        path_observer(observer_context, path);
    }
}

bool file_is_allowed(const char *path, struct error *err)
{
    observe(path);
    return path_guard == NULL || path_guard(path, err);
}

static bool system_error(struct error *err, int code)
{
    return error_set(err, ERROR_KIND_IO, "%s", uv_strerror(code));
}

static int finish(uv_fs_t *request, int result)
{
    uv_fs_req_cleanup(request);
    return result;
}

static uv_buf_t transfer(const void *bytes, size_t count)
{
    union {
        const void *given;
        char *passed;
    } pointer = {bytes};
    return uv_buf_init(pointer.passed,
                       (unsigned)(count < MAX_TRANSFER_BYTES ? count : MAX_TRANSFER_BYTES));
}

static int stat_path(const char *path, uv_stat_t *status)
{
    uv_fs_t request;
    int result = uv_fs_stat(NULL, &request, path, NULL);
    *status = request.statbuf;
    return finish(&request, result);
}

static bool has_type(const uv_stat_t *status, unsigned type)
{
    return (status->st_mode & S_IFMT) == type;
}

static bool open_file(struct file *file, const char *path, int flags, int mode, struct error *err)
{
    *file = (struct file){.descriptor = -1};
    if ((flags & UV_FS_O_WRONLY) == 0 && !file_is_allowed(path, err)) {
        return false;
    }
    if (file_is_folder(path)) {
        return error_set(err, ERROR_KIND_IO, "it is a folder, not a file");
    }
    uv_fs_t request;
    int result = finish(&request, uv_fs_open(NULL, &request, path, flags, mode, NULL));
    if (result < 0) {
        return system_error(err, result);
    }
    file->descriptor = result;
    return true;
}

bool file_open_read(struct file *file, const char *path, struct error *err)
{
    /* Without NONBLOCK, opening a pipe would wait for its writer. */
    if (!open_file(file, path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK, 0, err)) {
        return false;
    }
    uv_fs_t request;
    int result = uv_fs_fstat(NULL, &request, file->descriptor, NULL);
    uv_stat_t status = request.statbuf;
    if (finish(&request, result) < 0 || !has_type(&status, S_IFREG)) {
        file_close(file);
        return result < 0 ? system_error(err, result)
                          : error_set(err, ERROR_KIND_IO, "it is a pipe or device, not a file");
    }
    file->size = status.st_size;
    return true;
}

static int read_some(const struct file *file, int64_t offset, void *bytes, size_t count)
{
    uv_fs_t request;
    uv_buf_t part = transfer(bytes, count);
    return finish(&request, uv_fs_read(NULL, &request, file->descriptor, &part, 1, offset, NULL));
}

bool file_read_at(const struct file *file, uint64_t offset, void *bytes, size_t count,
                  struct error *err)
{
    for (size_t done = 0; done < count;) {
        int result = read_some(file, (int64_t)(offset + done), (char *)bytes + done, count - done);
        if (result <= 0) {
            return system_error(err, result == 0 ? UV_EOF : result);
        }
        done += (size_t)result;
    }
    return true;
}

void file_close(struct file *file)
{
    if (file->descriptor >= 0) {
        uv_fs_t request;
        finish(&request, uv_fs_close(NULL, &request, file->descriptor, NULL));
        file->descriptor = -1;
    }
}

static bool read_to_end(const struct file *file, size_t max_bytes, struct buffer *content,
                        struct error *err)
{
    for (size_t total = 0; total <= max_bytes;) {
        size_t length = content->length;
        char *room = buffer_extend(content, READ_STEP_BYTES);
        if (room == NULL) {
            return error_no_memory(err);
        }
        int result = read_some(file, -1, room, READ_STEP_BYTES);
        buffer_truncate(content, length + (result > 0 ? (size_t)result : 0));
        if (result <= 0) {
            return result == 0 || result == UV_EOF || system_error(err, result);
        }
        total += (size_t)result;
    }
    return error_set(err, ERROR_KIND_USAGE, "the file is larger than the limit of %zu KiB",
                     max_bytes / 1024);
}

bool file_read_all(const char *path, size_t max_bytes, struct buffer *content, struct error *err)
{
    struct file file;
    bool ok = open_file(&file, path, UV_FS_O_RDONLY, 0, err) &&
              read_to_end(&file, max_bytes, content, err);
    file_close(&file);
    return ok;
}

static bool decode_utf16(uint8_t *bytes, size_t length, bool big_endian, struct buffer *text,
                         struct error *err)
{
    if (length >= 2 && bytes[0] == 0 && bytes[1] == 0) {
        return error_set(err, ERROR_KIND_USAGE, "this looks like UTF-32; save the file as UTF-8");
    }
    if (length % 2 != 0) {
        return error_set(err, ERROR_KIND_USAGE, "the UTF-16 text ends inside a character");
    }
    for (size_t i = 0; big_endian && i < length; i += 2) {
        uint8_t high = bytes[i];
        bytes[i] = bytes[i + 1];
        bytes[i + 1] = high;
    }
    size_t capacity = length / 2 * UTF8_MAX_GROWTH;
    char *out = buffer_extend(text, capacity);
    if (out != NULL) {
        buffer_truncate(text, utf8_from_utf16le(out, capacity, bytes, length / 2));
    }
    return true;
}

static bool decode_utf8(const uint8_t *bytes, size_t length, struct buffer *text, struct error *err)
{
    size_t valid = utf8_valid_length(bytes, length);
    if (valid < length) {
        size_t line = 1;
        for (size_t i = 0; i < valid; i++) {
            line += bytes[i] == '\n';
        }
        return error_set(err, ERROR_KIND_USAGE,
                         "line %zu: byte 0x%02X is not UTF-8 text; save the file as UTF-8", line,
                         bytes[valid]);
    }
    buffer_append(text, bytes, length);
    return true;
}

static bool decode_text(struct buffer *raw, struct buffer *text, struct error *err)
{
    uint8_t *bytes = (uint8_t *)raw->data;
    size_t length = raw->length;
    if (length >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0)) {
        return decode_utf16(bytes + 2, length - 2, bytes[0] == 0xFE, text, err);
    }
    /* Every format read here starts with an ASCII character, which gives UTF-16 away. */
    if (length >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) {
        return decode_utf16(bytes, length, bytes[0] == 0, text, err);
    }
    size_t mark = length >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return decode_utf8(bytes + mark, length - mark, text, err);
}

bool file_read_text(const char *path, size_t max_bytes, struct buffer *text, struct error *err)
{
    struct buffer raw = {0};
    bool ok = file_read_all(path, max_bytes, &raw, err) && decode_text(&raw, text, err);
    buffer_deinit(&raw);
    return ok && (!text->failed || error_no_memory(err));
}

static bool write_and_close(struct file *file, const char *bytes, size_t count, struct error *err)
{
    bool ok = true;
    for (size_t done = 0; ok && done < count;) {
        uv_fs_t request;
        uv_buf_t part = transfer(bytes + done, count - done);
        int result =
            finish(&request, uv_fs_write(NULL, &request, file->descriptor, &part, 1, -1, NULL));
        ok = result > 0 || system_error(err, result == 0 ? UV_EIO : result);
        done += ok ? (size_t)result : 0;
    }
    file_close(file);
    return ok;
}

static bool write_directly(const char *path, int flags, const char *bytes, size_t count,
                           struct error *err)
{
    struct file file;
    return open_file(&file, path, UV_FS_O_WRONLY | UV_FS_O_CREAT | flags, 0666, err) &&
           write_and_close(&file, bytes, count, err);
}

bool file_write_all(const char *path, const void *bytes, size_t count, struct error *err)
{
    if (!file_is_allowed(path, err)) {
        return false;
    }
    uv_fs_t request;
    int result = uv_fs_lstat(NULL, &request, path, NULL);
    bool is_special = result == 0 && !has_type(&request.statbuf, S_IFREG);
    finish(&request, result);
    if (is_special) { /* A link, pipe or device is written through, never replaced. */
        return write_directly(path, UV_FS_O_TRUNC, bytes, count, err);
    }
    struct buffer draft = {0};
    buffer_printf(&draft, "%s.%d.tmp", path, (int)uv_os_getpid());
    if (draft.failed) {
        return error_no_memory(err);
    }
    bool ok = write_directly(draft.data, UV_FS_O_EXCL, bytes, count, err);
    if (ok) {
        result = finish(&request, uv_fs_rename(NULL, &request, draft.data, path, NULL));
        ok = result == 0 || system_error(err, result);
    }
    if (!ok) {
        finish(&request, uv_fs_unlink(NULL, &request, draft.data, NULL));
    }
    buffer_deinit(&draft);
    return ok;
}

bool file_write_new(const char *path, const void *bytes, size_t count, struct error *err)
{
    struct file file;
    if (!open_file(&file, path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL, 0600, err)) {
        return false;
    }
    bool ok = write_and_close(&file, bytes, count, err);
    if (!ok) {
        struct error ignored;
        (void)file_remove(path, &ignored);
    }
    return ok;
}

bool file_remove(const char *path, struct error *err)
{
    uv_fs_t request;
    int result = finish(&request, uv_fs_unlink(NULL, &request, path, NULL));
    return result == 0 || result == UV_ENOENT || system_error(err, result);
}

bool file_make_folder(const char *path, struct error *err)
{
    struct buffer above = {0};
    uv_fs_t request;
    for (const char *c = path; *c != '\0' && !above.failed; c++) {
        if (c > path && (*c == '/' || *c == '\\') && !file_exists(above.data)) {
            /* Whatever fails here fails again below. */
            finish(&request, uv_fs_mkdir(NULL, &request, above.data, 0777, NULL));
        }
        buffer_append_char(&above, *c);
    }
    bool failed = above.failed;
    buffer_deinit(&above);
    if (failed) {
        return error_no_memory(err);
    }
    int result = finish(&request, uv_fs_mkdir(NULL, &request, path, 0777, NULL));
    return result == 0 || file_is_folder(path) || system_error(err, result);
}

bool file_exists(const char *path)
{
    uv_stat_t status;
    observe(path);
    return stat_path(path, &status) != UV_ENOENT;
}

bool file_is_folder(const char *path)
{
    uv_stat_t status;
    return stat_path(path, &status) == 0 && has_type(&status, S_IFDIR);
}

bool file_is_same(const char *a, const char *b)
{
    uv_stat_t first;
    uv_stat_t second;
    return stat_path(a, &first) == 0 && stat_path(b, &second) == 0 && first.st_ino != 0 &&
           first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

uint64_t file_stamp(const char *path)
{
    uv_stat_t status;
    if (stat_path(path, &status) != 0) {
        return 0;
    }
    const uint64_t facts[] = {status.st_ino,
                              status.st_size,
                              (uint64_t)status.st_mtim.tv_sec,
                              (uint64_t)status.st_mtim.tv_nsec,
                              (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    struct hash_key key = hash_random_key();
    return hash_bytes(&key, facts, sizeof facts);
}

bool file_list_folder(const char *path, file_visitor *visit, void *context, struct error *err)
{
    if (!file_is_allowed(path, err)) {
        return false;
    }
    uv_fs_t request;
    int result = uv_fs_scandir(NULL, &request, path, 0, NULL);
    bool ok = result >= 0 || system_error(err, result);
    struct buffer entry_path = {0};
    uv_dirent_t entry;
    while (ok && uv_fs_scandir_next(&request, &entry) == 0) {
        buffer_truncate(&entry_path, 0);
        buffer_printf(&entry_path, "%s%s%s", path, *file_base_name(path) == '\0' ? "" : "/",
                      entry.name);
        ok = entry_path.failed ? error_no_memory(err)
                               : visit(context, entry_path.data, entry.name, err);
    }
    buffer_deinit(&entry_path);
    finish(&request, result);
    return ok;
}

const char *file_base_name(const char *path)
{
    const char *name = path;
    for (; *path != '\0'; path++) {
        if (*path == '/' || *path == '\\') {
            name = path + 1;
        }
    }
    return name;
}
