#include "aggregate/tuple.h"

#include <string.h>

#include "base/hash.h"
#include "base/utf.h"

/* A value is a byte with its type and these flags. A number follows as 8 bytes; other data as a
 * length, a port and the bytes. */
enum { TYPE_MASK = 0x0F, FLAG_NEGATIVE = 0x10, FLAG_HASH_FOLLOWS = 0x20 };

struct value stored_form(struct value value)
{
    if (value.type == VALUE_STR && value.length > STORED_TEXT_MAX_BYTES) {
        value.length = (uint32_t)utf8_cut(value.text, value.length, STORED_TEXT_MAX_BYTES);
    }
    return value;
}

struct value carried_form(struct value value)
{
    return value.type == VALUE_STR && value.is_long ? value : stored_form(value);
}

static void put(struct tuple *tuple, const void *bytes, size_t count)
{
    memcpy(tuple->bytes + tuple->length, bytes, count);
    tuple->length += count;
}

void tuple_append(struct tuple *tuple, struct value value)
{
    uint8_t *tag = &tuple->bytes[tuple->length++];
    *tag = (uint8_t)(value.type | (value.type == VALUE_INT && value.negative ? FLAG_NEGATIVE : 0));
    if (!value_has_bytes(value)) {
        put(tuple, &value.u, value.type == VALUE_NULL ? 0 : sizeof value.u);
        return;
    }
    uint16_t head[2] = {(uint16_t)stored_form(value).length, value.port};
    put(tuple, head, sizeof head);
    if (head[0] > 0) {
        put(tuple, value.bytes, head[0]);
    }
    if (head[0] < value.length) {
        uint64_t hash = hash_bytes(&(struct hash_key){0}, value.bytes, value.length);
        *tag |= FLAG_HASH_FOLLOWS;
        put(tuple, &hash, sizeof hash);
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
