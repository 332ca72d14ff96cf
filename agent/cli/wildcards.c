#include "cli/wildcards.h"

#include "base/file.h"
#include "base/text.h"

struct search {
    const char *folder; /* As it was typed: "", or up to its last separator. */
    const char *pattern;
    struct arena *arena;
    struct buffer *paths;
};

static bool add_if_matching(void *context, const char *entry, const char *name, struct error *err)
{
    struct search *search = context;
    if (!text_glob(name, strlen(name), search->pattern, strlen(search->pattern)) ||
        file_is_folder(entry)) {
        return true;
    }
    const char *path = arena_strdup(search->arena, search->folder[0] == '\0' ? name : entry);
    buffer_append(search->paths, &path, sizeof path);
    return (path != NULL && !search->paths->failed) || error_no_memory(err);
}

bool wildcards_expand(const char *path, struct arena *arena, struct buffer *paths,
                      struct error *err)
{
    const char *pattern = file_base_name(path);
    /* Not file_exists: Windows may call such a name invalid rather than absent. */
    if (strpbrk(pattern, "*?") == NULL || file_stamp(path) != 0) {
        buffer_append(paths, &path, sizeof path);
        return !paths->failed || error_no_memory(err);
    }
    struct search search = {arena_copy(arena, path, (size_t)(pattern - path)), pattern, arena,
                            paths};
    size_t before = paths->length;
    if (search.folder == NULL) {
        return error_no_memory(err);
    }
    bool ok =
        file_list_folder(pattern == path ? "." : search.folder, add_if_matching, &search, err) &&
        (paths->length > before || error_set(err, ERROR_KIND_IO, "no file matches"));
    return ok || error_wrap(err, "%s", path);
}
