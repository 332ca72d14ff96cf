/* pack_constants.c: a pack's params and maps. */
#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "rules/loader.h"
#include "rules/types.h"

/* Quotes make text of anything. */
static struct value literal_of(const char *text, bool quoted)
{
    struct value value;
    if (!quoted && (text_equal_nocase(text, "true") || text_equal_nocase(text, "false"))) {
        return value_bool(ascii_lower(*text) == 't');
    }
    return !quoted && quantity_parse(text, &value) ? value : value_str(text, strlen(text));
}

static bool read_literal(struct loader *loader, const struct node *node, struct value *value)
{
    if (node->kind != NODE_SCALAR) {
        return node_fail(node, loader->err, "expected a number, duration, boolean or text");
    }
    *value = literal_of(node->text, node->quoted);
    return true;
}

static struct param *find_param(const struct pack *pack, const char *name, const struct node *place,
                                struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < pack->param_count; i++) {
        if (text_equal_nocase(pack->params[i].name, name)) {
            return &pack->params[i];
        }
        suggestion_offer(&nearest, pack->params[i].name);
    }
    node_fail(place, err, "pack %s has no param '%.80s'", pack->name, name);
    suggestion_append(&nearest, err);
    return NULL;
}

const struct param *pack_find_param(const struct pack *pack, const char *name,
                                    const struct node *place, struct error *err)
{
    return find_param(pack, name, place, err);
}

static bool override(struct loader *loader, struct pack *pack, const struct node *name,
                     const struct node *node)
{
    static const char *const wanted[] = {[VALUE_BOOL] = "true or false",
                                         [VALUE_INT] = "a whole number",
                                         [VALUE_FLOAT] = "a number",
                                         [VALUE_STR] = "text",
                                         [VALUE_DUR] = "a duration such as 0s or 500ms"};
    struct param *param = find_param(pack, name->text, name, loader->err);
    if (param == NULL) {
        return false;
    }
    struct value value = literal_of(node->text, param->value.type == VALUE_STR);
    if (param->value.type == VALUE_FLOAT && value.type == VALUE_INT) {
        value = value_float(value_to_double(value));
    }
    if (node->kind != NODE_SCALAR || value.type != param->value.type) {
        return node_fail(node, loader->err, "%s.%s takes %s, not '%.80s'", pack->name, param->name,
                         wanted[param->value.type], node->text);
    }
    param->node = node;
    param->value = value;
    return true;
}

/* The form of each setting has been checked: PACK.PARAM=VALUE. */
static bool apply_setting(struct loader *loader, struct pack *pack, const char *setting)
{
    size_t length = strlen(pack->name);
    if (!text_starts_with_nocase(setting, pack->name) || setting[length] != '.') {
        return true;
    }
    const char *name = setting + length + 1;
    const char *equals = strchr(name, '=');
    struct node *nodes = loader_alloc(loader, 2, sizeof *nodes);
    if (nodes == NULL) {
        return false;
    }
    nodes[0] =
        (struct node){.file = "--set", .text = loader_copy(loader, name, (size_t)(equals - name))};
    nodes[1] = (struct node){.file = "--set", .text = equals + 1};
    return nodes[0].text != NULL && override(loader, pack, &nodes[0], &nodes[1]);
}

bool pack_read_params(struct loader *loader, struct pack *pack, const struct node *overrides)
{
    const struct node *section = node_get(pack->root, "params");
    if (!loader_check_section(loader, section, &pack->param_count) ||
        !node_check_map(overrides, NULL, loader->err)) {
        return false;
    }
    pack->params = loader_alloc(loader, pack->param_count, sizeof *pack->params);
    bool ok = pack->params != NULL;
    for (size_t i = 0; ok && i < pack->param_count; i++) {
        pack->params[i] = (struct param){.name = section->keys[i]->text, .node = section->items[i]};
        ok = read_literal(loader, section->items[i], &pack->params[i].value);
    }
    for (size_t i = 0; ok && overrides != NULL && i < overrides->count; i++) {
        ok = override(loader, pack, overrides->keys[i], overrides->items[i]);
    }
    for (size_t i = 0; ok && i < loader->request->setting_count; i++) {
        ok = apply_setting(loader, pack, loader->request->settings[i]);
    }
    return ok;
}

bool pack_literal(struct loader *loader, const struct pack *pack, const struct node *map,
                  const char *key, const struct node **value)
{
    const struct node *node = node_get(map, key);
    if (node != NULL && text_starts_with(node->text, "param.")) {
        const struct param *param =
            find_param(pack, node->text + strlen("param."), node, loader->err);
        if (param == NULL) {
            return false;
        }
        node = param->node;
    }
    *value = node;
    return true;
}

bool pack_read_uint(struct loader *loader, const struct pack *pack, const struct node *map,
                    const char *key, uint64_t max, size_t *number)
{
    const struct node *node = NULL;
    uint64_t wide = *number;
    bool ok = pack_literal(loader, pack, map, key, &node) &&
              node_read_uint(node, 1, max, &wide, loader->err);
    *number = (size_t)wide;
    return ok;
}

bool pack_read_duration(struct loader *loader, const struct pack *pack, const struct node *map,
                        const char *key, int64_t min_ns, int64_t *ns)
{
    const struct node *node = NULL;
    return pack_literal(loader, pack, map, key, &node) &&
           node_read_duration(node, min_ns, INT64_MAX, ns, loader->err);
}

static bool read_typed(struct loader *loader, const struct node *node, struct value *value,
                       enum type *type)
{
    if (!read_literal(loader, node, value)) {
        return false;
    }
    return type_join(*type, (enum type)value->type, type) ||
           node_fail(node, loader->err, "'%.80s' is %s, but the entries before it are %s",
                     node->text, value_type_name(value->type), type_name(*type));
}

static int compare_pairs(const void *a, const void *b)
{
    return value_compare(((const struct constant_pair *)a)->key,
                         ((const struct constant_pair *)b)->key);
}

static bool read_map(struct loader *loader, const struct node *node, struct constant_map *map)
{
    if (!node_check_map(node, NULL, loader->err)) {
        return false;
    }
    map->count = node->count;
    map->pairs = loader_alloc(loader, map->count, sizeof *map->pairs);
    bool ok = map->pairs != NULL;
    for (size_t i = 0; ok && i < map->count; i++) {
        ok = read_typed(loader, node->keys[i], &map->pairs[i].key, &map->key_type) &&
             read_typed(loader, node->items[i], &map->pairs[i].value, &map->value_type);
    }
    if (!ok) {
        return false;
    }
    qsort(map->pairs, map->count, sizeof *map->pairs, compare_pairs);
    for (size_t i = 1; i < map->count; i++) {
        if (compare_pairs(&map->pairs[i - 1], &map->pairs[i]) == 0) {
            char room[VALUE_TEXT_SIZE];
            return node_fail(node, loader->err, "map %s has the key %.80s twice", map->name,
                             value_to_text(map->pairs[i].key, room).text);
        }
    }
    return true;
}

bool pack_read_maps(struct loader *loader, struct pack *pack)
{
    const struct node *section = node_get(pack->root, "maps");
    if (!loader_check_section(loader, section, &pack->map_count)) {
        return false;
    }
    pack->maps = loader_alloc(loader, pack->map_count, sizeof *pack->maps);
    bool ok = pack->maps != NULL;
    for (size_t i = 0; ok && i < pack->map_count; i++) {
        pack->maps[i].name = section->keys[i]->text;
        ok = read_map(loader, section->items[i], &pack->maps[i]);
    }
    return ok;
}
