#include "rules/loader.h"

#include <string.h>

#include "aggregate/prometheus_name.h"
#include "base/text.h"

enum { MAX_NAME_BYTES = 64 };

void *loader_alloc(struct loader *loader, size_t count, size_t size)
{
    void *block = arena_array(&loader->set->arena, count, size);
    if (block == NULL) {
        error_no_memory(loader->err);
    }
    return block;
}

char *loader_copy(struct loader *loader, const char *text, size_t length)
{
    char *copy = loader_alloc(loader, length + 1, 1);
    return copy == NULL ? NULL : memcpy(copy, text, length);
}

bool loader_check_name(struct loader *loader, const struct node *name)
{
    bool ok = ascii_is_letter(name->text[0]) && strlen(name->text) <= MAX_NAME_BYTES;
    for (const char *c = name->text; ok && *c != '\0'; c++) {
        ok = ascii_is_word(*c);
    }
    return ok || node_fail(name, loader->err,
                           "'%.80s' is not a name: use up to %d letters, digits and underscores, "
                           "starting with a letter",
                           name->text, MAX_NAME_BYTES);
}

bool loader_check_dotted_name(struct loader *loader, const struct node *name)
{
    bool ok = ascii_is_letter(name->text[0]) && strlen(name->text) <= METRIC_MAX_NAME_BYTES;
    for (const char *c = name->text; ok && *c != '\0'; c++) {
        ok = ascii_is_word(*c) || strchr("./-", *c) != NULL;
    }
    return ok || node_fail(name, loader->err,
                           "'%.80s' is not a metric, log or label name: use up to %d letters, "
                           "digits and _ . / -, starting with a letter",
                           name->text, METRIC_MAX_NAME_BYTES);
}

bool loader_keep(struct loader *loader, bool ok)
{
    return findings_keep(loader->set->findings, ok, loader->err) && !loader->is_too_large;
}

bool loader_has_room(struct loader *loader, const struct node *place, size_t count, size_t max,
                     const char *what)
{
    loader->is_too_large |= count >= max;
    return count < max ||
           node_fail(place, loader->err, "the packs have more than %zu %s", max, what);
}

size_t loader_count_mistakes(const struct loader *loader)
{
    return loader->set->findings == NULL ? 0 : loader->set->findings->offered;
}

bool loader_check_keys(struct loader *loader, const struct node *map, const char *const *keys)
{
    if (!findings_check_map(loader->set->findings, map, keys, loader->err)) {
        return false;
    }
    for (size_t i = 0; loader->set->findings != NULL && map != NULL && i < map->count; i++) {
        struct suggestion nearest = suggestion_for(map->keys[i]->text);
        for (const char *const *key = keys; *key != NULL; key++) {
            suggestion_offer(&nearest, *key);
        }
        if (nearest.distance <= 1 + strlen(nearest.typed) / 4 &&
            node_get(map, nearest.best) == NULL) {
            map->keys[i]->text = nearest.best;
        }
    }
    return true;
}

const struct node *loader_imply(struct loader *loader, const struct node *place, const char *text)
{
    struct node *node = loader_alloc(loader, 1, sizeof *node);
    if (node != NULL) {
        *node = (struct node){
            .file = place->file, .line = place->line, .column = place->column, .text = text};
    }
    return node;
}

bool loader_check_section(struct loader *loader, const struct node *section, size_t *count)
{
    *count = 0;
    if (section == NULL || !node_check_map(section, NULL, loader->err)) {
        return section == NULL;
    }
    if (section->count > PACK_MAX_DEFINITIONS) {
        return node_fail(section, loader->err, "more than %d entries", PACK_MAX_DEFINITIONS);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < section->count; i++) {
        ok = loader_keep(loader, loader_check_name(loader, section->keys[i]));
    }
    *count = section->count;
    return ok;
}

bool pack_read_entries(struct loader *loader, struct pack *pack, const char *section,
                       entry_reader *read)
{
    const struct node *entries = node_get(pack->root, section);
    bool ok = node_list_count(entries) <= PACK_MAX_DEFINITIONS ||
              node_fail(entries, loader->err, "more than %d entries", PACK_MAX_DEFINITIONS);
    for (size_t i = 0; ok && i < node_list_count(entries); i++) {
        ok = loader_keep(loader, read(loader, pack, node_list_item(entries, i)));
    }
    return ok;
}

int slots_find(const struct slots *slots, const char *name)
{
    for (size_t i = 0; i < slots->count; i++) {
        if (strcmp(slots->names[i], name) == 0) {
            return (int)i;
        }
    }
    return -1;
}

bool slots_add_keys(struct loader *loader, struct slots *slots, const struct node *map, size_t max)
{
    if (!node_check_map(map, NULL, loader->err)) {
        return false;
    }
    for (size_t i = 0; map != NULL && i < map->count; i++) {
        const struct node *key = map->keys[i];
        if (key->text[0] == '\0' || strlen(key->text) > METRIC_MAX_NAME_BYTES) {
            return node_fail(key, loader->err, "a name has 1 to %d bytes", METRIC_MAX_NAME_BYTES);
        }
        if (slots_find(slots, key->text) >= 0) {
            continue;
        }
        if (slots->count == max) {
            return node_fail(key, loader->err, "more than %zu names", max);
        }
        slots->names[slots->count++] = key->text;
    }
    return true;
}

bool slots_fail_unknown(const struct slots *slots, const struct node *place, const char *what,
                        const char *name, struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < slots->count; i++) {
        suggestion_offer(&nearest, slots->names[i]);
    }
    node_fail(place, err, "unknown %s '%.80s'", what, name);
    return suggestion_append(&nearest, err);
}
