#include "packtest/made_schema.h"

#include "base/quantity.h"
#include "base/text.h"
#include "packtest/encoder.h"
#include "packtest/typed.h"
#include "schema/tracelogging.h"

struct maker {
    const struct made_scene *scene;
    const struct node *node;
    const struct node *from;
    const char *name; /* What follows the provider in `from`. */
    struct schema *schema;
    struct error *err;
};

/* An alias has no slash, but the name of a kernel class has, and that of an event may. */
static bool read_provider(struct maker *maker)
{
    const char *text = maker->from->text;
    const char *slash = strchr(text, '/');
    if (text_starts_with_nocase(text, "kernel/") && strchr(slash + 1, '/') != NULL) {
        slash = strchr(slash + 1, '/');
    }
    if (slash == NULL) {
        return node_fail(maker->from, maker->err, "expected alias/ID or alias/NAME, found '%.80s'",
                         text);
    }
    const char *alias = arena_copy(maker->scene->arena, text, (size_t)(slash - text));
    if (alias == NULL) {
        return error_no_memory(maker->err);
    }
    maker->name = slash + 1;
    struct suggestion nearest = suggestion_for(alias);
    for (const struct pack *other = maker->scene->set->packs; other != NULL; other = other->next) {
        for (size_t i = 0; i < other->provider_count; i++) {
            const struct provider *provider = &other->providers[i];
            const char *own = other == maker->scene->set->packs ? provider->alias : provider->name;
            if (strcmp(own, alias) == 0 || text_equal_nocase(provider->name, alias)) {
                maker->schema->provider = provider->guid;
                return true;
            }
            suggestion_offer(&nearest, own);
        }
    }
    if (catalog_find_provider(maker->scene->catalog, alias, &maker->schema->provider)) {
        return true;
    }
    catalog_suggest_provider(maker->scene->catalog, &nearest);
    node_fail(maker->from, maker->err, "unknown provider '%.80s'", alias);
    return suggestion_append(&nearest, maker->err);
}

/* The rule's selector for this event, if any. Other events' names go to `nearest`. */
static const struct selector *find_selector(const struct maker *maker, const struct rule *rule,
                                            struct suggestion *nearest)
{
    const struct schema *schema = maker->schema;
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        if (from->provider == NULL ||
            !guid_equal(&from->provider->guid, &maker->schema->provider)) {
            continue;
        }
        if (from->kind == SELECT_NAME) {
            suggestion_offer(nearest, from->event_name);
        }
        if (schema->kind == EVENT_KIND_TRACELOGGING
                ? from->kind == SELECT_NAME && text_equal_nocase(from->event_name, maker->name)
                : from->kind == SELECT_IDS && schema->id >= from->first_id &&
                      schema->id <= from->last_id) {
            return from;
        }
    }
    return NULL;
}

/* Where there is no schema, only the rules can tell a slip from a name. */
static const struct selector *require_selector(const struct maker *maker)
{
    struct suggestion nearest = suggestion_for(maker->name);
    for (const struct rule *rule = maker->scene->set->rules; rule != NULL; rule = rule->next) {
        const struct selector *from = find_selector(maker, rule, &nearest);
        if (from != NULL) {
            return from;
        }
    }
    node_fail(maker->from, maker->err, "no schema describes %.80s, and no rule selects it",
              maker->from->text);
    suggestion_append(&nearest, maker->err);
    return NULL;
}

/* Whether a rule reads the field that `path` ends in, or a part of it. */
static bool check_is_read(const struct maker *maker, const struct node *key,
                          const struct field_path *path)
{
    size_t last = path->length - 1;
    struct suggestion nearest = suggestion_for(path->steps[last].name);
    struct suggestion ignored = nearest;
    for (const struct rule *rule = maker->scene->set->rules; rule != NULL; rule = rule->next) {
        size_t count = find_selector(maker, rule, &ignored) == NULL ? 0 : rule->field_count;
        for (size_t i = 0; i < count; i++) {
            const struct field_path *read = rule->fields[i]->path;
            size_t same = 0;
            while (same < read->length && same <= last &&
                   strcmp(read->steps[same].name, path->steps[same].name) == 0) {
                same++;
            }
            if (same > last) {
                return true;
            }
            if (same == last && same < read->length) {
                suggestion_offer(&nearest, read->steps[last].name);
            }
        }
    }
    node_fail(key, maker->err, "no rule reads a field '%.80s' of %.80s", nearest.typed,
              maker->from->text);
    return suggestion_append(&nearest, maker->err);
}

