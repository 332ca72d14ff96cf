#include "schema/schema_files.h"

#include "base/file.h"
#include "base/text.h"

struct search {
    const struct schema_files *files;
    size_t depth;
    size_t entry_count;
    bool is_placed; /* The error names its path already. */
};

static bool fail_on_path(struct search *search, const char *path, struct error *err)
{
    if (!search->is_placed) {
        search->is_placed = true;
        err->kind = err->kind == ERROR_KIND_MEMORY ? ERROR_KIND_MEMORY : ERROR_KIND_USAGE;
        error_wrap(err, "read %s %s", search->files->what, path);
    }
    return false;
}

static bool load_file(struct search *search, const char *path, struct error *err)
{
    struct buffer text = {0};
    bool ok = (file_read_text(path, SCHEMA_FILES_MAX_BYTES, &text, err) ||
               fail_on_path(search, path, err)) &&
              search->files->parse(search->files->context, path, &text, err);
    buffer_deinit(&text);
    search->is_placed = !ok;
    return ok;
}

static file_visitor load_entry;

static bool load_folder(struct search *search, const char *path, struct error *err)
{
    if (search->depth > SCHEMA_FILES_MAX_DEPTH) { /* As a link to an outer folder leads to. */
        error_set(err, ERROR_KIND_USAGE, "folders are nested more than %d deep",
                  SCHEMA_FILES_MAX_DEPTH);
        return fail_on_path(search, path, err);
    }
    search->depth++;
    bool ok = file_list_folder(path, load_entry, search, err) || fail_on_path(search, path, err);
    search->depth--;
    return ok;
}

static bool load_entry(void *context, const char *path, const char *name, struct error *err)
{
    struct search *search = context;
    if (++search->entry_count > SCHEMA_FILES_MAX_ENTRIES) {
        return error_set(err, ERROR_KIND_USAGE, "more than %d files and folders were searched",
                         SCHEMA_FILES_MAX_ENTRIES);
    }
    if (file_is_folder(path)) {
        return name[0] == '.' || load_folder(search, path, err);
    }
    for (const char *const *suffix = search->files->suffixes; *suffix != NULL; suffix++) {
        if (text_ends_with_nocase(path, *suffix)) {
            return load_file(search, path, err);
        }
    }
    return true;
}

bool schema_files_load(const struct schema_files *files, const char *path, struct error *err)
{
    struct search search = {.files = files};
    return file_is_folder(path) ? load_folder(&search, path, err) : load_file(&search, path, err);
}
