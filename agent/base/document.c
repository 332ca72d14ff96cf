#include "base/document.h"

#include <string.h>
#include <yaml.h>

#include "base/buffer.h"
#include "base/excerpt.h"
#include "base/file.h"
#include "base/guid.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/text.h"

#define BACKSLASH_HINT "; put text with backslashes in single quotes"

struct weight {
    size_t nodes;
    size_t text_bytes;
};

struct anchor {
    struct node *node;
    struct weight weight; /* What an alias of it stands for, */
    size_t height;        /* and how many levels. */
};

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event; /* The next one to consume. */
    struct arena *arena;
    const char *name;
    struct node_source *source;
    struct findings *findings;
    struct map anchors;
    struct node reached; /* The place of the last node, from which the next is found. */
    struct weight weight;
    size_t deepest; /* The lowest level reached within the node being read. */
    struct error *err;
};

static struct node start_of(const struct parser *parser)
{
    return (struct node){
        .file = parser->name, .source = parser->source, .line = 1, .column = 1, .text = ""};
}

static struct node place_of(struct parser *parser, yaml_mark_t mark)
{
    excerpt_move_to(&parser->reached, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1);
    struct node place = parser->reached;
    place.line = (uint32_t)mark.line + 1;
    place.column = (uint32_t)mark.column + 1;
    return place;
}

/* The slips behind libyaml's words. */
static const struct {
    const char *problem;
    const char *cause;
} slips[] = {
    {"escape", "a backslash in double quotes starts an escape" BACKSLASH_HINT},
    {"hexdecimal", "a backslash in double quotes starts an escape" BACKSLASH_HINT},
    {"mapping values are not allowed",
     "a second ': ' in one value; put quotes around the value, or check this line's indentation"},
    {"cannot start any token", "a value that starts with this character needs quotes"},
    {"could not find expected ':'", "expected 'key: value', with a space after the colon"},
};

static const char *hint_for(const char *problem)
{
    if (strstr(problem, "expected ',' or") != NULL) {
        return "; close the bracket, or put quotes around a value that holds a comma, a bracket or "
               "': '";
    }
    if (strstr(problem, "expected key") != NULL || strstr(problem, "expected '-'") != NULL) {
        return "; check the indentation, and that quotes enclose a whole value";
    }
    return "";
}

static bool syntax_error(struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml->error == YAML_MEMORY_ERROR) {
        return error_no_memory(parser->err);
    }
    bool lacks_colon = strstr(yaml->problem, "expected ':'") != NULL;
    parser->reached = start_of(parser);
    struct node place = place_of(parser, lacks_colon ? yaml->context_mark : yaml->problem_mark);
    if (yaml->error == YAML_READER_ERROR) {
        excerpt_move(&place, parser->source->text + yaml->problem_offset);
    }
    const char *line = excerpt_find_line(&place);
    if (line[strspn(line, " ")] == '\t') {
        return node_fail(&place, parser->err, "this line is indented with a tab; use spaces");
    }
    if (text_starts_with(line, "```")) {
        return node_fail(&place, parser->err, "this is a Markdown fence; remove the line");
    }
    if (*excerpt_find(&place) == '\t') {
        return node_fail(&place, parser->err, "a tab cannot stand here; use spaces");
    }
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        if (strstr(yaml->problem, slips[i].problem) != NULL) {
            return node_fail(&place, parser->err, "%s", slips[i].cause);
        }
    }
    node_fail(&place, parser->err, "%s", yaml->problem);
    if (yaml->context != NULL) {
        error_append(parser->err, " %s that starts on line %zu", yaml->context,
                     yaml->context_mark.line + 1);
    }
    return error_append(parser->err, "%s", hint_for(yaml->problem));
}

static bool advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) != 0 || syntax_error(parser);
}

