#include "base/folder.h"

#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

/* The length of the path of the folder above, or 0. A root keeps its separator. */
static size_t length_above(const char *path, size_t length)
{
    while (length > 0 && strchr("/\\", path[length - 1]) != NULL) {
        length--;
    }
    while (length > 0 && strchr("/\\", path[length - 1]) == NULL) {
        length--;
    }
    return length;
}

static int look_for(const char *path)
{
    uv_fs_t request;
    int result = uv_fs_lstat(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
    return result;
}

/* Never on Linux, where the configurations of Windows hosts are checked too. */
static bool is_drive(const char *path)
{
#ifdef _WIN32
    return ascii_is_letter(path[0]) && path[1] == ':';
#else
    (void)path;
    return false;
#endif
}

static bool check_makeable(char *path, struct error *err)
{
    while (look_for(path) == UV_ENOENT) {
        size_t length = length_above(path, strlen(path));
        if (length == 0) {
            return !is_drive(path) || error_set(err, ERROR_KIND_USAGE,
                                                "it cannot be made: there is no drive %s", path);
        }
        path[length] = '\0';
    }
    if (!file_is_folder(path)) {
        return error_set(err, ERROR_KIND_USAGE, "it cannot be made: its path leads through a file");
    }
    uv_fs_t request;
    int result = uv_fs_access(NULL, &request, path, W_OK, NULL);
    uv_fs_req_cleanup(&request);
    return result == 0 || error_set(err, ERROR_KIND_USAGE, "it cannot be made in %s: %s", path,
                                    uv_strerror(result));
}

bool folder_check(const char *folder, struct error *err)
{
    if (look_for(folder) != UV_ENOENT) {
        return file_is_folder(folder) ||
               error_set(err, ERROR_KIND_USAGE, "it is not a folder that can be used");
    }
    return folder_check_above(folder, err);
}

bool folder_check_above(const char *path, struct error *err)
{
    char *copy = mem_strdup(path);
    bool ok = copy != NULL ? check_makeable(copy, err) : error_no_memory(err);
    mem_free(copy);
    return ok;
}

bool folder_make_above(const char *path, struct error *err)
{
    char *above = mem_strdup(path);
    if (above == NULL) {
        return error_no_memory(err);
    }
    above[length_above(above, strlen(above))] = '\0';
    bool ok = above[0] == '\0' || file_exists(above) || file_make_folder(above, err);
    mem_free(above);
    return ok;
}
