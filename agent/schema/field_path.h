/* field_path.h: names a value within an event, as in `Items[2].Size`, and finds it in a schema. */
#ifndef SCHEMA_FIELD_PATH_H
#define SCHEMA_FIELD_PATH_H

#include "schema/schema.h"

enum { FIELD_PATH_MAX_STEPS = 8 };

struct field_path {
    size_t length;
    struct field_step {
        const char *name; /* Of a top-level field, and then of a member of the step before. */
        uint16_t field;   /* Its index in the schema, once the path is resolved. */
        uint16_t element;
        bool has_element;
    } steps[FIELD_PATH_MAX_STEPS];
};

enum field_path_fit {
    FIELD_PATH_FOUND,
    FIELD_PATH_MISSING,
    FIELD_PATH_NEEDS_ELEMENT,
    FIELD_PATH_NEEDS_MEMBER,
    FIELD_PATH_NO_ARRAY,
    FIELD_PATH_NO_STRUCT,
    FIELD_PATH_OPAQUE, /* It leads to bytes that have no type. */
};

/* Fills in each step's `field`. `*step` is the last step, or the one that does not fit. */
enum field_path_fit field_path_resolve(struct field_path *path, const struct schema *schema,
                                       size_t *step);

/* The fields that a step chooses among. The steps before it must be resolved. */
const struct schema_field *field_path_choices(const struct field_path *path,
                                              const struct schema *schema, size_t step,
                                              size_t *count);

/* Whether it is a top-level field as a whole. */
static inline bool field_path_is_plain(const struct field_path *path)
{
    return path->length == 1 && !path->steps[0].has_element;
}

#endif