static bool account(struct parser *parser, const struct node *place, struct weight weight,
                    size_t depth)
{
    parser->weight.nodes += weight.nodes;
    parser->weight.text_bytes += weight.text_bytes;
    parser->deepest = depth > parser->deepest ? depth : parser->deepest;
    if (depth > DOCUMENT_MAX_DEPTH) {
        return node_fail(place, parser->err, "nested deeper than %d levels", DOCUMENT_MAX_DEPTH);
    }
    if (parser->weight.text_bytes > DOCUMENT_MAX_TEXT_BYTES) {
        return node_fail(place, parser->err, "more than %d MiB of text, aliases included",
                         DOCUMENT_MAX_TEXT_BYTES >> 20);
    }
    return parser->weight.nodes <= DOCUMENT_MAX_NODES ||
           node_fail(place, parser->err, "more than %d values, aliases included",
                     DOCUMENT_MAX_NODES);
}

static struct node *read_alias(struct parser *parser, size_t depth)
{
    struct node place = place_of(parser, parser->event.start_mark);
    const char *name = (const char *)parser->event.data.alias.anchor;
    const struct anchor *anchor = map_find(&parser->anchors, name, strlen(name));
    if (anchor == NULL) {
        node_fail(&place, parser->err,
                  "*%.80s has no anchor before it; put quotes around text that starts with '*'",
                  parser->source->is_private ? "NAME" : name);
        return NULL;
    }
    bool ok = account(parser, &place, anchor->weight, depth + anchor->height) && advance(parser);
    return ok ? anchor->node : NULL;
}

/* In double quotes, C:\new holds a line break, C:\ProgramData and C:\Logs hold rarer ones, and
 * C:\x64 is C:d. Elsewhere \x stays, since that is how programs write other scripts. */
static bool check_escapes(const struct node *node, size_t length, struct error *err)
{
    static const char message[] =
        "in double quotes, a backslash and a letter make another character" BACKSLASH_HINT;
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)node->text[i] < ' ') {
            return node_fail_at(node, i, err, "%s", message);
        }
    }
    const char *start = excerpt_find_in_scalar(node, 0);
    for (const char *at = start; *at != '"' && *at != '\0'; at++) {
        bool follows_drive = at - start == 2 && at[-1] == ':';
        if (*at == '\\' && at[1] != '\0' &&
            strchr(follows_drive ? "LNP_x" : "LNP_", *++at) != NULL) {
            struct node place = *node;
            excerpt_move(&place, at - 1);
            return node_fail(&place, err, "%s", message);
        }
    }
    return true;
}

static bool read_scalar(struct parser *parser, struct node *node)
{
    const char *text = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    node->quoted = parser->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->text = arena_copy(parser->arena, text, length);
    if (node->text == NULL) {
        return error_no_memory(parser->err);
    }
    bool ok = parser->event.data.scalar.style != YAML_DOUBLE_QUOTED_SCALAR_STYLE ||
              check_escapes(node, length, parser->err);
    node->is_refused = !ok;
    return findings_keep(parser->findings, ok, parser->err) && advance(parser);
}

static bool check_key(const struct node *key, struct map *seen, struct error *err)
{
    size_t length = strlen(key->text);
    if (key->kind != NODE_SCALAR) {
        return node_fail(key, err, "a key must be plain text; quote a value that holds ': '");
    }
    if (!key->quoted && strcmp(key->text, "<<") == 0) {
        return node_fail(key, err, "merge keys (<<) are not supported");
    }
    uint32_t *line = map_find(seen, key->text, length);
    if (line != NULL) {
        return node_fail(key, err, "duplicate key '%.80s' (also on line %u)", key->text,
                         (unsigned)*line);
    }
    line = map_insert(seen, key->text, length);
    if (line == NULL) {
        return error_no_memory(err);
    }
    *line = key->line;
    return true;
}

static struct node *read_node(struct parser *parser, size_t depth);

static bool read_item(struct parser *parser, size_t depth, struct buffer *items)
{
    struct node *item = read_node(parser, depth + 1);
    buffer_append(items, &item, sizeof(struct node *));
    return item != NULL && (!items->failed || error_no_memory(parser->err));
}

/* A pair whose key is refused is left out. */
static bool read_pair(struct parser *parser, size_t depth, struct map *seen, struct buffer *keys,
                      struct buffer *items)
{
    struct node *key = read_node(parser, depth + 1);
    if (key == NULL) {
        return false;
    }
    if (!check_key(key, seen, parser->err)) {
        return findings_keep(parser->findings, false, parser->err) &&
               read_node(parser, depth + 1) != NULL;
    }
    buffer_append(keys, &key, sizeof(struct node *));
    return keys->failed ? error_no_memory(parser->err) : read_item(parser, depth, items);
}

