/* tuple.h: a few values as one byte string, to serve as the key of a map. */
#ifndef AGGREGATE_TUPLE_H
#define AGGREGATE_TUPLE_H

#include "base/utf.h"
#include "base/value.h"

enum {
    TUPLE_MAX_VALUES = 16,
    STORED_TEXT_MAX_BYTES = 256, /* Labels, cells and attributes are cut here. */
};

struct tuple {
    size_t length;
    uint8_t bytes[TUPLE_MAX_VALUES * (STORED_TEXT_MAX_BYTES + 16)];
};

/* Texts that differ only past the stored length still give different tuples. */
void tuple_encode(struct tuple *tuple, const struct value *values, size_t count);

/* Lengthens a tuple of fewer than TUPLE_MAX_VALUES values. */
void tuple_append(struct tuple *tuple, struct value value);

/* Reads one value, which points into the bytes, and returns where the next one starts. */
const uint8_t *tuple_decode(const uint8_t *bytes, struct value *value);

/* The value, with text cut to the stored length. */
static inline struct value stored_form(struct value value)
{
    /* Nothing but text is that long. */
    return value.length <= STORED_TEXT_MAX_BYTES
               ? value
               : value_str(value.text, utf8_cut(value.text, value.length, STORED_TEXT_MAX_BYTES));
}

/* The same for a cell or an attribute, where long text stays whole. */
static inline struct value carried_form(struct value value)
{
    return value.length <= STORED_TEXT_MAX_BYTES || value.is_long ? value : stored_form(value);
}

#endif
