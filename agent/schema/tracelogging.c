#include "schema/tracelogging.h"

#include "schema/layout.h"

enum {
    MORE = 0x80, /* In a type or tag byte: another byte follows. */
    TYPE_MASK = 0x1F,
    SHAPE_MASK = 0x60,
    SHAPE_FIXED_ARRAY = 0x20,
    SHAPE_COUNTED_ARRAY = 0x40,
    SHAPE_CUSTOM = 0x60,
    IN_STRUCT = 24,
    OUT_HEX = 4,
    OUT_FILETIME = 16,
    OUT_SIGNED = 17,
    OUT_UNSIGNED = 18,
};

/* One field as the metadata lists it; a struct's members come right after it. */
struct entry {
    struct cursor name;
    struct extent count;
    uint8_t in_type;
    uint8_t out_type; /* For a struct, the number of its members. */
};

struct parser {
    struct arena *arena;
    struct cursor metadata;
    struct layout layout;
    struct error *err;
};

static struct cursor take_name(struct cursor *cursor)
{
    const uint8_t *start = cursor->next;
    const uint8_t *end = cursor->left == 0 ? NULL : memchr(start, 0, cursor->left);
    size_t length = end == NULL ? cursor->left : (size_t)(end - start);
    cursor_take(cursor, length + 1);
    return cursor_over(start, length);
}

static void skip_tags(struct cursor *cursor)
{
    while ((cursor_u8(cursor) & MORE) != 0) {
    }
}

/* Metadata and traits both start with a u16 size that counts itself. */
static struct cursor sized_body(struct cursor item)
{
    size_t size = cursor_u16le(&item);
    if (size < 2 || size - 2 > item.left) {
        item.overrun = true;
    } else {
        item.left = size - 2;
    }
    return item;
}

static struct entry take_entry(struct cursor *cursor)
{
    struct entry entry = {.name = take_name(cursor)};
    uint8_t in = cursor_u8(cursor);
    uint8_t out = (in & MORE) != 0 ? cursor_u8(cursor) : 0;
    if ((out & MORE) != 0) {
        skip_tags(cursor);
    }
    entry.in_type = in & TYPE_MASK;
    entry.out_type = out & (MORE - 1);
    if ((in & SHAPE_MASK) == SHAPE_FIXED_ARRAY) {
        entry.count = (struct extent){EXTENT_FIXED, cursor_u16le(cursor)};
    } else if ((in & SHAPE_MASK) == SHAPE_COUNTED_ARRAY) {
        entry.count.kind = EXTENT_PREFIX;
    } else if ((in & SHAPE_MASK) == SHAPE_CUSTOM) {
        cursor_take(cursor, cursor_u16le(cursor)); /* The serializer's own schema. */
        entry.in_type = IN_COUNTED_BINARY;
        entry.out_type = 0;
    }
    return entry;
}

static bool count_fields(struct cursor metadata, struct layout *layout, struct error *err)
{
    size_t members_due = 0;
    while (metadata.left > 0 && !metadata.overrun) {
        if (layout->count++ == SCHEMA_MAX_FIELDS) {
            return error_set(err, ERROR_KIND_CORRUPT, "more than %d fields", SCHEMA_MAX_FIELDS);
        }
        struct entry entry = take_entry(&metadata);
        if (members_due == 0) {
            layout->top_count++;
        } else {
            members_due--;
        }
        members_due += entry.in_type == IN_STRUCT ? entry.out_type : 0;
    }
    if (metadata.overrun || members_due > 0) {
        return error_set(err, ERROR_KIND_CORRUPT, "the metadata is cut short");
    }
    return true;
}

