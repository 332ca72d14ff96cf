#include "aggregate/tuple.h"

#include <string.h>

#include "base/compiler.h"
#include "base/hash.h"

/* A value is a byte with its type and these flags. A number follows as 8 bytes; other data as a
 * length, a port and the bytes. */
enum { TYPE_MASK = 0x0F, FLAG_NEGATIVE = 0x10, FLAG_HASH_FOLLOWS = 0x20 };

/* Lengthens the tuple, and returns where the new bytes go. */
static inline uint8_t *extend(struct tuple *tuple, uint8_t tag, size_t size)
{
    uint8_t *start = tuple->bytes + tuple->length;
    tuple->length += 1 + size;
    *start = tag;
    return start + 1;
}

static inline void put_data(struct tuple *tuple, uint8_t tag, struct value value, size_t length)
{
    uint32_t head = (uint32_t)length | (uint32_t)value.port << 16;
    uint8_t *next = extend(tuple, tag, sizeof head + length);
    memcpy(next, &head, sizeof head);
    if (length > 0) {
        memcpy(next + sizeof head, value.bytes, length);
    }
}

NOT_INLINED static void put_long_text(struct tuple *tuple, struct value value)
{
    uint64_t hash = hash_bytes(&(struct hash_key){0}, value.bytes, value.length);
    put_data(tuple, value.type | FLAG_HASH_FOLLOWS, value, stored_form(value).length);
    memcpy(tuple->bytes + tuple->length, &hash, sizeof hash);
    tuple->length += sizeof hash;
}

void tuple_append(struct tuple *tuple, struct value value)
{
    if (value.type == VALUE_NULL) {
        extend(tuple, VALUE_NULL, 0);
    } else if (!value_has_bytes(value)) {
        uint8_t tag =
            value.type == VALUE_INT && value.negative ? VALUE_INT | FLAG_NEGATIVE : value.type;
        memcpy(extend(tuple, tag, sizeof value.u), &value.u, sizeof value.u);
    } else if (value.type == VALUE_GUID) {
        put_data(tuple, VALUE_GUID, value, 16); /* A fixed size needs no call. */
    } else if (value.length <= STORED_TEXT_MAX_BYTES) {
        put_data(tuple, value.type, value, value.length);
    } else {
        put_long_text(tuple, value);
    }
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
