#include "base/node.h"

#include <inttypes.h>
#include <string.h>

#include "base/excerpt.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "base/timestamp.h"

/* Messages cut a long value, but none to less than this. */
enum { MIN_CUT_BYTES = 40 };

/* How much of `text` stands at `at` as a word of its own. A path's slashes may have been turned. */
static size_t match_value(const char *message, const char *at, const char *text)
{
    size_t length = 0;
    while (text[length] != '\0' &&
           (at[length] == text[length] || (at[length] == '/' && text[length] == '\\'))) {
        length++;
    }
    bool is_whole = text[length] == '\0' && !ascii_is_word(at[length]) &&
                    (at == message || !ascii_is_word(at[-1]));
    return is_whole || length >= MIN_CUT_BYTES ? length : 0;
}

static bool hide_expansion(const struct node *node, bool only_in_quotes, struct error *err)
{
    const struct error told = *err;
    for (const char *at = told.message; *at != '\0'; at++) {
        size_t length = match_value(told.message, at, node->text);
        if (length > 0 && (!only_in_quotes || (at > told.message && at[-1] == '\''))) {
            error_set(err, told.kind, "%.*s%.80s%s", (int)(at - told.message), told.message,
                      node->written, at + length);
            return true;
        }
    }
    return false;
}

/* A short value may also be one of the message's own words, so its place in quotes comes first.
 * NOLINTNEXTLINE(misc-no-recursion): DOCUMENT_MAX_DEPTH bounds it. */
static void hide_expansions(const struct node *node, struct error *err)
{
    for (size_t i = 0; i < node->count; i++) {
        hide_expansions(node->items[i], err);
    }
    if (node->written != NULL && !hide_expansion(node, true, err)) {
        hide_expansion(node, false, err);
    }
}

bool node_wrap(const struct node *node, struct error *err)
{
    hide_expansions(node, err);
    struct error cause = *err;
    error_set(err, cause.kind, "%.400s", node->file);
    err->place.file_length = (uint16_t)strlen(err->message);
    if (node->line != 0) { /* Otherwise the value came from the command line. */
        error_append(err, ":%" PRIu32 ":%" PRIu32, node->line, node->column);
    }
    err->place.prefix_length = (uint16_t)(strlen(err->message) + strlen(": "));
    err->place.is_sequel = node->is_refused;
    err->place.line = node->line;
    err->place.column = node->column;
    error_append(err, ": %s", cause.message);
    if (node->source != NULL) {
        excerpt_quote(node, err);
    }
    return false;
}

bool node_fail_at(const struct node *node, size_t offset, struct error *err, const char *format,
                  ...)
{
    va_list args;
    va_start(args, format);
    error_setv(err, ERROR_KIND_USAGE, format, args);
    va_end(args);
    struct node place = *node;
    if (node->source != NULL && node->written == NULL && node->text[0] != '\0') {
        excerpt_move(&place, excerpt_find_in_scalar(node, offset));
    }
    return node_wrap(&place, err);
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
    if (node->kind == NODE_MAP && node->count == 1 && is_blank(node->items[0])) {
        return node_fail(node, err, "expected %s, found a map; put quotes around text in braces",
                         what);
    }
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
    if (value != NULL) {
        return value;
    }
    /* A misspelt key is one mistake, so it is told in the words of node_check_key. */
    for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++) {
        struct suggestion nearest = suggestion_for(map->keys[i]->text);
        suggestion_offer(&nearest, key);
        if (nearest.distance <= (strlen(key) + 2) / 4) {
            node_check_key(map, i, (const char *const[]){key, NULL}, err);
            return NULL;
        }
    }
    node_fail(map, err, "'%s' is missing", key);
    return NULL;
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

/* What only looks like a key is not shown, as it may be a piece of a secret. */
static bool fail_stray_text(const struct node *map, size_t index, struct error *err)
{
    const struct node *key = map->keys[index];
    if (map->count == 1 && strchr(key->text, '-') != NULL &&
        key->text[strspn(key->text, "-0123456789abcdefABCDEF")] == '\0') {
        return node_fail(map, err, "this is not a GUID of 8-4-4-4-12 hex digits");
    }
    if (strchr(key->text, ':') != NULL) {
        return node_fail_at(key, strcspn(key->text, ":"), err, "put a space after a key's colon");
    }
    return node_fail(key, err,
                     "expected 'key: value'; within braces, put quotes around a value that holds "
                     "a comma");
}

static bool is_stray_text(const struct node *map, size_t index)
{
    const struct node *key = map->keys[index];
    return key->source != NULL && !key->quoted && is_blank(map->items[index]) &&
           !map->items[index]->quoted && *excerpt_find_in_scalar(key, strlen(key->text)) != ':';
}

bool node_check_key(const struct node *map, size_t index, const char *const *keys,
                    struct error *err)
{
    const struct node *key = map->keys[index];
    size_t known = 0;
    if (find_name(key->text, keys, &known)) {
        return node_get(map, key->text) == map->items[index] ||
               node_fail(key, err, "duplicate key '%s'", key->text);
    }
    if (is_stray_text(map, index)) {
        return fail_stray_text(map, index, err);
    }
    node_fail(key, err, "unknown key '%.80s'", key->text);
    return suggestion_from_list(key->text, keys, err);
}

bool node_check_map(const struct node *node, const char *const *keys, struct error *err)
{
    if (node == NULL || is_blank(node)) {
        return true;
    }
    if (node->kind == NODE_SCALAR && node->source != NULL && node->source->is_private) {
        return node_fail(node, err, "expected a map of keys and values, found text");
    }
    if (node->kind != NODE_MAP) {
        return expected(node, "a map of keys and values", err);
    }
    for (size_t i = 0; keys != NULL && i < node->count; i++) {
        if (!node_check_key(node, i, keys, err)) {
            return false;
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
        return expected(node, "a whole number", err);
    }
    if (value.negative || value.u < min || value.u > max) {
        return node_fail(node, err, "%s is outside the range of %" PRIu64 " to %" PRIu64,
                         node->text, min, max);
    }
    *number = value.u;
    return true;
}

/* Divides a size down to the largest unit that it is a multiple of, and returns that. */
static const char *take_unit(uint64_t *size)
{
    static const char *const units[] = {" bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && *size > 0 && *size % KIB == 0; unit++) {
        *size /= KIB;
    }
    return units[unit];
}

bool node_read_size(const struct node *node, uint64_t min, uint64_t max, uint64_t *bytes,
                    struct error *err)
{
    struct value value;
    if (node == NULL) {
        return true;
    }
    if (!quantity_parse(node->text, &value) || value.type != VALUE_INT) {
        return expected(node, "a size in bytes, KiB, MiB or GiB", err);
    }
    if (value.negative || value.u < min || value.u > max) {
        const char *min_unit = take_unit(&min);
        const char *max_unit = take_unit(&max);
        return node_fail(node, err, "%s is outside the range of %" PRIu64 "%s to %" PRIu64 "%s",
                         node->text, min, min_unit, max, max_unit);
    }
    *bytes = value.u;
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
