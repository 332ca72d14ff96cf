#include "base/node.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "base/timestamp.h"

bool node_wrap(const struct node *node, struct error *err)
{
    if (node->line == 0) { /* The value came from the command line. */
        return error_wrap(err, "%s", node->file);
    }
    return error_wrap(err, "%s:%" PRIu32 ":%" PRIu32, node->file, node->line, node->column);
}

bool node_fail(const struct node *node, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_setv(err, ERROR_KIND_USAGE, format, args);
    va_end(args);
    return node_wrap(node, err);
}

static bool is_blank(const struct node *node)
{
    return node->kind == NODE_SCALAR && node->text[0] == '\0';
}

static bool expected(const struct node *node, const char *what, struct error *err)
{
    if (node->kind != NODE_SCALAR) {
        return node_fail(node, err, "expected %s, found a %s", what,
                         node->kind == NODE_LIST ? "list" : "map");
    }
    if (is_blank(node)) {
        return node_fail(node, err, "expected %s, found nothing", what);
    }
    return node_fail(node, err, "expected %s, found '%.80s'", what, node->text);
}

const struct node *node_get(const struct node *map, const char *key)
{
    for (size_t i = 0; map != NULL && map->kind == NODE_MAP && i < map->count; i++) {
        if (text_equal_nocase(map->keys[i]->text, key)) {
            return map->items[i];
        }
    }
    return NULL;
}

const struct node *node_require(const struct node *map, const char *key, struct error *err)
{
    const struct node *value = node_get(map, key);
    if (value == NULL) {
        node_fail(map, err, "'%s' is missing", key);
    }
    return value;
}

static bool find_name(const char *text, const char *const *names, size_t *index)
{
    for (size_t i = 0; names[i] != NULL; i++) {
        if (text_equal_nocase(text, names[i])) {
            *index = i;
            return true;
        }
    }
    return false;
}

bool node_check_map(const struct node *node, const char *const *keys, struct error *err)
{
    if (node == NULL || is_blank(node)) {
        return true;
    }
    if (node->kind != NODE_MAP) {
        return expected(node, "a map of keys and values", err);
    }
    for (size_t i = 0; keys != NULL && i < node->count; i++) {
        const struct node *key = node->keys[i];
        size_t index = 0;
        if (!find_name(key->text, keys, &index)) {
            node_fail(key, err, "unknown key '%.80s'", key->text);
            return suggestion_from_list(key->text, keys, err);
        }
        if (node_get(node, key->text) != node->items[i]) {
            return node_fail(key, err, "duplicate key '%s'", key->text);
        }
    }
    return true;
}

size_t node_list_count(const struct node *node)
{
    if (node == NULL || is_blank(node)) {
        return 0;
    }
    return node->kind == NODE_LIST ? node->count : 1;
}

const struct node *node_list_item(const struct node *node, size_t index)
{
    return node->kind == NODE_LIST ? node->items[index] : node;
}

bool node_read_text(const struct node *node, const char **text, struct error *err)
{
    if (node == NULL) {
        return true;
    }
    if (node->text[0] == '\0') {
        return expected(node, "text", err);
    }
    *text = node->text;
    return true;
}

bool node_read_bool(const struct node *node, bool *truth, struct error *err)
{
    static const char *const names[] = {"false", "true", NULL};
    size_t index = 0;
    if (node == NULL) {
        return true;
    }
    if (!find_name(node->text, names, &index)) {
        return expected(node, "true or false", err);
    }
    *truth = index == 1;
    return true;
}

bool node_read_uint(const struct node *node, uint64_t min, uint64_t max, uint64_t *number,
                    struct error *err)
{
    struct value value;
    if (node == NULL) {
        return true;
    }
    if (!quantity_parse(node->text, &value) || value.type != VALUE_INT) {
        return expected(node, "a whole number (sizes take KiB, MiB or GiB)", err);
    }
    if (value.negative || value.u < min || value.u > max) {
        return node_fail(node, err, "%s is outside the range of %" PRIu64 " to %" PRIu64,
                         node->text, min, max);
    }
    *number = value.u;
    return true;
}

bool node_read_duration(const struct node *node, int64_t min_ns, int64_t max_ns, int64_t *ns,
                        struct error *err)
{
    struct value value;
    if (node == NULL) {
        return true;
    }
    if (!quantity_parse(node->text, &value) || value.type != VALUE_DUR) {
        return expected(node, "a duration such as 500ms, 30s or 5m", err);
    }
    if (value.i < min_ns) {
        return node_fail(node, err, "%s is below the minimum of %gs", node->text,
                         (double)min_ns / (double)NS_PER_SECOND);
    }
    if (value.i > max_ns) {
        return node_fail(node, err, "%s is above the maximum of %gs", node->text,
                         (double)max_ns / (double)NS_PER_SECOND);
    }
    *ns = value.i;
    return true;
}

bool node_read_choice(const struct node *node, const char *const *names, size_t *index,
                      struct error *err)
{
    if (node == NULL || find_name(node->text, names, index)) {
        return true;
    }
    expected(node, "a known value", err);
    for (size_t i = 0; names[i] != NULL; i++) {
        error_append(err, "%s%s", i == 0 ? "; choose from " : ", ", names[i]);
    }
    return false;
}
