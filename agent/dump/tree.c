#include "dump/tree.h"

#include <math.h>

#include "base/json.h"
#include "dump/extended.h"
#include "dump/put.h"

/* Beyond it, a reader that keeps numbers as doubles would round. */
#define MAX_EXACT_INTEGER ((INT64_C(1) << 53) - 1)

struct tree {
    struct buffer *out;
    enum tree_style style;
    struct writer *writer; /* NULL for extended data, whose names are few and distinct. */
    const struct schema_field *fields;
    bool is_first;
    size_t depth;
    /* The first member of each open struct, or NULL for an array. */
    const struct schema_field *open[2 * (SCHEMA_MAX_DEPTH + 2)];
};

static void put_name(struct buffer *out, const struct schema_field *field, size_t namesakes,
                     bool is_json)
{
    buffer_append(out, "\"", is_json);
    json_append_escaped(out, field->name, strlen(field->name), is_json);
    if (namesakes > 0) {
        PUT(out, "#");
        put_decimal(out, namesakes + 1);
    }
    buffer_append_text(out, is_json ? "\":" : "=");
}

static void put_cached_name(struct tree *tree, struct cached_name *cached,
                            const struct schema_field *field)
{
    struct buffer *out = tree->out;
    size_t start = out->length;
    if (cached->field != field) {
        *cached = (struct cached_name){.field = field};
        for (const struct schema_field *other = tree->open[tree->depth]; other < field; other++) {
            cached->namesakes += strcmp(other->name, field->name) == 0;
        }
    }
    put_name(out, field, cached->namesakes, tree->style == TREE_JSON);
    if (tree->style == TREE_JSON && !out->failed && out->length - start <= sizeof cached->key) {
        cached->key_length = out->length - start;
        memcpy(cached->key, out->data + start, cached->key_length);
    }
}

static inline struct cached_name *place_of_name(struct writer *writer,
                                                const struct schema_field *field)
{
    return &writer->names[(uintptr_t)field / sizeof *field % WRITER_CACHED_NAMES];
}

static inline bool is_in_array(const struct tree *tree)
{
    return tree->depth > 0 && tree->open[tree->depth] == NULL;
}

static void start_item(struct tree *tree, const struct schema_field *field)
{
    bool is_json = tree->style == TREE_JSON;
    if (!tree->is_first) {
        buffer_append_char(tree->out, is_json ? ',' : ' ');
    }
    tree->is_first = false;
    if (is_in_array(tree)) {
        return;
    }
    if (tree->writer == NULL) {
        put_name(tree->out, field, 0, is_json);
        return;
    }
    struct cached_name *cached = place_of_name(tree->writer, field);
    if (!writer_has_room(tree->writer, tree->out)) {
        return;
    }
    if (is_json && cached->field == field && cached->key_length > 0) {
        buffer_append(tree->out, cached->key, cached->key_length);
    } else {
        put_cached_name(tree, cached, field);
    }
}

static inline void put_unquoted(struct buffer *out, const struct decoded *decoded)
{
    if (decoded->form == DECODED_BYTES) {
        put_bytes(out, decoded->raw);
    } else if (decoded->form == DECODED_HEX) {
        put_hex(out, decoded->value.u);
    } else if (decoded->value.type == VALUE_INT && !decoded->value.negative) {
        put_decimal(out, decoded->value.u);
    } else if (decoded->value.type == VALUE_NULL) {
        PUT(out, "null");
    } else {
        put_value(out, decoded->value);
    }
}

static bool is_json_literal(struct value value)
{
    if (value.type == VALUE_INT) {
        return value.negative ? value.i >= -MAX_EXACT_INTEGER : value.u <= MAX_EXACT_INTEGER;
    }
    return value.type == VALUE_NULL || value.type == VALUE_BOOL ||
           (value.type == VALUE_FLOAT && isfinite(value.f));
}

static void put_json(struct buffer *out, const struct decoded *decoded)
{
    if (decoded->value.type == VALUE_STR) {
        json_append_text(out, decoded->value.text, decoded->value.length);
    } else if (decoded->form == DECODED_PLAIN && is_json_literal(decoded->value)) {
        put_unquoted(out, decoded);
    } else {
        PUT(out, "\"");
        put_unquoted(out, decoded);
        PUT(out, "\"");
    }
}