/* The keys of `map` made the fields from `field` on. */
/* NOLINTNEXTLINE(misc-no-recursion): FIELD_PATH_MAX_STEPS bounds it. */
static bool check_all_are_read(const struct maker *maker, const struct node *map,
                               const struct schema_field *field, struct field_path path)
{
    bool ok = true;
    path.length++;
    for (size_t i = 0; ok && i < map->count && path.length <= FIELD_PATH_MAX_STEPS; i++) {
        if (map == maker->node && !encoder_is_field_key(map->keys[i]->text)) {
            continue;
        }
        path.steps[path.length - 1].name = field->name;
        ok = check_is_read(maker, map->keys[i], &path) &&
             (field->in_type != FIELD_IN_STRUCT ||
              check_all_are_read(maker, node_list_item(map->items[i], 0),
                                 &maker->schema->fields[field->first_member], path));
        field++;
    }
    return ok;
}

static bool make_layout(struct maker *maker, struct buffer *metadata)
{
    if (require_selector(maker) == NULL ||
        !typed_write_metadata(metadata, maker->name, maker->node, maker->err)) {
        return false;
    }
    struct cursor bytes = cursor_over((const uint8_t *)metadata->data, metadata->length);
    if (!tracelogging_parse(maker->scene->arena, bytes, maker->schema, maker->err)) {
        return node_wrap(maker->node, maker->err);
    }
    maker->schema->source = SCHEMA_SOURCE_TRACELOGGING;
    maker->schema->layout_unknown = false;
    return check_all_are_read(maker, maker->node, maker->schema->fields, (struct field_path){0});
}

struct search {
    uint16_t id;
    uint64_t version; /* UINT64_MAX for the newest. */
    const struct schema *found;
    bool is_id_known;
};

static void consider(void *context, const struct schema *schema)
{
    struct search *search = context;
    search->is_id_known |= schema->id == search->id;
    if (schema->id == search->id &&
        (search->version == UINT64_MAX || search->version == schema->version) &&
        (search->found == NULL || schema->version > search->found->version)) {
        search->found = schema;
    }
}

static bool describe_by_id(struct maker *maker, struct buffer *metadata)
{
    struct schema *schema = maker->schema;
    struct value id;
    if (!quantity_parse(maker->name, &id) || id.type != VALUE_INT || id.u > UINT16_MAX) {
        return node_fail(maker->from, maker->err, "'%.80s' is not one event id from 0 to 65535",
                         maker->name);
    }
    const struct node *version = node_get(maker->node, "$version");
    struct search search = {.id = (uint16_t)id.u, .version = UINT64_MAX};
    if (!node_read_uint(version, 0, UINT8_MAX, &search.version, maker->err)) {
        return false;
    }
    catalog_visit_schemas(maker->scene->catalog, &schema->provider, consider, &search);
    if (search.found != NULL) {
        *schema = *search.found;
    } else {
        schema->id = search.id;
        schema->layout_unknown = true;
        const struct selector *from = require_selector(maker);
        if (from == NULL) {
            return false;
        }
        schema->kind = from->provider->is_kernel_class ? EVENT_KIND_CLASSIC : EVENT_KIND_MANIFEST;
    }
    if (!schema->layout_unknown || encoder_first_field(maker->node) == NULL) {
        return true;
    }
    if (search.found == NULL && search.is_id_known) {
        return node_fail(version, maker->err,
                         "no schema gives version %.80s of %.80s; use --manifest or $payload",
                         version->text, maker->from->text);
    }
    catalog_assume(maker->scene->catalog, schema);
    return make_layout(maker, metadata);
}

const struct schema *made_schema_find(const struct node *node, const struct made_scene *scene,
                                      struct buffer *metadata, struct error *err)
{
    struct maker maker = {.scene = scene, .node = node, .name = "", .err = err};
    for (size_t i = 0; i < node->count; i++) {
        /* Not node_get, which would take a field named From for it. */
        maker.from = strcmp(node->keys[i]->text, "from") == 0 ? node->items[i] : maker.from;
    }
    if (maker.from == NULL) {
        node_fail(node, err, "'from' is missing");
        return NULL;
    }
    maker.schema = arena_alloc(scene->arena, sizeof *maker.schema);
    if (maker.schema == NULL) {
        error_no_memory(err);
        return NULL;
    }
    if (!read_provider(&maker)) {
        return NULL;
    }
    if (ascii_is_digit(maker.name[0])) {
        return describe_by_id(&maker, metadata) ? maker.schema : NULL;
    }
    maker.schema->kind = EVENT_KIND_TRACELOGGING;
    return make_layout(&maker, metadata) ? maker.schema : NULL;
}
