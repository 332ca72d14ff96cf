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

struct param *pack_find_param(const struct pack *pack, const char *name, const struct node *place,
                              size_t offset, struct error *err)
{
    for (size_t i = 0; i < pack->param_count; i++) {
        if (text_equal_nocase(pack->params[i].name, name)) {
            return &pack->params[i];
        }
    }
    struct suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < pack->param_count; i++) {
        suggestion_offer(&nearest, pack->params[i].name);
    }
    node_fail_at(place, offset, err, "pack %s has no param '%.80s'", pack->name, name);
    suggestion_append(&nearest, err);
    return NULL;
}

/* Reads a value of the type that the param's default has. */
static bool read_like(struct loader *loader, const struct pack *pack, const struct param *param,
                      const struct node *node, struct value *value)
{
    static const char *const wanted[] = {[VALUE_BOOL] = "true or false",
                                         [VALUE_INT] = "a whole number",
                                         [VALUE_FLOAT] = "a number",
                                         [VALUE_STR] = "text",
                                         [VALUE_DUR] = "a duration such as 0s or 500ms"};
    enum value_type type = param->value.type;
    struct value read = literal_of(node->text, type == VALUE_STR);
    if (type == VALUE_FLOAT && read.type == VALUE_INT) {
        read = value_float(value_to_double(read));
    }
    if (node->kind != NODE_SCALAR || read.type != type) {
        return node_fail(node, loader->err, "%s.%s takes %s, not '%.80s'", pack->name, param->name,
                         wanted[type], node->text);
    }
    *value = read;
    return true;
}

static bool read_items(struct loader *loader, const struct pack *pack, struct param *param,
                       const struct node *node)
{
    size_t count = node_list_count(node);
    if (count > PARAM_MAX_ITEMS) {
        return node_fail(node, loader->err, "more than %d items", PARAM_MAX_ITEMS);
    }
    struct value *items = loader_alloc(loader, count, sizeof *items);
    bool ok = items != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = read_like(loader, pack, param, node_list_item(node, i), &items[i]);
    }
    param->items = items;
    param->item_count = ok ? count : 0;
    return ok;
}

/* A list has the type of its first item, and is of text if it has none. */
static bool read_default(struct loader *loader, const struct pack *pack, struct param *param)
{
    const struct node *node = param->node;
    if (node->kind != NODE_LIST) {
        return read_literal(loader, node, &param->value);
    }
    if (node->count == 0) {
        param->value = value_str("", 0);
    } else if (!read_literal(loader, node->items[0], &param->value)) {
        return false;
    }
    param->is_list = true;
    return read_items(loader, pack, param, node);
}

static bool override(struct loader *loader, const struct pack *pack, struct param *param,
                     const struct node *node)
{
    bool ok = param->value.type == VALUE_NULL || /* Its default was a mistake. */
              (param->is_list ? read_items(loader, pack, param, node)
                              : read_like(loader, pack, param, node, &param->value));
    param->node = ok ? node : param->node;
    return ok;
}

static struct node *make_setting(struct loader *loader, const char *text, size_t length)
{
    struct node *node = loader_alloc(loader, 1, sizeof *node);
    if (node != NULL) {
        *node = (struct node){.file = "--set", .text = loader_copy(loader, text, length)};
    }
    return node == NULL || node->text == NULL ? NULL : node;
}

static struct node *split_setting(struct loader *loader, const char *text)
{
    struct node *list = make_setting(loader, "", 0);
    struct node **items = loader_alloc(loader, PARAM_MAX_ITEMS + 1, sizeof(struct node *));
    if (list == NULL || items == NULL) {
        return NULL;
    }
    list->kind = NODE_LIST;
    list->items = items;
    while (*text != '\0' && list->count <= PARAM_MAX_ITEMS) {
        size_t length = strcspn(text, ",");
        items[list->count] = make_setting(loader, text, length);
        if (items[list->count++] == NULL) {
            return NULL;
        }
        text += length + strspn(text + length, ", ");
    }
    return list;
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
    const struct node *place = make_setting(loader, name, (size_t)(equals - name));
    struct param *param =
        place == NULL ? NULL : pack_find_param(pack, place->text, place, 0, loader->err);
    if (param == NULL) {
        return false;
    }
    const char *text = equals + 1;
    const struct node *value =
        param->is_list ? split_setting(loader, text) : make_setting(loader, text, strlen(text));
    return value != NULL && override(loader, pack, param, value);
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
        ok = loader_keep(loader, read_default(loader, pack, &pack->params[i]));
    }
    for (size_t i = 0; ok && overrides != NULL && i < overrides->count; i++) {
        const struct node *name = overrides->keys[i];
        struct param *param = pack_find_param(pack, name->text, name, 0, loader->err);
        ok = loader_keep(loader,
                         param != NULL && override(loader, pack, param, overrides->items[i]));
    }
    for (size_t i = 0; ok && i < loader->request->setting_count; i++) {
        ok = loader_keep(loader, apply_setting(loader, pack, loader->request->settings[i]));
    }
    return ok;
}

bool pack_literal(struct loader *loader, const struct pack *pack, const struct node *map,
                  const char *key, const struct node **value)
{
    const struct node *node = node_get(map, key);
    if (node != NULL && text_starts_with(node->text, "param.")) {
        const struct param *param =
            pack_find_param(pack, node->text + strlen("param."), node, 0, loader->err);
        if (param == NULL) {
            return false;
        }
        node = param->value.type == VALUE_NULL ? NULL : param->node;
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

bool pack_read_rate(struct loader *loader, const struct pack *pack, const struct node *map,
                    double *per_second)
{
    enum { DEFAULT_RATE = 10 };
    const struct node *node = NULL;
    struct value rate = value_int(DEFAULT_RATE);
    if (!pack_literal(loader, pack, map, "rate", &node)) {
        return false;
    }
    if (node != NULL && (!quantity_parse(node->text, &rate) || rate.type == VALUE_DUR ||
                         value_to_double(rate) < 0)) {
        return node_fail(node, loader->err,
                         "expected a number per second, 0 or more, found '%.80s'", node->text);
    }
    *per_second = value_to_double(rate);
    return true;
}

static bool read_typed(struct loader *loader, const struct node *node, struct value *value,
                       enum type *type)
{
    if (!read_literal(loader, node, value)) {
        return false;
    }
    enum type joined = TYPE_NULL;
    if (!type_join(*type, (enum type)value->type, &joined)) {
        return node_fail(node, loader->err, "'%.80s' is %s, but the entries before it are %s",
                         node->text, value_type_name(value->type), type_name(*type));
    }
    *type = joined;
    return true;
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
        ok = loader_keep(loader, read_map(loader, section->items[i], &pack->maps[i]));
    }
    return ok;
}
