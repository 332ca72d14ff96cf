#include "schema/layout.h"

#include "base/utf.h"
#include "schema/walk.h"

static const struct {
    uint16_t windows_type;
    uint8_t in_type;
    struct extent length;
} derived_types[] = {
    {22, FIELD_IN_UTF16, {EXTENT_BYTES, 0}},      {23, FIELD_IN_ANSI, {EXTENT_BYTES, 0}},
    {25, FIELD_IN_BINARY, {EXTENT_BYTES, 0}},     {300, FIELD_IN_UTF16, {EXTENT_BYTES, 0}},
    {301, FIELD_IN_ANSI, {EXTENT_BYTES, 0}},      {302, FIELD_IN_UTF16, {EXTENT_BYTES_BE, 0}},
    {303, FIELD_IN_ANSI, {EXTENT_BYTES_BE, 0}},   {304, FIELD_IN_UTF16, {EXTENT_REST, 0}},
    {305, FIELD_IN_ANSI, {EXTENT_REST, 0}},       {306, FIELD_IN_UTF16, {EXTENT_FIXED, 1}},
    {307, FIELD_IN_ANSI, {EXTENT_FIXED, 1}},      {308, FIELD_IN_POINTER, {EXTENT_NONE, 0}},
    {309, FIELD_IN_BINARY, {EXTENT_BYTES_32, 0}}, {310, FIELD_IN_TOKEN_SID, {EXTENT_NONE, 0}},
};

void layout_set_in_type(struct schema_field *field, unsigned windows_type)
{
    field->in_type = windows_type <= FIELD_IN_HEX64 ? (uint8_t)windows_type : FIELD_IN_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(derived_types); i++) {
        if (derived_types[i].windows_type == windows_type) {
            field->in_type = derived_types[i].in_type;
            field->length = derived_types[i].length;
        }
    }
}

static bool is_integer(uint8_t in_type)
{
    return (in_type >= FIELD_IN_INT8 && in_type <= FIELD_IN_UINT64) || in_type == FIELD_IN_HEX32 ||
           in_type == FIELD_IN_HEX64 || in_type == FIELD_IN_POINTER;
}

static bool is_text(uint8_t in_type)
{
    return in_type == FIELD_IN_UTF16 || in_type == FIELD_IN_ANSI;
}

/* Windows describes some text as one character, or as an array of them. */
static void join_characters(struct schema_field *field)
{
    bool is_narrow = field->in_type == FIELD_IN_UINT8 || field->in_type == FIELD_IN_INT8;
    if (field->out_type == FIELD_OUT_STRING && (is_narrow || field->in_type == FIELD_IN_UINT16)) {
        field->in_type = is_narrow ? FIELD_IN_ANSI : FIELD_IN_UTF16;
        field->length = (struct extent){EXTENT_FIXED, 1};
    }
    if (is_text(field->in_type) && field->length.kind == EXTENT_FIXED && field->length.value == 1 &&
        field->count.kind != EXTENT_NONE) {
        field->length = field->count;
        field->count = (struct extent){EXTENT_NONE, 0};
    }
}

static void settle_length(struct schema_field *field, bool is_last)
{
    if (field->in_type != FIELD_IN_BINARY) {
        if (!is_text(field->in_type) && field->in_type != FIELD_IN_SID) {
            field->length = (struct extent){EXTENT_NONE, 0};
        }
    } else if (field->length.kind == EXTENT_NONE) {
        if (field->out_type == FIELD_OUT_IPV6) {
            field->length = (struct extent){EXTENT_FIXED, 16};
        } else if (is_last) {
            field->length.kind = EXTENT_REST;
        } else {
            field->in_type = FIELD_IN_UNKNOWN;
        }
    }
}

static enum value_type integer_value_type(const struct schema_field *field)
{
    bool is_32 = field->in_type == FIELD_IN_UINT32 || field->in_type == FIELD_IN_INT32 ||
                 field->in_type == FIELD_IN_HEX32;
    if (field->out_type == FIELD_OUT_IPV4 && is_32) {
        return VALUE_ADDR;
    }
    return field->out_type == FIELD_OUT_BOOLEAN ? VALUE_BOOL : VALUE_INT;
}

