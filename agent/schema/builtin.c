#include "schema/builtin.h"

#include <stdlib.h>

#include "base/document.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "schema/layout.h"

enum { MAX_FIELDS = 64, MAX_PART_DEPTH = 4, MAX_WORD_BYTES = 96 };

static const struct {
    const char *name;
    uint8_t in_type;
    uint8_t out_type;
} types[] = {
    {"u32", FIELD_IN_UINT32, 0},
    {"ptr", FIELD_IN_POINTER, 0},
    {"u8", FIELD_IN_UINT8, 0},
    {"u16", FIELD_IN_UINT16, 0},
    {"u64", FIELD_IN_UINT64, 0},
    {"i8", FIELD_IN_INT8, 0},
    {"i16", FIELD_IN_INT16, 0},
    {"i32", FIELD_IN_INT32, 0},
    {"i64", FIELD_IN_INT64, 0},
    {"x32", FIELD_IN_HEX32, 0},
    {"x64", FIELD_IN_HEX64, 0},
    {"f64", FIELD_IN_DOUBLE, 0},
    {"str", FIELD_IN_ANSI, 0},
    {"wstr", FIELD_IN_UTF16, 0},
    {"bytes", FIELD_IN_BINARY, 0},
    {"time", FIELD_IN_FILETIME, 0},
    {"guid", FIELD_IN_GUID, 0},
    {"sid", FIELD_IN_SID, 0},
    {"token", FIELD_IN_TOKEN_SID, 0},
    {"port", FIELD_IN_UINT16, FIELD_OUT_PORT},
    {"ipv4", FIELD_IN_UINT32, FIELD_OUT_IPV4},
    {"ipv6", FIELD_IN_BINARY, FIELD_OUT_IPV6},
    {"sockaddr", FIELD_IN_BINARY, FIELD_OUT_SOCKADDR},
};

struct loader {
    struct schema_set *set;
    struct error *err;
    const struct node *parts; /* The provider's, or NULL. */
    struct schema_field fields[MAX_FIELDS];
    size_t field_count;
};

static bool read_type(struct loader *loader, const char *name, struct schema_field *field)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, name) == 0) {
            field->in_type = types[i].in_type;
            field->out_type = types[i].out_type;
            return true;
        }
    }
    struct suggestion suggestion = suggestion_for(name);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        suggestion_offer(&suggestion, types[i].name);
    }
    error_set(loader->err, ERROR_KIND_USAGE, "unknown type '%s'", name);
    return suggestion_append(&suggestion, loader->err);
}

/* Reads what stands between two brackets at the end of `word`, if anything, and cuts it off. */
static bool cut_extent(struct loader *loader, char *word, const char brackets[2],
                       struct extent *extent)
{
    char *text = strchr(word, brackets[0]);
    if (text == NULL || word[strlen(word) - 1] != brackets[1]) {
        return true;
    }
    word[strlen(word) - 1] = '\0';
    *text++ = '\0';

    char *end = NULL;
    unsigned long number = strtoul(text, &end, 10);
    struct schema earlier = {.fields = loader->fields, .top_count = loader->field_count};
    int index = schema_find_field(&earlier, text);
    if (strcmp(text, "*") == 0) {
        *extent = (struct extent){EXTENT_REST, 0};
    } else if (index >= 0) {
        *extent = (struct extent){EXTENT_FIELD, (uint16_t)index};
    } else if (end != text && *end == '\0' && number <= UINT16_MAX) {
        *extent = (struct extent){EXTENT_FIXED, (uint16_t)number};
    } else {
        return error_set(loader->err, ERROR_KIND_USAGE,
                         "'%s' is neither a number nor an earlier field", text);
    }
    return true;
}

