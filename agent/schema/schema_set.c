#include "schema/schema_set.h"

#include "base/text.h"
#include "schema/layout.h"
#include "schema/walk.h"

void schema_set_init(struct schema_set *set)
{
    *set = (struct schema_set){0};
    map_init(&set->schemas, sizeof(const struct schema *));
    map_init(&set->providers, sizeof(const char *));
}

void schema_set_deinit(struct schema_set *set)
{
    map_deinit(&set->providers);
    map_deinit(&set->schemas);
    arena_deinit(&set->arena);
}

static bool has_same_fields(const struct schema *a, const struct schema *b)
{
    bool is_same = walk_is_alike(a, b);
    for (size_t i = 0; is_same && i < a->top_count; i++) {
        is_same = strcmp(a->fields[i].name, b->fields[i].name) == 0;
    }
    return is_same;
}

/* A manifest that was rebuilt from a host has lost its messages and maps. False when memory runs
 * out. */
static bool inherit(struct arena *arena, struct schema *schema, const struct schema *earlier)
{
    if (earlier == NULL || schema->message != NULL || !has_same_fields(schema, earlier)) {
        return true;
    }
    schema->message = earlier->message;
    struct schema_field *fields = NULL; /* A copy, as other events may share the template. */
    for (size_t i = 0; i < schema->top_count; i++) {
        if (schema->fields[i].map != NULL || earlier->fields[i].map == NULL) {
            continue;
        }
        if (fields == NULL) {
            fields = arena_array(arena, schema->top_count, sizeof *fields);
            if (fields == NULL) {
                return false;
            }
            schema->fields = memcpy(fields, schema->fields, schema->top_count * sizeof *fields);
        }
        fields[i].map = earlier->fields[i].map;
    }
    return true;
}

bool schema_set_add(struct schema_set *set, const struct schema *schema)
{
    struct schema_key key = schema_key_of(schema);
    const struct schema **slot = map_find(&set->schemas, &key, sizeof key);
    if (slot != NULL && schema->layout_unknown && !(*slot)->layout_unknown) {
        return true;
    }
    struct schema *copy = arena_alloc(&set->arena, sizeof *copy);
    if (copy != NULL && slot == NULL) {
        slot = map_insert(&set->schemas, &key, sizeof key);
    }
    if (copy == NULL || slot == NULL) {
        return false;
    }
    *copy = *schema;
    copy->replaced = *slot;
    if (!inherit(&set->arena, copy, *slot)) {
        return false;
    }
    *slot = copy;
    return true;
}

bool schema_set_add_term(struct schema_set *set, const struct guid *provider,
                         enum schema_term_kind kind, struct schema_term term)
{
    struct declared_term *declared = arena_alloc(&set->arena, sizeof *declared);
    if (declared != NULL) {
        *declared = (struct declared_term){set->terms, *provider, kind, term};
        set->terms = declared;
    }
    return declared != NULL;
}

bool schema_set_add_provider(struct schema_set *set, const struct guid *guid, const char *name)
{
    const char *copy = layout_copy_name(&set->arena, (const uint8_t *)name, strlen(name));
    const char **slot = map_find(&set->providers, guid, sizeof *guid);
    if (copy != NULL && slot == NULL) {
        slot = map_insert(&set->providers, guid, sizeof *guid);
    }
    if (copy == NULL || slot == NULL) {
        return false;
    }
    *slot = copy;
    return true;
}

const struct schema *schema_set_find(const struct schema_set *set, struct schema_key key)
{
    key.session = 0;
    const struct schema **slot = map_find(&set->schemas, &key, sizeof key);
    return slot == NULL ? NULL : *slot;
}

const char *schema_set_provider_name(const struct schema_set *set, const struct guid *guid)
{
    const char **slot = map_find(&set->providers, guid, sizeof *guid);
    return slot == NULL ? NULL : *slot;
}

bool schema_set_find_provider(const struct schema_set *set, const char *name, struct guid *guid)
{
    for (const char **slot = map_oldest(&set->providers); slot != NULL; slot = map_newer(slot)) {
        if (text_equal_nocase(*slot, name)) {
            size_t length = 0;
            memcpy(guid, map_key(&set->providers, slot, &length), sizeof *guid);
            return true;
        }
    }
    return false;
}
