#include "schema/tmf.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/utf.h"
#include "schema/layout.h"
#include "schema/number.h"
#include "schema/schema_files.h"
#include "schema/term_map.h"
#include "schema/tmf_item.h"
#include "schema/tmf_message.h"

struct parser {
    struct schema_set *set;
    struct error *err;
    size_t message_count;

    char *next; /* The rest of the file, which is cut into lines in place. */
    size_t line_number;
    size_t bytes_before; /* Of the set's arena, when the file began. */
    bool has_guid;
    struct guid guid;
    struct map enums;   /* Name -> struct schema_map *, in the set's arena. */
    struct buffer work; /* The terms of a map, or a text. */
    struct schema_field fields[TMF_MAX_ARGUMENTS];
    size_t field_count;
};

static bool fail(struct parser *parser, const char *cause)
{
    return error_set(parser->err, ERROR_KIND_USAGE, "%s", cause);
}

/* Ends the text at its first separator, and moves `*rest` past that. */
static char *take_until(char **rest, const char *separators)
{
    char *text = *rest;
    *rest += strcspn(text, separators);
    if (**rest != '\0') {
        *(*rest)++ = '\0';
    }
    return text_trim(text);
}

static char *take_word(char **rest)
{
    *rest += strspn(*rest, " \t");
    return take_until(rest, " \t");
}

/* Passes over blank lines and comments. `*line` is NULL at the end of the file. */
static bool take_line(struct parser *parser, char **line)
{
    size_t taken = parser->set->arena.bytes - parser->bytes_before + parser->work.length;
    if (taken > (size_t)TMF_MAX_SCHEMA_MIB << 20) {
        return error_set(parser->err, ERROR_KIND_USAGE, "its schemas take more than %d MiB",
                         TMF_MAX_SCHEMA_MIB);
    }
    while (*parser->next != '\0') {
        parser->line_number++;
        *line = take_until(&parser->next, "\n");
        if (**line != '\0' && !text_starts_with(*line, "//")) {
            return strlen(*line) <= TMF_MAX_LINE_BYTES ||
                   error_set(parser->err, ERROR_KIND_USAGE, "the line is longer than %d bytes",
                             TMF_MAX_LINE_BYTES);
        }
    }
    *line = NULL;
    return true;
}

static bool read_block(struct parser *parser, bool (*read_line)(struct parser *, char *line))
{
    char *line = NULL;
    if (!take_line(parser, &line)) {
        return false;
    }
    if (line == NULL || strcmp(line, "{") != 0) {
        return fail(parser, "expected '{' on a line of its own");
    }
    while (take_line(parser, &line)) {
        if (line == NULL || line[0] == '}') {
            return line != NULL || fail(parser, "the file ends before '}'");
        }
        if (!read_line(parser, line)) {
            break;
        }
    }
    return false;
}

static const char *copy_name(struct parser *parser, const char *text, size_t length)
{
    const char *copy = layout_copy_name(&parser->set->arena, (const uint8_t *)text, length);
    if (copy == NULL) {
        error_no_memory(parser->err);
    }
    return copy;
}

static bool add_term(struct parser *parser, const char *name, uint64_t value)
{
    struct schema_term term = {value, copy_name(parser, name, strlen(name))};
    buffer_append(&parser->work, &term, sizeof term);
    return term.name != NULL;
}

/* Gives the map the terms that have been added. */
static bool fill_map(struct parser *parser, struct schema_map *map)
{
    struct buffer *work = &parser->work;
    struct schema_term *entries = arena_alloc(&parser->set->arena, work->length);
    if (map == NULL || entries == NULL || work->failed) {
        return error_no_memory(parser->err);
    }
    if (work->length > 0) {
        memcpy(entries, work->data, work->length);
    }
    map->entries = entries;
    map->count = work->length / sizeof *entries;
    term_map_sort(entries, map->count);
    return true;
}

/* An enum may be used before it is defined. Returns NULL when memory runs out. */
static struct schema_map *find_enum(struct parser *parser, const char *name)
{
    struct schema_map **slot = map_find(&parser->enums, name, strlen(name));
    if (slot == NULL) {
        slot = map_insert(&parser->enums, name, strlen(name));
    }
    if (slot != NULL && *slot == NULL) {
        *slot = arena_alloc(&parser->set->arena, sizeof **slot);
    }
    return slot == NULL ? NULL : *slot;
}

static bool read_enumerator(struct parser *parser, char *line)
{
    const char *name = take_until(&line, ",");
    const char *digits = text_trim(line);
    bool is_negative = digits[0] == '-';
    uint64_t value = 0;
    if (!number_parse(digits + is_negative, UINT64_MAX, &value)) {
        return fail(parser, "expected an enumerator, as in: Idle,0x1");
    }
    return add_term(parser, name, (uint32_t)(is_negative ? 0 - value : value));
}

