#include "config/entry.h"

#include "base/file.h"
#include "config/expansion.h"

bool entry_read_path(struct arena *arena, const struct node *node, const char **path,
                     struct error *err)
{
    if (node == NULL || !node_read_text(node, path, err)) {
        return node == NULL;
    }
    *path = node->line == 0 ? *path : expansion_resolve_path(node, *path, arena);
    return *path != NULL || error_no_memory(err);
}

/* A path that leads nowhere may hold a secret, which only a message at its node can hide. */
bool entry_check_exists(const struct node *node, const char *path, struct error *err)
{
    if (node == NULL) {
        return true;
    }
    if (!file_exists(path)) {
        return node_fail(node, err, "%s: no such file or folder", path);
    }
    if (file_stamp(path) != 0) {
        return true;
    }
    struct file file;
    struct error cause;
    bool ok = file_open_read(&file, path, &cause);
    file_close(&file);
    return ok || node_fail(node, err, "%.400s: %s", path, cause.message);
}

bool entry_has_room(const struct node *node, size_t count, size_t max, struct error *err)
{
    return count < max || node_fail(node, err, "more than %zu entries", max);
}

bool entry_read_pairs(const struct node *map, struct config_pair *pairs, size_t *count,
                      struct error *err)
{
    if (map != NULL && map->kind != NODE_MAP && (map->count > 0 || map->text[0] != '\0')) {
        return node_fail(map, err, "expected a map of names and values");
    }
    for (size_t i = 0; map != NULL && i < map->count; i++) {
        if (!entry_has_room(map->keys[i], *count, CONFIG_MAX_PAIRS, err) ||
            !node_read_text(map->keys[i], &pairs[i].name, err)) {
            return false;
        }
        if (map->items[i]->kind != NODE_SCALAR) {
            return node_fail(map->items[i], err, "expected text; quote a value that has brackets");
        }
        pairs[(*count)++].value = map->items[i]->text;
    }
    return true;
}