static enum value_type element_value_type(const struct schema_field *field)
{
    switch (field->in_type) {
    case FIELD_IN_UTF16:
    case FIELD_IN_ANSI:
    case FIELD_IN_SID:
    case FIELD_IN_TOKEN_SID:
        return VALUE_STR;
    case FIELD_IN_FLOAT:
    case FIELD_IN_DOUBLE:
        return VALUE_FLOAT;
    case FIELD_IN_BOOL32:
        return VALUE_BOOL;
    case FIELD_IN_GUID:
        return VALUE_GUID;
    case FIELD_IN_FILETIME:
    case FIELD_IN_SYSTEMTIME:
        return VALUE_TIME;
    case FIELD_IN_BINARY:
        return field->out_type >= FIELD_OUT_IPV4 && field->out_type <= FIELD_OUT_SOCKADDR
                   ? VALUE_ADDR
                   : VALUE_NULL;
    default:
        return is_integer(field->in_type) ? integer_value_type(field) : VALUE_NULL;
    }
}

/* A field is open from where it is read to the end of the struct that holds it. */
enum field_state { FIELD_UNSEEN, FIELD_OPEN, FIELD_CLOSED };

struct check {
    const struct layout *layout;
    struct error *err;
    uint8_t states[SCHEMA_MAX_FIELDS];
};

static bool check_extent(struct check *check, const struct schema_field *field,
                         struct extent extent)
{
    if (extent.kind != EXTENT_FIELD) {
        return true;
    }
    if (extent.value < check->layout->count && check->states[extent.value] == FIELD_OPEN) {
        struct schema_field *holder = &check->layout->fields[extent.value];
        if (is_integer(holder->in_type) && holder->count.kind == EXTENT_NONE) {
            holder->is_extent = true;
            return true;
        }
    }
    return error_set(check->err, ERROR_KIND_CORRUPT,
                     "the length or count of '%s' must be in an earlier integer field",
                     field->name);
}

static bool check_filling_array(const struct schema_field *field, struct error *err)
{
    struct schema_field element = *field;
    element.count.kind = EXTENT_NONE;
    uint64_t size = 0;
    return field->count.kind != EXTENT_REST ||
           (walk_fixed_size(&element, sizeof(uint64_t), &size) && size > 0) ||
           error_set(err, ERROR_KIND_CORRUPT,
                     "'%s' fills the rest, so its elements must have a fixed size", field->name);
}

/* NOLINTNEXTLINE(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool check_run(struct check *check, size_t first, size_t count, size_t depth)
{
    if (depth > SCHEMA_MAX_DEPTH) {
        return error_set(check->err, ERROR_KIND_CORRUPT, "structs are nested more than %d deep",
                         SCHEMA_MAX_DEPTH);
    }
    for (size_t i = first; i < first + count; i++) {
        if (i >= check->layout->count || check->states[i] != FIELD_UNSEEN) {
            return error_set(check->err, ERROR_KIND_CORRUPT,
                             "a struct's members are missing or belong to another");
        }
        const struct schema_field *field = &check->layout->fields[i];
        if (!check_extent(check, field, field->length) ||
            !check_extent(check, field, field->count) || !check_filling_array(field, check->err)) {
            return false;
        }
        check->states[i] = FIELD_OPEN;
        if (field->in_type == FIELD_IN_STRUCT &&
            !check_run(check, field->first_member, field->member_count, depth + 1)) {
            return false;
        }
    }
    for (size_t i = first; i < first + count; i++) {
        check->states[i] = FIELD_CLOSED;
    }
    return true;
}

bool layout_finish(const struct layout *layout, struct error *err)
{
    for (size_t i = 0; i < layout->count; i++) {
        struct schema_field *field = &layout->fields[i];
        join_characters(field);
        settle_length(field, i + 1 == layout->top_count);
        bool is_array = field->count.kind != EXTENT_NONE;
        field->element_type = (uint8_t)element_value_type(field);
        field->value_type = is_array ? (uint8_t)VALUE_NULL : field->element_type;
    }
    struct check check = {.layout = layout, .err = err};
    return check_run(&check, 0, layout->top_count, 0);
}

const char *layout_copy_name(struct arena *arena, const uint8_t *bytes, size_t length)
{
    char text[SCHEMA_MAX_NAME_BYTES];
    return arena_copy(arena, text, utf8_repair(text, sizeof text, bytes, length));
}
