#include "cli/providers_show.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/grid.h"
#include "schema/manifest_template.h"

enum { ALIAS_SIZE = 25, NUMBER_SIZE = 24 };

static const char *const term_kinds[DESCRIPTION_TERM_KINDS] = {"keywords", "levels", "tasks",
                                                               "opcodes", "channels"};

struct view {
    const struct description *description;
    char alias[ALIAS_SIZE];
    struct buffer *out;
};

/* What a pack might call the provider: the last word of its name. */
static struct view view_of(const struct description *description, struct buffer *out)
{
    struct view view = {description, "app", out};
    const char *name = description->name == NULL ? "" : description->name;
    size_t start = strlen(name);
    while (start > 0 && (ascii_is_letter(name[start - 1]) || ascii_is_digit(name[start - 1]))) {
        start--;
    }
    name += start;
    bool is_reserved = text_equal_nocase(name, "span") || text_equal_nocase(name, "timeout") ||
                       text_equal_nocase(name, "rows");
    if (ascii_is_letter(name[0]) && strlen(name) < ALIAS_SIZE && !is_reserved) {
        for (size_t i = 0; i <= strlen(name); i++) {
            view.alias[i] = ascii_lower(name[i]);
        }
    }
    return view;
}

static void append_selector(const struct view *view, const struct schema *schema,
                            struct buffer *out)
{
    if (schema->kind == EVENT_KIND_TRACELOGGING) {
        buffer_printf(out, "%s/%s", view->alias, schema->name);
    } else {
        buffer_printf(out, "%s/%d", view->alias, schema->id);
    }
}

static const char *type_name(const struct schema_field *field)
{
    switch (field->in_type) {
    case FIELD_IN_UNKNOWN:
        return "unknown";
    case FIELD_IN_STRUCT:
        return "struct";
    case FIELD_IN_TOKEN_SID:
        return manifest_in_type_name(FIELD_IN_SID);
    default:
        return manifest_in_type_name(field->in_type);
    }
}

/* NULL for a field that rules cannot read. */
static const char *rule_type_name(const struct schema_field *field)
{
    enum value_type type = schema_field_type(field);
    return type == VALUE_NULL ? NULL : value_type_name(type);
}

/* NULL if there is none. */
static const char *extent_text(const struct schema *schema, struct extent extent,
                               char number[NUMBER_SIZE])
{
    switch (extent.kind) {
    case EXTENT_NONE:
        return NULL;
    case EXTENT_FIXED:
        (void)snprintf(number, NUMBER_SIZE, "%d", extent.value);
        return number;
    case EXTENT_FIELD:
        return schema->fields[extent.value].name;
    case EXTENT_REST:
        return "(rest)";
    default:
        return "(prefix)";
    }
}

static const char *format_value(uint64_t value, bool is_mask, char text[NUMBER_SIZE])
{
    (void)snprintf(text, NUMBER_SIZE, is_mask ? "0x%" PRIx64 : "%" PRIu64, value);
    return text;
}

/* For people. */

static void add_joined(struct grid *grid, struct buffer *text)
{
    grid->cells.failed |= text->failed;
    grid_add_text(grid, text->failed || text->length == 0 ? "" : text->data);
    buffer_truncate(text, 0);
}