static bool read_enum(struct parser *parser, char *rest)
{
    buffer_truncate(&parser->work, 0);
    return read_block(parser, read_enumerator) &&
           fill_map(parser, find_enum(parser, take_word(&rest)));
}

/* `names` is what follows the type in brackets. */
static bool read_item_map(struct parser *parser, const char *type, char *names,
                          struct schema_field *field)
{
    if (text_ends_with_nocase(type, "Enum")) {
        struct schema_map *map = find_enum(parser, text_trim(names));
        if (map != NULL && text_ends_with_nocase(type, "FlagsEnum")) {
            map->is_bits = true;
        }
        field->map = map;
        return map != NULL || error_no_memory(parser->err);
    }
    bool is_bits = text_starts_with_nocase(type, "ItemSet");
    buffer_truncate(&parser->work, 0);
    for (uint64_t i = 0; *names != '\0' && (!is_bits || i < 32); i++) {
        char *value = take_until(&names, ",");
        const char *name = take_until(&value, "=");
        uint64_t given = 0;
        if (!is_bits && number_parse(text_trim(value), UINT32_MAX, &given)) {
            i = given; /* As in a C enum, the next ones count on from here. */
        }
        if (!add_term(parser, name, is_bits ? UINT64_C(1) << i : i)) {
            return false;
        }
    }
    struct schema_map *map = arena_alloc(&parser->set->arena, sizeof *map);
    if (map != NULL) {
        map->is_bits = is_bits;
    }
    field->map = map;
    return fill_map(parser, map);
}

/* An argument is named by its C expression, which rules can spell only if it is one word. */
static bool name_field(struct parser *parser, const char *expression, struct schema_field *field)
{
    struct schema earlier = {.fields = parser->fields, .top_count = parser->field_count};
    bool is_usable = expression[0] != '\0' && !ascii_is_digit(expression[0]) &&
                     schema_find_field(&earlier, expression) < 0;
    for (const char *c = expression; *c != '\0'; c++) {
        is_usable &= ascii_is_word(*c);
    }
    char numbered[sizeof "Arg4294967295"];
    (void)snprintf(numbered, sizeof numbered, "Arg%u",
                   (unsigned)(TMF_FIRST_ARGUMENT + parser->field_count));
    const char *name = is_usable ? expression : numbered;
    field->name = copy_name(parser, name, strlen(name));
    return field->name != NULL;
}

/* Ends the text at the last `mark`, and returns what follows that, or NULL. */
static char *cut_last(char *text, char mark)
{
    char *at = strrchr(text, mark);
    if (at != NULL) {
        *at++ = '\0';
    }
    return at;
}

/* Reads "expression, ItemType(names) -- 10" from its end, as an expression may hold anything. */
static bool read_argument(struct parser *parser, char *line)
{
    if (parser->field_count == TMF_MAX_ARGUMENTS) {
        return error_set(parser->err, ERROR_KIND_USAGE, "more than %d arguments",
                         TMF_MAX_ARGUMENTS);
    }
    size_t due = TMF_FIRST_ARGUMENT + parser->field_count;
    char *digits = cut_last(line, '-');
    uint64_t number = 0;
    bool is_numbered = digits != NULL && cut_last(line, '-') != NULL &&
                       number_parse(text_trim(digits), UINT16_MAX, &number) && number == due;
    char *names = NULL;
    if (text_ends_with_nocase(text_trim(line), ")")) {
        cut_last(line, ')');
        names = cut_last(line, '(');
    }
    char *type = cut_last(line, ',');
    if (!is_numbered || type == NULL) {
        return error_set(parser->err, ERROR_KIND_USAGE,
                         "expected an argument, as in: count, ItemLong -- %u", (unsigned)due);
    }
    type = text_trim(type);
    struct schema_field field = tmf_item_field(type);
    bool ok = name_field(parser, text_trim(line), &field) &&
              (names == NULL || read_item_map(parser, type, names, &field));
    parser->fields[parser->field_count++] = field;
    return ok;
}

static bool read_level(struct parser *parser, const char *comment, struct schema *schema)
{
    static const char *const levels[] = {"CRITICAL", "ERROR", "WARNING", "INFORMATION", "VERBOSE"};
    const char *name = NULL;
    size_t length = tmf_find_pair(comment, "LEVEL", strlen("LEVEL"), &name);
    schema->level_name = length == 0 ? NULL : copy_name(parser, name, length);
    for (size_t i = 0; schema->level_name != NULL && i < COUNT_OF(levels); i++) {
        if (text_ends_with_nocase(schema->level_name, levels[i])) {
            schema->level = (uint8_t)(i + 1);
        }
    }
    return length == 0 || schema->level_name != NULL;
}

