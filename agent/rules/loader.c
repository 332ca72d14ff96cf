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
        ok = ascii_is_letter(*c) || ascii_is_digit(*c) || *c == '_';
    }
    return ok || node_fail(name, loader->err,
                           "'%.80s' is not a name: use up to %d letters, digits and underscores, "
                           "starting with a letter",
                           name->text, MAX_NAME_BYTES);
}

bool loader_check_section(struct loader *loader, const struct node *section, size_t *count)
{
    if (!node_check_map(section, NULL, loader->err)) {
        return false;
    }
    *count = section == NULL ? 0 : section->count;
    if (*count > PACK_MAX_DEFINITIONS) {
        return node_fail(section, loader->err, "more than %d entries", PACK_MAX_DEFINITIONS);
    }
    for (size_t i = 0; i < *count; i++) {
        if (!loader_check_name(loader, section->keys[i])) {
            return false;
        }
    }
    return true;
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
