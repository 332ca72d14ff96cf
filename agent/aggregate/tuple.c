#include "aggregate/tuple.h"

#include "base/compiler.h"
#include "base/hash.h"

NOT_INLINED static void put_long_text(struct tuple *tuple, struct value value)
{
    uint64_t hash = hash_bytes(&(struct hash_key){0}, value.bytes, value.length);
    tuple_put_data(tuple, value.type | TUPLE_HASH_FOLLOWS, value, stored_form(value).length);
    memcpy(tuple->bytes + tuple->length, &hash, sizeof hash);
    tuple->length += sizeof hash;
}

void tuple_put_any_data(struct tuple *tuple, struct value value)
{
    if (value.length <= STORED_TEXT_MAX_BYTES) {
        tuple_put_data(tuple, value.type, value, value.length);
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
    *value = (struct value){.type = tag & TUPLE_TYPE_MASK, .negative = (tag & TUPLE_NEGATIVE) != 0};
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
    return value->bytes + value->length + ((tag & TUPLE_HASH_FOLLOWS) != 0 ? sizeof(uint64_t) : 0);
}