/* TraceLogging numbers its first out-types differently from the rest of Windows. */
static uint8_t windows_out_type(const struct entry *entry)
{
    static const uint8_t renumbered[] = {0,  0,  1,  13, 0,  20, 21, 22,
                                         23, 24, 25, 28, 34, 30, 31, 32};
    static const uint8_t hex_by_width[] = {16, 17, 18, 19};
    enum { FIRST_SHARED = 33 };
    if (entry->out_type == OUT_HEX && entry->in_type >= FIELD_IN_INT8 &&
        entry->in_type <= FIELD_IN_UINT64) {
        return hex_by_width[(entry->in_type - FIELD_IN_INT8) / 2];
    }
    if (entry->out_type < COUNT_OF(renumbered)) {
        return renumbered[entry->out_type];
    }
    return entry->out_type >= FIRST_SHARED ? entry->out_type : FIELD_OUT_DEFAULT;
}

static void set_types(struct schema_field *field, const struct entry *entry)
{
    bool is_64 = entry->in_type == FIELD_IN_INT64 || entry->in_type == FIELD_IN_UINT64;
    if (entry->in_type == FIELD_IN_BINARY) {
        layout_set_in_type(field, IN_COUNTED_BINARY);
    } else if (entry->out_type == OUT_FILETIME && is_64) {
        field->in_type = FIELD_IN_FILETIME;
    } else if ((entry->out_type == OUT_SIGNED || entry->out_type == OUT_UNSIGNED) &&
               entry->in_type >= FIELD_IN_INT8 && entry->in_type <= FIELD_IN_UINT64) {
        int signed_type = FIELD_IN_INT8 + (entry->in_type - FIELD_IN_INT8) / 2 * 2;
        field->in_type = (uint8_t)(signed_type + (entry->out_type == OUT_UNSIGNED));
    } else {
        layout_set_in_type(field, entry->in_type);
    }
    field->out_type = windows_out_type(entry);
}

/* Appends the next `count` fields of one level as one run. */
/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool read_run(struct parser *parser, size_t count, size_t depth)
{
    if (depth > SCHEMA_MAX_DEPTH) {
        return error_set(parser->err, ERROR_KIND_CORRUPT, "structs are nested more than %d deep",
                         SCHEMA_MAX_DEPTH);
    }
    struct schema_field *field = &parser->layout.fields[parser->layout.count];
    parser->layout.count += count;
    for (; count > 0; count--, field++) {
        struct entry entry = take_entry(&parser->metadata);
        field->name = layout_copy_name(parser->arena, entry.name.next, entry.name.left);
        field->count = entry.count;
        if (field->name == NULL) {
            return error_no_memory(parser->err);
        }
        if (entry.in_type != IN_STRUCT) {
            set_types(field, &entry);
            continue;
        }
        field->in_type = FIELD_IN_STRUCT;
        field->first_member = (uint16_t)parser->layout.count;
        field->member_count = entry.out_type;
        if (!read_run(parser, field->member_count, depth + 1)) {
            return false;
        }
    }
    return true;
}

bool tracelogging_parse(struct arena *arena, struct cursor metadata, struct schema *schema,
                        struct error *err)
{
    struct parser parser = {.arena = arena, .metadata = sized_body(metadata), .err = err};
    skip_tags(&parser.metadata);
    struct cursor name = take_name(&parser.metadata);
    struct layout counted = {0};
    if (!count_fields(parser.metadata, &counted, err)) {
        return false;
    }
    parser.layout.fields = arena_array(arena, counted.count, sizeof *counted.fields);
    parser.layout.top_count = counted.top_count;
    schema->name = layout_copy_name(arena, name.next, name.left);
    schema->fields = parser.layout.fields;
    schema->top_count = counted.top_count;
    if (schema->name == NULL || schema->fields == NULL) {
        return error_no_memory(err);
    }
    return read_run(&parser, counted.top_count, 0) && layout_finish(&parser.layout, err);
}

bool tracelogging_provider_name(struct cursor traits, struct cursor *name)
{
    struct cursor body = sized_body(traits);
    *name = take_name(&body);
    return !body.overrun;
}