static bool read_collection(struct parser *parser, struct node *node, size_t depth)
{
    bool is_map = parser->event.type == YAML_MAPPING_START_EVENT;
    yaml_event_type_t end = is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    struct buffer keys = {0};
    struct buffer items = {0};
    struct map seen;
    map_init(&seen, sizeof(uint32_t));
    node->kind = is_map ? NODE_MAP : NODE_LIST;
    bool ok = advance(parser);
    while (ok && parser->event.type != end) {
        ok = is_map ? read_pair(parser, depth, &seen, &keys, &items)
                    : read_item(parser, depth, &items);
    }
    node->count = items.length / sizeof(struct node *);
    if (ok) {
        node->keys = (void *)arena_copy(parser->arena, keys.data, keys.length);
        node->items = (void *)arena_copy(parser->arena, items.data, items.length);
        ok = node->keys != NULL && node->items != NULL ? advance(parser)
                                                       : error_no_memory(parser->err);
    }
    map_deinit(&seen);
    buffer_deinit(&keys);
    buffer_deinit(&items);
    return ok;
}

/* Windows shows GUIDs in braces, which to YAML make a map of one key without a value. */
static bool restore_guid(struct parser *parser, struct node *node)
{
    if (node->kind != NODE_MAP || node->count != 1 || node->items[0]->kind != NODE_SCALAR ||
        node->items[0]->text[0] != '\0') {
        return true;
    }
    const char *key = node->keys[0]->text;
    struct guid guid;
    char text[GUID_TEXT_SIZE + 2];
    if (*key == '{' || !guid_parse(key, &guid)) {
        return true;
    }
    (void)snprintf(text, sizeof text, "{%s}", key);
    node->kind = NODE_SCALAR;
    node->count = 0;
    node->text = arena_strdup(parser->arena, text);
    return node->text != NULL || error_no_memory(parser->err);
}

static bool remember_anchor(struct parser *parser, const char *name, struct anchor anchor)
{
    struct anchor *slot = map_find(&parser->anchors, name, strlen(name));
    slot = slot != NULL ? slot : map_insert(&parser->anchors, name, strlen(name));
    if (slot == NULL) {
        return error_no_memory(parser->err);
    }
    *slot = anchor;
    return true;
}

/* The three kinds of node event start with the same members, so any of them serves here. */
static bool read_properties(struct parser *parser, const struct node *node, const char **anchor)
{
    const char *name = (const char *)parser->event.data.scalar.anchor;
    if (parser->event.data.scalar.tag != NULL) {
        return node_fail(node, parser->err,
                         "tags are not supported; quote an expression that starts with '!'");
    }
    *anchor = name == NULL ? NULL : arena_strdup(parser->arena, name);
    return name == NULL || *anchor != NULL || error_no_memory(parser->err);
}

static struct node *read_node(struct parser *parser, size_t depth)
{
    if (parser->event.type == YAML_ALIAS_EVENT) {
        return read_alias(parser, depth);
    }
    struct node *node = arena_alloc(parser->arena, sizeof *node);
    if (node == NULL) {
        error_no_memory(parser->err);
        return NULL;
    }
    *node = place_of(parser, parser->event.start_mark);
    bool is_scalar = parser->event.type == YAML_SCALAR_EVENT;
    struct weight own = {1, is_scalar ? parser->event.data.scalar.length : 0};
    struct weight before = parser->weight;
    size_t deepest_before = parser->deepest;
    const char *name = NULL;
    parser->deepest = 0;
    bool ok = read_properties(parser, node, &name) && account(parser, node, own, depth) &&
              (is_scalar ? read_scalar(parser, node) : read_collection(parser, node, depth)) &&
              restore_guid(parser, node);
    if (ok && name != NULL) {
        struct weight whole = {parser->weight.nodes - before.nodes,
                               parser->weight.text_bytes - before.text_bytes};
        ok = remember_anchor(parser, name, (struct anchor){node, whole, parser->deepest - depth});
    }
    return ok && account(parser, node, (struct weight){0}, deepest_before) ? node : NULL;
}

