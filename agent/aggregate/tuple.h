/* tuple.h: a few values as one byte string, to serve as the key of a map. */
#ifndef AGGREGATE_TUPLE_H
#define AGGREGATE_TUPLE_H

#include <string.h>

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

/* A value is a byte with its type and these flags. A number follows as 8 bytes; other data as a
 * length, a port and the bytes. */
enum { TUPLE_TYPE_MASK = 0x0F, TUPLE_NEGATIVE = 0x10, TUPLE_HASH_FOLLOWS = 0x20 };

/* This and the next are for tuple_append. */
static inline void tuple_put_data(struct tuple *tuple, uint8_t tag, struct value value,
                                  size_t length)
{
    uint32_t head = (uint32_t)length | (uint32_t)value.port << 16;
    uint8_t *next = tuple->bytes + tuple->length;
    tuple->length += 1 + sizeof head + length;
    *next = tag;
    memcpy(next + 1, &head, sizeof head);
    if (length > 0) {
        memcpy(next + 1 + sizeof head, value.bytes, length);
    }
}

void tuple_put_any_data(struct tuple *tuple, struct value value);

/* Lengthens a tuple of fewer than TUPLE_MAX_VALUES values. */
static inline void tuple_append(struct tuple *tuple, struct value value)
{
    if (value.type == VALUE_GUID) {
        tuple_put_data(tuple, VALUE_GUID, value_guid(value.bytes), 16);
    } else if (value_has_bytes(value)) {
        tuple_put_any_data(tuple, value);
    } else {
        uint8_t *next = tuple->bytes + tuple->length;
        tuple->length += value.type == VALUE_NULL ? 1 : 1 + sizeof value.u;
        *next = value.negative ? VALUE_INT | TUPLE_NEGATIVE : value.type;
        memcpy(next + 1, &value.u, sizeof value.u);
    }
}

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