/* Reads Name:type(length)[count]?, of which only the name is required. */
static bool read_field(struct loader *loader, char *word)
{
    if (loader->field_count == MAX_FIELDS) {
        return error_set(loader->err, ERROR_KIND_USAGE, "more than %d fields", MAX_FIELDS);
    }
    struct schema_field field = {.in_type = FIELD_IN_UINT32};
    char *last = &word[strlen(word) - 1];
    if (*last == '?') {
        field.is_optional = true;
        *last = '\0';
    }
    if (!cut_extent(loader, word, "[]", &field.count) ||
        !cut_extent(loader, word, "()", &field.length)) {
        return false;
    }
    char *type = strchr(word, ':');
    if (type != NULL) {
        *type++ = '\0';
        if (!read_type(loader, type, &field)) {
            return false;
        }
    }
    field.name = arena_strdup(&loader->set->arena, word);
    loader->fields[loader->field_count++] = field;
    return field.name != NULL || error_no_memory(loader->err);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_PART_DEPTH bounds it. */
static bool read_words(struct loader *loader, const char *text, size_t depth)
{
    for (text += strspn(text, " "); *text != '\0'; text += strspn(text, " ")) {
        char word[MAX_WORD_BYTES];
        size_t length = strcspn(text, " ");
        if (length >= sizeof word) {
            return error_set(loader->err, ERROR_KIND_USAGE, "a field is too long");
        }
        memcpy(word, text, length);
        word[length] = '\0';
        text += length;

        const struct node *part = word[0] == '$' ? node_get(loader->parts, word + 1) : NULL;
        if (word[0] == '$' && (part == NULL || depth == MAX_PART_DEPTH)) {
            return error_set(loader->err, ERROR_KIND_USAGE,
                             "part '%s' is unknown or nested too deep", word);
        }
        if (!(part != NULL ? read_words(loader, part->text, depth + 1)
                           : read_field(loader, word))) {
            return false;
        }
    }
    return true;
}

static bool read_layout(struct loader *loader, const struct node *node, struct schema *schema)
{
    loader->field_count = 0;
    if (node->kind != NODE_SCALAR) {
        return node_fail(node, loader->err, "expected fields, with spaces between them");
    }
    if (!read_words(loader, node->text, 0)) {
        return node_wrap(node, loader->err);
    }
    size_t count = loader->field_count;
    struct layout layout = {arena_array(&loader->set->arena, count, sizeof *layout.fields), count,
                            count};
    if (layout.fields == NULL) {
        return error_no_memory(loader->err);
    }
    memcpy(layout.fields, loader->fields, count * sizeof *layout.fields);
    schema->fields = layout.fields;
    schema->top_count = count;
    return layout_finish(&layout, loader->err) || node_wrap(node, loader->err);
}

/* Adds one version of each event that the entry lists. */
static bool add_events(struct loader *loader, const struct node *entry, struct schema *schema)
{
    const struct node *ids = node_require(entry, "ids", loader->err);
    const struct node *opcodes = node_get(entry, "opcodes");
    if (ids == NULL || !node_check_map(ids, NULL, loader->err)) {
        return false;
    }
    if (opcodes != NULL && node_list_count(opcodes) != ids->count) {
        return node_fail(opcodes, loader->err, "expected one opcode for each id");
    }
    for (size_t i = 0; i < ids->count; i++) {
        uint64_t id = 0;
        uint64_t opcode = 0;
        const struct node *given = opcodes == NULL ? NULL : node_list_item(opcodes, i);
        if (!node_read_uint(ids->keys[i], 0, UINT16_MAX, &id, loader->err) ||
            !node_read_uint(given, 0, UINT8_MAX, &opcode, loader->err)) {
            return false;
        }
        schema->id = (uint16_t)id;
        schema->opcode = (uint8_t)(schema->kind == EVENT_KIND_CLASSIC ? id : opcode);
        if (schema_set_find(loader->set, schema_key_of(schema)) != NULL) {
            return node_fail(ids->keys[i], loader->err, "version %d is described twice",
                             schema->version);
        }
        schema->name = arena_strdup(&loader->set->arena, ids->items[i]->text);
        schema->opcode_name = schema->kind == EVENT_KIND_CLASSIC ? schema->name : NULL;
        if (schema->name == NULL || !schema_set_add(loader->set, schema)) {
            return error_no_memory(loader->err);
        }
    }
    return true;
}

/* Reads v3 or v2-4. */
static bool parse_versions(const char *text, unsigned long *first, unsigned long *last)
{
    if (text[0] != 'v' || !ascii_is_digit(text[1])) {
        return false;
    }
    char *end = NULL;
    *first = strtoul(text + 1, &end, 10);
    *last = *end == '-' ? strtoul(end + 1, &end, 10) : *first;
    return *end == '\0' && *first <= *last && *last <= UINT8_MAX;
}

static bool read_defaults(struct loader *loader, const struct node *node, struct schema *schema)
{
    uint64_t level = schema->level;
    bool ok =
        node_read_uint(node_get(node, "level"), 0, UINT8_MAX, &level, loader->err) &&
        node_read_uint(node_get(node, "keywords"), 0, UINT64_MAX, &schema->keywords, loader->err);
    schema->level = (uint8_t)level;
    return ok;
}

static bool check_key(struct loader *loader, const struct node *key)
{
    static const char *const keys[] = {"ids", "opcodes", "level", "keywords", NULL};
    size_t index = 0;
    return node_read_choice(key, keys, &index, loader->err);
}

static bool read_entry(struct loader *loader, const struct node *entry, struct schema schema)
{
    if (!node_check_map(entry, NULL, loader->err) || !read_defaults(loader, entry, &schema)) {
        return false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < entry->count; i++) {
        unsigned long version = 0;
        unsigned long last = 0;
        if (!parse_versions(entry->keys[i]->text, &version, &last)) {
            ok = check_key(loader, entry->keys[i]);
            continue;
        }
        for (ok = read_layout(loader, entry->items[i], &schema); ok && version <= last; version++) {
            schema.version = (uint16_t)version;
            ok = add_events(loader, entry, &schema);
        }
    }
    return ok;
}

static bool read_provider(struct loader *loader, const char *name, const struct node *node)
{
    static const char *const keys[] = {"guid", "level", "keywords", "parts", "events", NULL};
    struct schema schema = {.kind = text_starts_with(name, "kernel/") ? EVENT_KIND_CLASSIC
                                                                      : EVENT_KIND_MANIFEST};
    if (!node_check_map(node, keys, loader->err) || !read_defaults(loader, node, &schema)) {
        return false;
    }
    const struct node *guid = node_get(node, "guid");
    if (guid == NULL || !guid_parse(guid->text, &schema.provider)) {
        return node_fail(node, loader->err, "%s needs a valid guid", name);
    }
    if (!schema_set_add_provider(loader->set, &schema.provider, name)) {
        return error_no_memory(loader->err);
    }
    if (schema.kind == EVENT_KIND_CLASSIC) {
        schema.task_name = strchr(schema_set_provider_name(loader->set, &schema.provider), '/') + 1;
    }
    loader->parts = node_get(node, "parts");
    const struct node *events = node_get(node, "events");
    for (size_t i = 0; events != NULL && i < node_list_count(events); i++) {
        if (!read_entry(loader, node_list_item(events, i), schema)) {
            return false;
        }
    }
    return true;
}

bool builtin_load(struct schema_set *set, const struct embedded_file *file, struct error *err)
{
    struct arena tree = {0};
    struct loader loader = {.set = set, .err = err};
    const struct node *root = document_parse(&tree, file->name, file->text, file->length, err);
    bool ok = root != NULL && node_check_map(root, NULL, err);
    for (size_t i = 0; ok && i < root->count; i++) {
        ok = read_provider(&loader, root->keys[i]->text, root->items[i]);
    }
    arena_deinit(&tree);
    return ok;
}