/* Quotes are doubled and backslashes left alone, so that a path reads as it is. */
static void put_quoted(struct buffer *out, const char *text, size_t length)
{
    PUT(out, "\"");
    while (length > 0) {
        const char *quote = memchr(text, '"', length);
        size_t run = quote == NULL ? length : (size_t)(quote - text) + 1;
        put_visible(out, text, run);
        buffer_append(out, "\"", quote != NULL);
        text += run;
        length -= run;
    }
    PUT(out, "\"");
}

static void put_text(struct buffer *out, const struct decoded *decoded)
{
    if (decoded->value.type == VALUE_STR) {
        put_quoted(out, decoded->value.text, decoded->value.length);
    } else {
        put_unquoted(out, decoded);
    }
    if (decoded->mapped.type == VALUE_STR) {
        PUT(out, "(");
        put_visible(out, decoded->mapped.text, decoded->mapped.length);
        PUT(out, ")");
    }
}

NOT_INLINED static void scalar(void *context, const struct decoded *decoded)
{
    struct tree *tree = context;
    start_item(tree, decoded->field);
    if (tree->writer == NULL || writer_has_room(tree->writer, tree->out)) {
        tree->style == TREE_JSON ? put_json(tree->out, decoded) : put_text(tree->out, decoded);
    }
}

/* Most fields are a number under a key that is cached, and take one piece of the buffer. */
static void json_scalar(void *context, const struct decoded *decoded)
{
    struct tree *tree = context;
    const struct cached_name *cached = place_of_name(tree->writer, decoded->field);
    struct value value = decoded->value;
    bool is_hex = decoded->form == DECODED_HEX;
    if (value.type != VALUE_INT || (!is_hex && value.u > MAX_EXACT_INTEGER) ||
        cached->field != decoded->field || cached->key_length == 0 ||
        !writer_has_room(tree->writer, tree->out)) {
        scalar(context, decoded);
        return;
    }
    char *next = buffer_extend(tree->out, sizeof ",\"\"" + sizeof cached->key + DIGITS_MAX_BYTES);
    if (next == NULL) {
        return;
    }
    *next = ',';
    next += !tree->is_first;
    tree->is_first = false;
    if (!is_in_array(tree)) {
        memcpy(next, cached->key, sizeof cached->key);
        next += cached->key_length;
    }
    if (is_hex) {
        *next = '"';
        next = digits_put_hex(next + 1, value.u, DIGITS_LOWER);
        *next++ = '"';
    } else {
        next = digits_put_decimal(next, value.u);
    }
    buffer_end_at(tree->out, next);
}

static void begin(struct tree *tree, const struct schema_field *field,
                  const struct schema_field *members)
{
    start_item(tree, field);
    buffer_append_char(tree->out, members == NULL ? '[' : '{');
    tree->open[++tree->depth] = members;
    tree->is_first = true;
}

static void begin_struct(void *context, const struct schema_field *field)
{
    struct tree *tree = context;
    begin(tree, field, tree->fields + field->first_member);
}

static void begin_array(void *context, const struct schema_field *field)
{
    begin(context, field, NULL);
}

static void end(void *context, const struct schema_field *field)
{
    (void)field;
    struct tree *tree = context;
    buffer_append_char(tree->out, tree->open[tree->depth--] == NULL ? ']' : '}');
    tree->is_first = false;
}

static const struct decoder_visitor visitor = {scalar, begin_struct, end, begin_array, end};
static const struct decoder_visitor json_visitor = {json_scalar, begin_struct, end, begin_array,
                                                    end};

struct decoder_result tree_put_fields(struct writer *writer, const struct record *record,
                                      enum tree_style style, struct buffer *out)
{
    const struct schema_field *fields = record->schema == NULL ? NULL : record->schema->fields;
    struct tree tree; /* Too large to be cleared for each event. */
    tree.out = out;
    tree.style = style;
    tree.writer = writer;
    tree.fields = fields;
    tree.is_first = true;
    tree.depth = 0;
    tree.open[0] = fields;
    return writer_walk(writer, record, style == TREE_JSON ? &json_visitor : &visitor, &tree);
}

bool tree_put_extended(const struct event *event, enum tree_style style, struct buffer *out)
{
    struct tree tree = {.out = out, .style = style, .is_first = true};
    extended_walk(event, &visitor, &tree);
    return !tree.is_first;
}
