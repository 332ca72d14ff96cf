/* walk.h: steps through a payload one field at a time, in time that is linear in its size. */
#ifndef SCHEMA_WALK_H
#define SCHEMA_WALK_H

#include "base/utf.h"
#include "schema/plan.h"

struct walk {
    const struct schema *schema;
    struct cursor payload;
    size_t steps_left;
    uint8_t pointer_size;
    uint32_t extents[SCHEMA_MAX_FIELDS]; /* By index, for the passed fields that are extents. */
};

static inline void walk_init(struct walk *walk, const struct schema *schema, uint8_t pointer_size,
                             const uint8_t *payload, size_t size)
{
    walk->schema = schema;
    walk->payload = cursor_over(payload, size);
    /* Empty fields and structs take steps but no bytes. */
    walk->steps_left = (size + SCHEMA_MAX_FIELDS) * 8;
    walk->pointer_size = pointer_size;
}

/* Passes the field that starts at the cursor. Earlier fields that are extents must have been passed
 * this way too. False if the payload does not hold it; the walk cannot go on then. */
bool walk_field(struct walk *walk, size_t index, struct field_place *place);

/* The same for one element, if the field is an array. */
bool walk_element(struct walk *walk, size_t index, struct field_place *place);

/* By enum field_in_type; 0 where the type alone does not tell. */
extern const uint8_t walk_type_sizes[];

/* The common case of walk_element, without a call: an intact element whose type tells its size and
 * that is no extent. Otherwise false, with the walk as it was. */
static inline bool walk_plain(struct walk *walk, const struct schema_field *field,
                              struct field_place *place)
{
    size_t size =
        field->in_type == FIELD_IN_POINTER ? walk->pointer_size : walk_type_sizes[field->in_type];
    if (size == 0 || size > walk->payload.left || field->is_extent || walk->payload.overrun ||
        walk->steps_left == 0) {
        return false;
    }
    walk->steps_left--;
    *place = (struct field_place){cursor_take(&walk->payload, size), size};
    return true;
}

/* Goes into the top-level field at the cursor, along a resolved path. False as above. */
bool walk_into(struct walk *walk, const struct field_path *path, struct field_place *place);

/* The value of a count or length that is fixed, in a field, or in a prefix, which it passes. */
uint64_t walk_extent(struct walk *walk, struct extent extent);

/* Whether the field has one size in every payload. */
bool walk_fixed_size(const struct schema_field *field, uint8_t pointer_size, uint64_t *size);

/* Whether two schemas surely cut every payload into the same fields. */
bool walk_is_alike(const struct schema *a, const struct schema *b);

/* The bytes of text before its terminator or the end. `unit` is 1, or 2 for UTF-16. */
static inline size_t walk_text_size(const uint8_t *bytes, size_t size, size_t unit)
{
    if (unit == 2) {
        return utf16_size(bytes, size);
    }
    const uint8_t *end = memchr(bytes, 0, size);
    return end == NULL ? size : (size_t)(end - bytes);
}

/* Only the last field may do without its terminator; any other has been cut. */
static inline bool walk_may_end_in(const struct schema *schema, const struct schema_field *text,
                                   size_t size)
{
    return text == &schema->fields[schema->top_count - 1] && size > 0 &&
           text->count.kind == EXTENT_NONE;
}

/* The bits of a located number of 1, 2, 4 or 8 bytes. */
static inline uint64_t walk_load_number(struct field_place place)
{
    switch (place.size) {
    case 8:
        return load_u64le(place.bytes);
    case 4:
        return load_u32le(place.bytes);
    case 2:
        return load_u16le(place.bytes);
    default:
        return place.bytes[0];
    }
}

#endif