static bool add_message(struct parser *parser, struct schema *schema, const char *format,
                        const char *comment)
{
    struct arena *arena = &parser->set->arena;
    struct buffer *text = &parser->work;
    size_t count = parser->field_count;
    struct layout layout = {arena_array(arena, count, sizeof *layout.fields), count, count};
    buffer_truncate(text, 0);
    for (size_t i = 0; i < count; i++) {
        tmf_item_apply_sign(&parser->fields[i], TMF_FIRST_ARGUMENT + i, format);
    }
    tmf_message_convert(text, format, comment, count);
    const char *message = text->length == 0 ? "" : text->data;
    schema->message =
        arena_copy(arena, message, utf8_cut(message, text->length, SCHEMA_MAX_MESSAGE_BYTES));
    if (layout.fields == NULL || schema->message == NULL || text->failed) {
        return error_no_memory(parser->err);
    }
    schema->fields = memcpy(layout.fields, parser->fields, count * sizeof *layout.fields);
    schema->top_count = count;
    parser->message_count++;
    return layout_finish(&layout, parser->err) &&
           (schema_set_add(parser->set, schema) || error_no_memory(parser->err));
}

/* The format may hold quotes and slashes, so it ends at the last quote that ends the line or that
 * a comment follows. Returns the comment, or NULL if there is no such quote. */
static char *cut_format(char *format)
{
    char *end = NULL;
    for (char *quote = strchr(format, '"'); quote != NULL; quote = strchr(quote + 1, '"')) {
        const char *after = quote + 1 + strspn(quote + 1, " \t");
        if (text_starts_with(after, "//") || (*after == '\0' && end == NULL)) {
            end = quote;
        }
    }
    if (end != NULL) {
        *end++ = '\0';
    }
    return end;
}

static bool read_message(struct parser *parser, char *rest)
{
    const char *name = take_word(&rest);
    uint64_t number = 0;
    bool is_numbered = number_parse(take_word(&rest), UINT16_MAX, &number);
    char *format = text_trim(rest);
    const char *comment = *format == '"' ? cut_format(++format) : NULL;
    if (!is_numbered || comment == NULL) {
        return fail(parser, "expected a name, a number up to 65535 and a quoted format");
    }
    if (!parser->has_guid) {
        return fail(parser, "no line with a message GUID comes before this message");
    }
    struct schema schema = {.provider = parser->guid,
                            .name = copy_name(parser, name, strlen(name)),
                            .id = (uint16_t)number,
                            .kind = EVENT_KIND_WPP,
                            .source = SCHEMA_SOURCE_TMF};
    parser->field_count = 0;
    return schema.name != NULL && read_level(parser, comment, &schema) &&
           read_block(parser, read_argument) && add_message(parser, &schema, format, comment);
}

/* A message GUID stands for one source file, so the module alone would not tell them apart. */
static bool read_guid(struct parser *parser, const char *word, char *rest)
{
    if (!guid_parse(word, &parser->guid)) {
        return fail(parser, "expected a message GUID, #typev or #enumv");
    }
    parser->has_guid = true;
    const char *module = take_word(&rest);
    const char *file = "";
    size_t length = tmf_find_pair(rest, "SRC", strlen("SRC"), &file);
    if (module[0] == '\0' || module[0] == '/') {
        return true;
    }
    struct buffer *name = &parser->work;
    buffer_truncate(name, 0);
    buffer_printf(name, "%s%s%.*s", module, length == 0 ? "" : "/", (int)length, file);
    return (!name->failed && schema_set_add_provider(parser->set, &parser->guid, name->data)) ||
           error_no_memory(parser->err);
}

static bool read_lines(struct parser *parser)
{
    char *line = NULL;
    bool ok = true;
    while (ok && take_line(parser, &line)) {
        if (line == NULL) {
            return true;
        }
        const char *word = take_word(&line);
        if (text_equal_nocase(word, "#typev")) {
            ok = read_message(parser, line);
        } else if (text_equal_nocase(word, "#enumv")) {
            ok = read_enum(parser, line);
        } else {
            ok = read_guid(parser, word, line);
        }
    }
    return false;
}

static bool parse_file(void *context, const char *path, const struct buffer *text,
                       struct error *err)
{
    struct parser *parser = context;
    if (text->length == 0) {
        return true;
    }
    parser->next = text->data;
    parser->line_number = 0;
    parser->bytes_before = parser->set->arena.bytes;
    parser->has_guid = false;
    map_init(&parser->enums, sizeof(struct schema_map *));
    bool ok = read_lines(parser) || error_wrap(err, "%s:%u", path, (unsigned)parser->line_number);
    map_deinit(&parser->enums);
    return ok;
}

bool tmf_load(struct schema_set *set, const char *path, struct error *err)
{
    static const char *const suffixes[] = {".tmf", NULL};
    struct parser parser = {.set = set, .err = err};
    bool ok =
        schema_files_load(&(struct schema_files){"TMF", suffixes, parse_file, &parser}, path, err);
    buffer_deinit(&parser.work);
    return ok && (parser.message_count > 0 ||
                  error_set(err, ERROR_KIND_USAGE, "%s: %s", path,
                            file_is_folder(path) ? "no *.tmf file in this folder has a message"
                                                 : "not a TMF file: it has no #typev line"));
}