static void append_type(const struct schema *schema, const struct schema_field *field,
                        struct buffer *text)
{
    char number[NUMBER_SIZE];
    buffer_append_text(text, xml_local_name(type_name(field)));
    const char *length = extent_text(schema, field->length, number);
    if (length != NULL) {
        buffer_printf(text, length[0] == '(' ? "%s" : "(%s)", length);
    }
    const char *count = extent_text(schema, field->count, number);
    if (count != NULL) {
        buffer_printf(text, "[%s]", count);
    }
    const char *out_type = manifest_out_type_name(field->out_type);
    if (out_type != NULL) {
        buffer_printf(text, " as %s", xml_local_name(out_type));
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static void add_fields(const struct view *view, struct grid *grid, const struct schema *schema,
                       const struct schema_field *owner, int depth)
{
    size_t first = owner == NULL ? 0 : owner->first_member;
    size_t count = owner == NULL ? schema->top_count : owner->member_count;
    struct buffer text = {0};
    for (size_t i = first; i < first + count; i++) {
        const struct schema_field *field = &schema->fields[i];
        buffer_printf(&text, "%*s%s", 2 * depth, "", field->name);
        add_joined(grid, &text);
        const char *rule_type = owner == NULL ? rule_type_name(field) : NULL;
        grid_add_text(grid, rule_type == NULL ? "-" : rule_type);
        append_type(schema, field, &text);
        size_t map = description_map_number(view->description, field);
        if (map > 0) {
            buffer_printf(&text, ", map %zu", map);
        }
        buffer_append_text(&text, field->is_optional ? ", may be absent" : "");
        add_joined(grid, &text);
        grid_end_row(grid);
        if (field->in_type == FIELD_IN_STRUCT) {
            add_fields(view, grid, schema, field, depth + 1);
        }
    }
    buffer_deinit(&text);
}

static void write_numbers(const struct view *view, const struct schema *schema)
{
    struct buffer *out = view->out;
    if (schema->kind != EVENT_KIND_TRACELOGGING) {
        buffer_printf(out, "version %d, ", schema->version);
    }
    buffer_printf(out, "level %d, opcode %d, keywords 0x%" PRIx64, schema->level, schema->opcode,
                  schema->keywords);
    for (size_t i = 0; i < schema->keyword_count; i++) {
        buffer_append_text(out, i == 0 ? " (" : ", ");
        grid_append_printable(out, schema->keyword_names[i].name);
        buffer_append_text(out, i + 1 == schema->keyword_count ? ")" : "");
    }
}

static void write_message(const char *message, struct buffer *out)
{
    struct buffer line = {0};
    for (; *message != '\0'; message++) {
        buffer_append(&line, strchr("\t\r\n", *message) != NULL ? " " : message, 1);
    }
    out->failed |= line.failed;
    buffer_append_text(out, "  \"");
    grid_append_printable(out, line.failed ? "" : line.data);
    buffer_append_text(out, "\"\n");
    buffer_deinit(&line);
}

static void write_event(const struct view *view, const struct schema *schema)
{
    struct buffer *out = view->out;
    struct buffer title = {0};
    append_selector(view, schema, &title);
    if (schema->kind != EVENT_KIND_TRACELOGGING && schema->name[0] != '\0') {
        buffer_printf(&title, "  %s", schema->name);
    }
    out->failed |= title.failed;
    buffer_append_char(out, '\n');
    grid_append_printable(out, title.failed ? "" : title.data);
    buffer_deinit(&title);
    buffer_append_text(out, "\n  ");
    write_numbers(view, schema);
    buffer_printf(out, "; source: %s\n", schema_source_name((enum schema_source)schema->source));
    if (schema->message != NULL && schema->message[0] != '\0') {
        write_message(schema->message, out);
    }
    buffer_append_text(out, schema->layout_unknown ? "  No fields are declared.\n" : "");
    struct grid grid = {0};
    add_fields(view, &grid, schema, NULL, 1);
    grid_write(&grid, out);
}

static void write_terms(const struct schema_term *terms, size_t count, bool are_masks,
                        struct buffer *out)
{
    struct grid grid = {0};
    for (size_t i = 0; i < count; i++) {
        char number[NUMBER_SIZE];
        grid_add_figure(&grid, format_value(terms[i].value, are_masks, number));
        grid_add_text(&grid, terms[i].name);
        grid_end_row(&grid);
    }
    grid_write(&grid, out);
}

/* Whether it can stand in a YAML map without quotes. */
static bool is_plain(const char *name)
{
    size_t i = 0;
    while (ascii_is_letter(name[i]) ||
           (i > 0 && (ascii_is_digit(name[i]) || (name[i] != '\0' && strchr("-_./", name[i]))))) {
        i++;
    }
    return i > 0 && name[i] == '\0';
}

void providers_show_table(const struct description *description, bool is_known_by_name,
                          struct buffer *out)
{
    struct view view = view_of(description, out);
    const char *name = description->name;
    char guid[GUID_TEXT_SIZE];
    guid_format(&description->guid, guid);
    grid_append_printable(out, name != NULL ? name : "(name unknown)");
    buffer_printf(out, "  %s\nIn a pack:  providers: {%s: %s}\n", guid, view.alias,
                  is_known_by_name && name != NULL && is_plain(name) ? name : guid);
    for (size_t kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        const struct description_terms *terms = &description->terms[kind];
        if (terms->count > 0) {
            buffer_printf(out, "\n%c%s\n", term_kinds[kind][0] - ('a' - 'A'), term_kinds[kind] + 1);
            write_terms(terms->entries, terms->count, kind == SCHEMA_TERM_KEYWORD, out);
        }
    }
    buffer_append_text(out,
                       description->schema_count == 0
                           ? "\nNo events are described. --manifest or --trace may tell more.\n"
                           : "\nEvents, by their selector. A field has its type in rules, "
                             "then in the event.\n");
    for (size_t i = 0; i < description->schema_count && !out->failed; i++) {
        write_event(&view, description->schemas[i]);
    }
    for (size_t i = 0; i < description->map_count; i++) {
        const struct schema_map *map = description->maps[i];
        buffer_printf(out, "\nMap %zu%s\n", i + 1, map->is_bits ? " (bits)" : "");
        write_terms(map->entries, map->count, map->is_bits, out);
    }
}

/* As JSON. */

static void write_json_member(const char *key, const char *text, struct buffer *out)
{
    buffer_printf(out, ", \"%s\": ", key);
    json_append_string(out, text);
}

static void write_json_extent(const char *key, const struct schema *schema, struct extent extent,
                              struct buffer *out)
{
    char number[NUMBER_SIZE];
    if (extent.kind == EXTENT_FIXED) {
        buffer_printf(out, ", \"%s\": %d", key, extent.value);
    } else if (extent.kind != EXTENT_NONE) {
        write_json_member(key, extent_text(schema, extent, number), out);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static void write_json_fields(const struct view *view, const struct schema *schema,
                              const struct schema_field *owner)
{
    struct buffer *out = view->out;
    size_t first = owner == NULL ? 0 : owner->first_member;
    size_t count = owner == NULL ? schema->top_count : owner->member_count;
    buffer_append_text(out, ", \"fields\": [");
    for (size_t i = first; i < first + count; i++) {
        const struct schema_field *field = &schema->fields[i];
        buffer_printf(out, "%s\n        {\"name\": ", i == first ? "" : ",");
        json_append_string(out, field->name);
        write_json_member("type", owner == NULL ? rule_type_name(field) : NULL, out);
        write_json_member("in_type", type_name(field), out);
        write_json_member("out_type", manifest_out_type_name(field->out_type), out);
        write_json_extent("length", schema, field->length, out);
        write_json_extent("count", schema, field->count, out);
        size_t map = description_map_number(view->description, field);
        if (map > 0) {
            buffer_printf(out, ", \"map\": %zu", map);
        }
        if (field->in_type == FIELD_IN_STRUCT) {
            write_json_fields(view, schema, field);
        }
        buffer_append_char(out, '}');
    }
    buffer_append_char(out, ']');
}

static void write_json_event(const struct view *view, const struct schema *schema)
{
    struct buffer *out = view->out;
    char number[NUMBER_SIZE];
    bool has_id = schema->kind == EVENT_KIND_MANIFEST || schema->kind == EVENT_KIND_WPP;
    buffer_printf(out, "\n      {\"id\": %s, \"version\": %d",
                  has_id ? format_value(schema->id, false, number) : "null", schema->version);
    write_json_member("name", schema->name[0] == '\0' ? NULL : schema->name, out);
    struct buffer selector = {0};
    append_selector(view, schema, &selector);
    out->failed |= selector.failed;
    write_json_member("selector", selector.failed ? "" : selector.data, out);
    buffer_deinit(&selector);
    buffer_printf(out, ", \"level\": %d, \"opcode\": %d, \"task\": %d, \"channel\": %d",
                  schema->level, schema->opcode, schema->task, schema->channel);
    write_json_member("keywords", format_value(schema->keywords, true, number), out);
    write_json_member("message", schema->message, out);
    write_json_member("source", schema_source_name((enum schema_source)schema->source), out);
    if (schema->layout_unknown) {
        write_json_member("fields", NULL, out);
    } else {
        write_json_fields(view, schema, NULL);
    }
    buffer_append_char(out, '}');
}

static void write_json_terms(const struct schema_term *terms, size_t count, bool are_masks,
                             struct buffer *out)
{
    buffer_append_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        char number[NUMBER_SIZE];
        buffer_printf(out, are_masks ? "%s\n      {\"mask\": \"%s\"" : "%s\n      {\"value\": %s",
                      i == 0 ? "" : ",", format_value(terms[i].value, are_masks, number));
        write_json_member("name", terms[i].name, out);
        buffer_append_char(out, '}');
    }
    buffer_append_char(out, ']');
}

void providers_show_json(const struct description *description, struct buffer *out)
{
    struct view view = view_of(description, out);
    for (size_t kind = 0; kind < DESCRIPTION_TERM_KINDS; kind++) {
        buffer_printf(out, ",\n    \"%s\": ", term_kinds[kind]);
        write_json_terms(description->terms[kind].entries, description->terms[kind].count,
                         kind == SCHEMA_TERM_KEYWORD, out);
    }
    buffer_append_text(out, ",\n    \"events\": [");
    for (size_t i = 0; i < description->schema_count && !out->failed; i++) {
        buffer_append_text(out, i == 0 ? "" : ",");
        write_json_event(&view, description->schemas[i]);
    }
    buffer_append_text(out, "],\n    \"maps\": {");
    for (size_t i = 0; i < description->map_count; i++) {
        const struct schema_map *map = description->maps[i];
        buffer_printf(out, "%s\n    \"%zu\": ", i == 0 ? "" : ",", i + 1);
        write_json_terms(map->entries, map->count, map->is_bits, out);
    }
    buffer_append_char(out, '}');
}
