#include "schema/walk.h"

#include "base/utf.h"
#include "schema/sid.h"

const uint8_t walk_type_sizes[FIELD_IN_STRUCT + 1] = {
    [FIELD_IN_INT8] = 1,     [FIELD_IN_UINT8] = 1,       [FIELD_IN_INT16] = 2,
    [FIELD_IN_UINT16] = 2,   [FIELD_IN_INT32] = 4,       [FIELD_IN_UINT32] = 4,
    [FIELD_IN_INT64] = 8,    [FIELD_IN_UINT64] = 8,      [FIELD_IN_FLOAT] = 4,
    [FIELD_IN_DOUBLE] = 8,   [FIELD_IN_BOOL32] = 4,      [FIELD_IN_GUID] = 16,
    [FIELD_IN_FILETIME] = 8, [FIELD_IN_SYSTEMTIME] = 16, [FIELD_IN_HEX32] = 4,
    [FIELD_IN_HEX64] = 8,
};

static size_t unit_size(const struct schema_field *field)
{
    return field->in_type == FIELD_IN_UTF16 ? 2 : 1;
}

static bool fixed_element_size(const struct schema_field *field, uint8_t pointer_size,
                               uint64_t *size)
{
    if (field->length.kind == EXTENT_FIXED) {
        *size = field->length.value * unit_size(field);
        return true;
    }
    *size = field->in_type == FIELD_IN_POINTER ? pointer_size : walk_type_sizes[field->in_type];
    return *size != 0;
}

bool walk_fixed_size(const struct schema_field *field, uint8_t pointer_size, uint64_t *size)
{
    if (!fixed_element_size(field, pointer_size, size)) {
        return false;
    }
    if (field->count.kind == EXTENT_FIXED) {
        *size *= field->count.value;
        return true;
    }
    return field->count.kind == EXTENT_NONE;
}

static bool is_same_extent(struct extent a, struct extent b)
{
    return a.kind == b.kind && a.value == b.value;
}

static bool is_field_alike(const struct schema_field *a, const struct schema_field *b)
{
    bool is_same_size = walk_type_sizes[a->in_type] != 0
                            ? walk_type_sizes[a->in_type] == walk_type_sizes[b->in_type]
                            : a->in_type == b->in_type;
    return is_same_size && a->in_type != FIELD_IN_STRUCT && a->is_optional == b->is_optional &&
           is_same_extent(a->length, b->length) && is_same_extent(a->count, b->count);
}

bool walk_is_alike(const struct schema *a, const struct schema *b)
{
    bool is_alike = a->top_count == b->top_count;
    for (size_t i = 0; is_alike && a != b && i < a->top_count; i++) {
        is_alike = is_field_alike(&a->fields[i], &b->fields[i]);
    }
    return is_alike;
}

static inline bool take(struct walk *walk, uint64_t size, struct field_place *place)
{
    if (walk->payload.overrun || size > walk->payload.left) {
        return false;
    }
    *place = (struct field_place){cursor_take(&walk->payload, (size_t)size), (size_t)size};
    return true;
}

uint64_t walk_extent(struct walk *walk, struct extent extent)
{
    if (extent.kind == EXTENT_PREFIX) {
        return cursor_u16le(&walk->payload);
    }
    return extent.kind == EXTENT_FIELD ? walk->extents[extent.value] : extent.value;
}

static uint64_t read_byte_length(struct walk *walk, const struct schema_field *field)
{
    switch (field->length.kind) {
    case EXTENT_REST:
        return walk->payload.left;
    case EXTENT_BYTES:
        return cursor_u16le(&walk->payload);
    case EXTENT_BYTES_BE:
        return __builtin_bswap16(cursor_u16le(&walk->payload));
    case EXTENT_BYTES_32:
        return cursor_u32le(&walk->payload);
    default:
        return walk_extent(walk, field->length) * unit_size(field);
    }
}

static bool take_terminated(struct walk *walk, const struct schema_field *field,
                            struct field_place *place)
{
    size_t unit = unit_size(field);
    size_t left = walk->payload.left;
    size_t size = walk_text_size(walk->payload.next, left, unit);
    if (size + unit <= left) {
        *place = (struct field_place){cursor_take(&walk->payload, size + unit), size};
        return true;
    }
    if (!walk_may_end_in(walk->schema, field, size)) {
        return false;
    }
    *place = (struct field_place){cursor_take(&walk->payload, left), size};
    return true;
}

static bool take_sid(struct walk *walk, struct field_place *place)
{
    size_t size = sid_size(walk->payload.next, walk->payload.left);
    return size != 0 && take(walk, size, place);
}

/* A leading zero means "no SID", but some writers leave the token's pointer zero before a real one.
 * The strings that follow otherwise cannot pass for a SID of one of Windows' own authorities. */
static bool take_token_sid(struct walk *walk, struct field_place *place)
{
    struct cursor start = walk->payload;
    struct cursor after = walk->payload;
    cursor_take(&after, 2 * (size_t)walk->pointer_size);
    if (cursor_u32le(&start) == 0 && (after.overrun || !sid_is_plausible(after.next, after.left))) {
        walk->payload = start;
        return take(walk, 0, place);
    }
    walk->payload = after;
    return take_sid(walk, place);
}

