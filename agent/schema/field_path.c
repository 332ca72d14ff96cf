#include "schema/field_path.h"

#include <string.h>

const struct schema_field *field_path_choices(const struct field_path *path,
                                              const struct schema *schema, size_t step,
                                              size_t *count)
{
    if (step == 0) {
        *count = schema->top_count;
        return schema->fields;
    }
    const struct schema_field *parent = &schema->fields[path->steps[step - 1].field];
    *count = parent->member_count;
    return &schema->fields[parent->first_member];
}

static enum field_path_fit resolve_step(struct field_path *path, const struct schema *schema,
                                        size_t index)
{
    struct field_step *step = &path->steps[index];
    size_t left = 0;
    const struct schema_field *field = field_path_choices(path, schema, index, &left);
    for (; left > 0 && strcmp(field->name, step->name) != 0; left--) {
        field++;
    }
    if (left == 0) {
        return FIELD_PATH_MISSING;
    }
    step->field = (uint16_t)(field - schema->fields);
    if (step->has_element != (field->count.kind != EXTENT_NONE)) {
        return step->has_element ? FIELD_PATH_NO_ARRAY : FIELD_PATH_NEEDS_ELEMENT;
    }
    bool is_last = index + 1 == path->length;
    if (is_last == (field->in_type == FIELD_IN_STRUCT)) {
        return is_last ? FIELD_PATH_NEEDS_MEMBER : FIELD_PATH_NO_STRUCT;
    }
    return is_last && field->element_type == VALUE_NULL ? FIELD_PATH_OPAQUE : FIELD_PATH_FOUND;
}

enum field_path_fit field_path_resolve(struct field_path *path, const struct schema *schema,
                                       size_t *step)
{
    for (*step = 0;; ++*step) {
        enum field_path_fit fit = resolve_step(path, schema, *step);
        if (fit != FIELD_PATH_FOUND || *step + 1 == path->length) {
            return fit;
        }
    }
}
