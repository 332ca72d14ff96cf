#include "schema/description.h"

#include <stdlib.h>

static void keep_schema(void *context, const struct schema *schema)
{
    buffer_append(context, &schema, sizeof(const struct schema *));
}

static void keep_term(void *context, const struct schema_term *term)
{
    buffer_append(context, term, sizeof *term);
}

static int compare_schemas(const void *left, const void *right)
{
    const struct schema *a = *(const struct schema *const *)left;
    const struct schema *b = *(const struct schema *const *)right;
    int order = a->kind - b->kind;
    if (order == 0 && a->kind != EVENT_KIND_TRACELOGGING) {
        order = a->id != b->id ? a->id - b->id : a->version - b->version;
    }
    order = order != 0 ? order : strcmp(a->name, b->name);
    for (size_t i = 0; order == 0 && i < a->top_count && i < b->top_count; i++) {
        order = strcmp(a->fields[i].name, b->fields[i].name);
        order = order != 0 ? order : a->fields[i].in_type - b->fields[i].in_type;
    }
    return order != 0 ? order : (int)a->top_count - (int)b->top_count;
}

/* `contents` has the number of each map so far, by its entries. */
static bool number_map(struct description *description, struct map *contents,
                       const struct schema_map *map)
{
    struct buffer key = {0};
    buffer_append_char(&key, (char)map->is_bits);
    for (size_t i = 0; i < map->count; i++) {
        buffer_append(&key, &map->entries[i].value, sizeof map->entries[i].value);
        buffer_append(&key, map->entries[i].name, strlen(map->entries[i].name) + 1);
    }
    size_t *known = key.failed ? NULL : map_find(contents, key.data, key.length);
    if (known == NULL && !key.failed) {
        known = map_insert(contents, key.data, key.length);
        buffer_append(&description->map_storage, &map, sizeof(const struct schema_map *));
    }
    buffer_deinit(&key);
    size_t *number = map_insert(&description->map_numbers, &map, sizeof(const struct schema_map *));
    if (known == NULL || number == NULL) {
        return false;
    }
    *known = *known == 0 ? ++description->map_count : *known;
    *number = *known;
    return !description->map_storage.failed;
}

/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool number_maps(struct description *description, struct map *contents,
                        const struct schema *schema, size_t first, size_t count)
{
    bool ok = true;
    for (size_t i = first; ok && i < first + count; i++) {
        const struct schema_field *field = &schema->fields[i];
        if (field->in_type == FIELD_IN_STRUCT) {
            ok = number_maps(description, contents, schema, field->first_member,
                             field->member_count);
        } else if (field->map != NULL && field->map->count > 0 &&
                   description_map_number(description, field) == 0) {
            ok = number_map(description, contents, field->map);
        }
    }
    return ok;
}

static bool gather_schemas(struct description *description, const struct catalog *catalog)
{
    struct buffer *storage = &description->schema_storage;
    catalog_visit_all_schemas(catalog, &description->guid, keep_schema, storage);
    if (storage->failed || storage->length == 0) {
        return !storage->failed;
    }
    description->schemas = (const struct schema *const *)(void *)storage->data;
    description->schema_count = storage->length / sizeof(const struct schema *);
    qsort(storage->data, description->schema_count, sizeof(const struct schema *), compare_schemas);
    struct map contents;
    map_init(&contents, sizeof(size_t));
    bool ok = true;
    for (size_t i = 0; ok && i < description->schema_count; i++) {
        const struct schema *schema = description->schemas[i];
        ok = number_maps(description, &contents, schema, 0, schema->top_count);
    }
    map_deinit(&contents);
    description->maps = (const struct schema_map *const *)(void *)description->map_storage.data;
    return ok;
}

bool description_init(struct description *description, const struct catalog *catalog,
                      const struct guid *provider)
{
    *description =
        (struct description){.guid = *provider, .name = catalog_provider_name(catalog, provider)};
    map_init(&description->map_numbers, sizeof(size_t));
    for (int kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        struct buffer *storage = &description->term_storage[kind];
        if (!catalog_visit_terms(catalog, provider, (enum schema_term_kind)kind, keep_term,
                                 storage) ||
            storage->failed) {
            return false;
        }
        description->terms[kind] = (struct description_terms){
            (const void *)storage->data, storage->length / sizeof(struct schema_term)};
    }
    return gather_schemas(description, catalog);
}

void description_deinit(struct description *description)
{
    buffer_deinit(&description->schema_storage);
    for (size_t kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        buffer_deinit(&description->term_storage[kind]);
    }
    buffer_deinit(&description->map_storage);
    map_deinit(&description->map_numbers);
}

size_t description_map_number(const struct description *description,
                              const struct schema_field *field)
{
    const size_t *number =
        map_find(&description->map_numbers, &field->map, sizeof(const struct schema_map *));
    return number == NULL ? 0 : *number;
}
