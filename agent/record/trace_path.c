#include "record/trace_path.h"

#include <uv.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_PATH_BYTES = 1000 };

#define EXTENSION ".etl"
#define KERNEL_EXTENSION ".kernel.etl"

static bool refuse_existing(const char *path, struct error *err)
{
    return error_set(err, ERROR_KIND_USAGE, "%.500s exists; remove it, or choose another name",
                     path);
}

/* `stem` is NAME with a dot after it. */
static bool check_not_rolled(void *stem, const char *path, const char *name, struct error *err)
{
    if (!text_starts_with_nocase(name, stem)) {
        return true;
    }
    const char *number = name + strlen(stem);
    const char *rest = number + strspn(number, "0123456789");
    return rest == number ||
           !(text_equal_nocase(rest, EXTENSION) || text_equal_nocase(rest, KERNEL_EXTENSION)) ||
           refuse_existing(path, err);
}

/* The kernel opens the file, and knows neither our working folder nor our drive letters. */
static bool resolve_folder(const char *path, char folder[MAX_PATH_BYTES + 1], struct error *err)
{
    int length = (int)(file_base_name(path) - path);
    (void)snprintf(folder, MAX_PATH_BYTES + 1, "%.*s", length > 0 ? length : 1,
                   length > 0 ? path : ".");
    uv_fs_t request;
    int code = uv_fs_realpath(NULL, &request, folder, NULL);
    bool ok = code == 0 ||
              error_set(err, ERROR_KIND_IO, "the folder of %.500s: %s", path, uv_strerror(code));
    if (ok && strlen(request.ptr) + strlen(path + length) >= MAX_PATH_BYTES) {
        ok = error_set(err, ERROR_KIND_USAGE, "-o: the full path is over %d bytes", MAX_PATH_BYTES);
    } else if (ok) {
        memcpy(folder, request.ptr, strlen(request.ptr) + 1);
    }
    uv_fs_req_cleanup(&request);
    return ok;
}

bool trace_paths_choose(struct trace_paths *paths, const char *path, bool is_rolling,
                        struct error *err)
{
    const char *name = file_base_name(path);
    if (!text_ends_with_nocase(name, EXTENSION) || strlen(path) >= MAX_PATH_BYTES) {
        return error_set(err, ERROR_KIND_USAGE,
                         "-o: a trace's path ends in .etl, and has under %d bytes", MAX_PATH_BYTES);
    }
    char folder[MAX_PATH_BYTES + 1];
    if (!resolve_folder(path, folder, err)) {
        return false;
    }
    memcpy(paths->folder, folder, strlen(folder) + 1);
    char stem[MAX_PATH_BYTES + 1];
    (void)snprintf(stem, sizeof stem, "%.*s.", (int)(strlen(name) - strlen(EXTENSION)), name);
    const char *separator = *file_base_name(folder) == '\0' ? "" : "\\";
    const char *number = is_rolling ? "%d." : "";
    (void)snprintf(paths->main, sizeof paths->main, "%s%s%s%setl", folder, separator, stem, number);
    (void)snprintf(paths->kernel, sizeof paths->kernel, "%s%s%s%skernel.etl", folder, separator,
                   stem, number);
    if (!is_rolling) {
        return (!file_exists(paths->main) || refuse_existing(paths->main, err)) &&
               (!file_exists(paths->kernel) || refuse_existing(paths->kernel, err));
    }
    if (strchr(folder, '%') != NULL || strchr(stem, '%') != NULL) {
        return error_set(err, ERROR_KIND_USAGE,
                         "-o: the path of rolling files cannot hold '%%'; they are numbered as in "
                         "NAME.1.etl");
    }
    return file_list_folder(folder, check_not_rolled, stem, err);
}

uint64_t trace_path_free_bytes(const char *folder)
{
    uv_fs_t request;
    uint64_t bytes = UINT64_MAX;
    if (uv_fs_statfs(NULL, &request, folder, NULL) == 0) {
        const uv_statfs_t *disk = request.ptr;
        bytes = disk->f_bavail * disk->f_bsize;
    }
    uv_fs_req_cleanup(&request);
    return bytes;
}
