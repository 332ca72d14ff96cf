#include "support/folder.h"

#include "base/file.h"

static bool remove_file(void *context, const char *path, const char *name, struct error *err)
{
    (void)context, (void)name;
    return file_remove(path, err);
}

bool folder_empty(const char *path)
{
    struct error err;
    return !file_exists(path) || file_list_folder(path, remove_file, NULL, &err);
}
