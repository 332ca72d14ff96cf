#include "aggregate/attribute.h"

static bool make_exportable(struct arena *arena, struct value *value)
{
    if (value->type == VALUE_DUR) {
        *value = value_float(value_to_double(*value));
    }
    if (value->type == VALUE_BOOL || value->type == VALUE_FLOAT ||
        (value->type == VALUE_INT && (value->negative || value->u <= INT64_MAX))) {
        return true;
    }
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(*value, room);
    *value = value_str(arena_copy(arena, text.text, text.length), text.length);
    return value->text != NULL;
}

struct attribute *attribute_copy_all(struct arena *arena, const struct attribute *attributes,
                                     size_t *count)
{
    struct attribute *copies = arena_array(arena, *count, sizeof *copies);
    size_t kept = 0;
    for (size_t i = 0; copies != NULL && i < *count; i++) {
        if (attributes[i].value.type == VALUE_NULL) {
            continue;
        }
        struct attribute *copy = &copies[kept++];
        *copy = (struct attribute){arena_strdup(arena, attributes[i].key), attributes[i].value};
        if (copy->key == NULL || !make_exportable(arena, &copy->value)) {
            return NULL;
        }
    }
    *count = kept;
    return copies;
}
