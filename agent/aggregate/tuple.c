#include "aggregate/tuple.h"

#include <string.h>

#include "base/compiler.h"
#include "base/hash.h"

/* A value is a byte with its type and these flags. A number follows as 8 bytes; other data as a
 * length, a port and the bytes. */
enum { TYPE_MASK = 0x0F, FLAG_NEGATIVE = 0x10, FLAG_HASH_FOLLOWS = 0x20 };

static inline uint8_t *put(uint8_t *next, const void *bytes, size_t count)
{
    memcpy(next, bytes, count);
    return next + count;
}

static inline uint8_t *put_data(uint8_t *next, struct value value, size_t length)
{
    next = put(next, &(uint16_t){(uint16_t)length}, sizeof(uint16_t));
    next = put(next, &value.port, sizeof(uint16_t));
    return length == 0 ? next : put(next, value.bytes, length);
}

NOT_INLINED static uint8_t *put_long_text(uint8_t *next, struct value value)
{
    uint64_t hash = hash_bytes(&(struct hash_key){0}, value.bytes, value.length);
    next[-1] |= FLAG_HASH_FOLLOWS;
    return put(put_data(next, value, stored_form(value).length), &hash, sizeof hash);
}

void tuple_append(struct tuple *tuple, struct value value)
{
    uint8_t *next = tuple->bytes + tuple->length;
    *next++ =
        (uint8_t)(value.type | (value.type == VALUE_INT && value.negative ? FLAG_NEGATIVE : 0));
    if (value.type == VALUE_GUID) {
        next = put_data(next, value, 16); /* A fixed size needs no call. */
    } else if (!value_has_bytes(value)) {
        next = value.type == VALUE_NULL ? next : put(next, &value.u, sizeof value.u);
    } else if (value.length <= STORED_TEXT_MAX_BYTES) {
        next = put_data(next, value, value.length);
    } else {
        next = put_long_text(next, value);
    }
    tuple->length = (size_t)(next - tuple->bytes);
}

void tuple_encode(struct tuple *tuple, const struct value *values, size_t count)
{
    tuple->length = 0;
    for (size_t i = 0; i < count; i++) {
        tuple_append(tuple, values[i]);
    }
}

const uint8_t *tuple_decode(const uint8_t *bytes, struct value *value)
{
    uint8_t tag = *bytes++;
    *value = (struct value){.type = tag & TYPE_MASK, .negative = (tag & FLAG_NEGATIVE) != 0};
    if (value->type == VALUE_NULL) {
        return bytes;
    }
    if (!value_has_bytes(*value)) {
        memcpy(&value->u, bytes, sizeof value->u);
        return bytes + sizeof value->u;
    }
    uint16_t head[2];
    memcpy(head, bytes, sizeof head);
    value->length = head[0];
    value->port = head[1];
    value->bytes = bytes + sizeof head;
    return value->bytes + value->length + ((tag & FLAG_HASH_FOLLOWS) != 0 ? sizeof(uint64_t) : 0);
}