static struct node *read_stream(struct parser *parser)
{
    if (!advance(parser) || !advance(parser)) { /* NOLINT(misc-redundant-expression) */
        return NULL;
    }
    if (parser->event.type == YAML_STREAM_END_EVENT) {
        struct node empty = start_of(parser);
        empty.kind = NODE_MAP;
        struct node *root = (void *)arena_copy(parser->arena, &empty, sizeof empty);
        return root != NULL || error_no_memory(parser->err) ? root : NULL;
    }
    struct node *root = advance(parser) ? read_node(parser, 1) : NULL;
    if (root == NULL || !advance(parser)) {
        return NULL;
    }
    if (parser->event.type != YAML_STREAM_END_EVENT) {
        struct node place = place_of(parser, parser->event.start_mark);
        node_fail(&place, parser->err, "a file holds one document, and a second starts here");
        return NULL;
    }
    return root;
}

/* A configuration stays private when it is given in the place of another kind of file. */
static bool has_exporters(const char *text)
{
    for (; *text != '\0'; text++) {
        if (text_starts_with_nocase(text, "exporters:")) {
            return true;
        }
    }
    return false;
}

/* libyaml would keep any number of them, and compare each with all the others. */
static bool check_directives(const struct parser *parser)
{
    const char *text = parser->source->text;
    for (const char *at = strstr(text, "%TAG"); at != NULL; at = strstr(at + 1, "%TAG")) {
        if (at == text || strchr("\n\r\x85\xA8\xA9\xBF", at[-1]) != NULL) { /* A break or BOM. */
            struct node place = start_of(parser);
            excerpt_move(&place, at);
            return node_fail(&place, parser->err, "tags are not supported");
        }
    }
    return true;
}

/* libyaml calls malloc, so the most that it can take is set aside, untouched, while it works. That
 * is its two buffers, and a text that has grown by its escapes and then doubled. */
static struct node *read_within_limit(struct parser *parser, size_t length)
{
    void *allowance = mem_alloc((size_t)128 * 1024 + 4 * length);
    struct node *root =
        allowance != NULL || error_no_memory(parser->err) ? read_stream(parser) : NULL;
    mem_free(allowance);
    return root;
}

static struct node *parse(struct parser *parser, const char *name, const char *text, size_t length,
                          bool is_private)
{
    parser->name = arena_strdup(parser->arena, name);
    parser->source = arena_alloc(parser->arena, sizeof *parser->source);
    const char *copy = arena_copy(parser->arena, text, length);
    if (parser->name == NULL || parser->source == NULL || copy == NULL ||
        yaml_parser_initialize(&parser->yaml) == 0) {
        error_no_memory(parser->err);
        return NULL;
    }
    *parser->source = (struct node_source){copy, is_private || has_exporters(copy)};
    parser->reached = start_of(parser);
    map_init(&parser->anchors, sizeof(struct anchor));
    yaml_parser_set_input_string(&parser->yaml, (const unsigned char *)copy, length);
    struct node *root = check_directives(parser) ? read_within_limit(parser, length) : NULL;
    yaml_event_delete(&parser->event);
    yaml_parser_delete(&parser->yaml);
    map_deinit(&parser->anchors);
    return root;
}

struct node *document_parse(struct arena *arena, const char *name, const char *text, size_t length,
                            struct error *err)
{
    return parse(&(struct parser){.arena = arena, .err = err}, name, text, length, false);
}

struct node *document_read(struct arena *arena, const char *path, bool is_private,
                           struct findings *findings, struct error *err)
{
    struct parser parser = {.arena = arena, .findings = findings, .err = err};
    struct buffer text = {0};
    struct node *root = NULL;
    if (file_read_text(path, DOCUMENT_MAX_BYTES, &text, err)) {
        root = parse(&parser, path, text.data, text.length, is_private);
    } else {
        err->kind = err->kind == ERROR_KIND_IO ? ERROR_KIND_USAGE : err->kind;
        node_wrap(&(struct node){.file = path, .text = ""}, err);
    }
    buffer_deinit(&text);
    return root;
}