/* NOLINTBEGIN(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool take_struct(struct walk *walk, const struct schema_field *field,
                        struct field_place *place)
{
    const uint8_t *start = walk->payload.next;
    for (size_t i = 0; i < field->member_count; i++) {
        if (!walk_field(walk, field->first_member + i, place)) {
            return false;
        }
    }
    *place = (struct field_place){start, (size_t)(walk->payload.next - start)};
    return true;
}

static bool take_element(struct walk *walk, const struct schema_field *field,
                         struct field_place *place)
{
    if (field->length.kind != EXTENT_NONE) {
        return take(walk, read_byte_length(walk, field), place);
    }
    uint64_t size = 0;
    switch (field->in_type) {
    case FIELD_IN_UTF16:
    case FIELD_IN_ANSI:
        return take_terminated(walk, field, place);
    case FIELD_IN_SID:
        return take_sid(walk, place);
    case FIELD_IN_TOKEN_SID:
        return take_token_sid(walk, place);
    case FIELD_IN_STRUCT:
        return take_struct(walk, field, place);
    default:
        return fixed_element_size(field, walk->pointer_size, &size) && take(walk, size, place);
    }
}

static bool take_array(struct walk *walk, const struct schema_field *field,
                       struct field_place *place)
{
    uint64_t size = 0;
    if (field->count.kind == EXTENT_REST) { /* What is less than an element belongs to none. */
        return fixed_element_size(field, walk->pointer_size, &size) && size > 0 &&
               take(walk, walk->payload.left / size * size, place);
    }
    uint64_t count = walk_extent(walk, field->count);
    if (count == 0 || fixed_element_size(field, walk->pointer_size, &size)) {
        return take(walk, count * size, place);
    }
    const uint8_t *start = walk->payload.next;
    for (; count > 0; count--) {
        size_t left = walk->payload.left;
        if (!take_element(walk, field, place)) {
            return false;
        }
        if (walk->payload.left == left) {
            break; /* After an element that read nothing, each other is the same. */
        }
    }
    *place = (struct field_place){start, (size_t)(walk->payload.next - start)};
    return true;
}

static uint32_t extent_from(struct field_place place)
{
    uint64_t number = walk_load_number(place);
    return number > UINT32_MAX ? UINT32_MAX : (uint32_t)number;
}

static bool take_step(struct walk *walk)
{
    if (walk->steps_left == 0) {
        return false;
    }
    walk->steps_left--;
    return true;
}

bool walk_element(struct walk *walk, size_t index, struct field_place *place)
{
    const struct schema_field *field = &walk->schema->fields[index];
    if (!take_step(walk) || !take_element(walk, field, place)) {
        return false;
    }
    if (field->is_extent) {
        walk->extents[index] = extent_from(*place);
    }
    return true;
}

bool walk_field(struct walk *walk, size_t index, struct field_place *place)
{
    const struct schema_field *field = &walk->schema->fields[index];
    if (field->count.kind == EXTENT_NONE) {
        return walk_plain(walk, field, place) || walk_element(walk, index, place);
    }
    return take_step(walk) && take_array(walk, field, place);
}
/* NOLINTEND(misc-no-recursion) */

enum seek { SEEK_FOUND, SEEK_PAST_LAST, SEEK_BROKEN };

static enum seek seek_element(struct walk *walk, const struct field_step *step)
{
    const struct schema_field *field = &walk->schema->fields[step->field];
    bool fills_rest = field->count.kind == EXTENT_REST;
    if (!fills_rest && step->element >= walk_extent(walk, field->count)) {
        return walk->payload.overrun ? SEEK_BROKEN : SEEK_PAST_LAST;
    }
    struct field_place passed;
    uint64_t size = 0;
    if (fixed_element_size(field, walk->pointer_size, &size)) {
        if (!take(walk, step->element * size, &passed)) {
            return fills_rest ? SEEK_PAST_LAST : SEEK_BROKEN;
        }
    } else {
        for (size_t i = 0; i < step->element; i++) {
            if (!walk_element(walk, step->field, &passed)) {
                return SEEK_BROKEN;
            }
        }
    }
    return fills_rest && walk->payload.left < size ? SEEK_PAST_LAST : SEEK_FOUND;
}

static bool seek_member(struct walk *walk, size_t parent, size_t member)
{
    struct field_place passed;
    for (size_t i = walk->schema->fields[parent].first_member; i < member; i++) {
        if (!walk_field(walk, i, &passed)) {
            return false;
        }
    }
    return true;
}

bool walk_into(struct walk *walk, const struct field_path *path, struct field_place *place)
{
    for (size_t i = 0; i < path->length; i++) {
        const struct field_step *step = &path->steps[i];
        if (i > 0 && !seek_member(walk, path->steps[i - 1].field, step->field)) {
            return false;
        }
        enum seek seek = step->has_element ? seek_element(walk, step) : SEEK_FOUND;
        if (seek != SEEK_FOUND) {
            *place = (struct field_place){walk->payload.next, PLAN_NO_ELEMENT};
            return seek == SEEK_PAST_LAST;
        }
    }
    return walk_element(walk, path->steps[path->length - 1].field, place);
}
