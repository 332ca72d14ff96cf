/* plan.h: finds chosen fields in a payload and looks at no more of it than that takes. */
#ifndef SCHEMA_PLAN_H
#define SCHEMA_PLAN_H

#include "base/arena.h"
#include "schema/field_path.h"

enum { PLAN_MAX_FIELDS = 64 };

/* The size of a place that is past the last element of an intact array. */
#define PLAN_NO_ELEMENT SIZE_MAX

struct plan;

/* Where a field's data is, without any count before it or terminator after it. */
struct field_place {
    const uint8_t *bytes; /* NULL if the payload does not hold the field. */
    size_t size;
};

/* `paths` holds `count` resolved paths, in any order. The plan lives in `arena`.
 * Returns NULL when memory runs out. */
const struct plan *plan_create(struct arena *arena, const struct schema *schema,
                               uint8_t pointer_size, const struct field_path *paths, size_t count);

/* Fills places[i] for paths[i], and returns a mask with bit i set if the payload lacks that field.
 * It neither allocates nor converts. */
uint64_t plan_locate(const struct plan *plan, const uint8_t *payload, size_t size,
                     struct field_place *places);

/* Room for the text of the values of one event. */
struct scratch {
    char *next;
    size_t left;
};

/* The value of a located field, of type schema_field_type(field), or null where the bytes mean
 * "none" (an unset FILETIME, an unknown address family). It points into the payload or takes room
 * from `scratch`; text that does not fit there is cut between characters. */
struct value field_read(const struct schema_field *field, struct field_place place,
                        struct scratch *scratch);

/* The same for one element of an array. */
struct value field_read_element(const struct schema_field *field, struct field_place place,
                                struct scratch *scratch);

/* Whether an element's value is just its bits, as an unsigned number. */
static inline bool field_is_unsigned(const struct schema_field *field)
{
    const unsigned signed_types =
        1U << FIELD_IN_INT8 | 1U << FIELD_IN_INT16 | 1U << FIELD_IN_INT32 | 1U << FIELD_IN_INT64;
    return field->element_type == VALUE_INT && (signed_types >> field->in_type & 1) == 0 &&
           field->out_type != FIELD_OUT_PORT;
}

#endif
