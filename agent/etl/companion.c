#include "etl/companion.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

struct search {
    const char *name;
    size_t folder_length;
    struct buffer *found;
};

static size_t suffix_length(const char *path)
{
    static const char *const suffixes[] = {".etl", ".etl.gz", ".etlgz"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (text_ends_with_nocase(path, suffixes[i])) {
            return strlen(suffixes[i]);
        }
    }
    return 0;
}

static bool can_open(const char *path)
{
    struct file file;
    struct error err;
    bool ok = file_open_read(&file, path, &err);
    file_close(&file);
    return ok;
}

static bool consider(void *context, const char *path, const char *name, struct error *err)
{
    (void)err;
    struct search *search = context;
    if (search->found->length == 0 && text_equal_nocase(name, search->name) &&
        !file_is_folder(path)) {
        buffer_append_text(search->found, search->folder_length > 0 ? path : name);
    }
    return true;
}

/* A folder that cannot be listed has none. */
static void search_folder(const char *wanted, struct buffer *found)
{
    const char *name = file_base_name(wanted);
    struct search search = {name, (size_t)(name - wanted), found};
    struct buffer folder = {0};
    buffer_append(&folder, wanted, search.folder_length);
    buffer_append_text(&folder, search.folder_length > 0 ? "" : ".");
    struct error err = {0};
    if (!folder.failed) {
        (void)file_list_folder(folder.data, consider, &search, &err);
    }
    found->failed |= folder.failed || err.kind == ERROR_KIND_MEMORY;
    buffer_deinit(&folder);
}

bool companion_find(const char *path, enum companion kind, struct buffer *found)
{
    size_t stem = strlen(path) - suffix_length(path);
    if (path[stem] == '\0') {
        return true;
    }
    struct buffer wanted = {0};
    buffer_append(&wanted, path, stem);
    buffer_printf(&wanted, ".kernel%s%s", kind == COMPANION_RUNDOWN ? "Rundown" : "", path + stem);
    if (wanted.failed) {
        found->failed = true;
    } else if (can_open(wanted.data)) {
        buffer_append_text(found, wanted.data);
    } else {
        search_folder(wanted.data, found);
    }
    buffer_deinit(&wanted);
    return !found->failed;
}
