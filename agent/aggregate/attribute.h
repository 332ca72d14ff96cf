/* attribute.h: a named value on a series, a span or the resource. */
#ifndef AGGREGATE_ATTRIBUTE_H
#define AGGREGATE_ATTRIBUTE_H

#include "base/arena.h"
#include "base/value.h"

struct attribute {
    const char *key;
    struct value value;
};

/* Copies attributes into the form that exporters get: a BOOL, an INT within the signed range, a
 * FLOAT (durations too, in seconds), or a NUL-ended STR (everything else, as text). Null ones are
 * left out, which lowers `*count`. Returns NULL when memory runs out. */
struct attribute *attribute_copy_all(struct arena *arena, const struct attribute *attributes,
                                     size_t *count);

#endif
