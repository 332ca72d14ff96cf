#include "rules/raw.h"

#include "rules/operators.h"
#include "schema/walk.h"

/* What follows the call's offset, if that is at least `size` bytes. */
static struct field_place locate(const struct call *call, uint64_t size)
{
    const struct event *event = call->event;
    struct value offset = call->args[0];
    if (offset.negative || offset.u >= event->payload_size ||
        size > event->payload_size - offset.u) {
        return (struct field_place){NULL, 0};
    }
    return (struct field_place){event->payload + offset.u, event->payload_size - (size_t)offset.u};
}

static struct value read_number(const struct call *call, size_t size)
{
    struct field_place place = {locate(call, size).bytes, size};
    return place.bytes == NULL ? value_null() : value_uint(walk_load_number(place));
}

struct value raw_u16(const struct call *call)
{
    return read_number(call, sizeof(uint16_t));
}

struct value raw_u32(const struct call *call)
{
    return read_number(call, sizeof(uint32_t));
}

struct value raw_u64(const struct call *call)
{
    return read_number(call, sizeof(uint64_t));
}

struct value raw_wstr(const struct call *call)
{
    static const struct schema_field text = {.length.kind = EXTENT_REST,
                                             .in_type = FIELD_IN_UTF16,
                                             .value_type = VALUE_STR,
                                             .element_type = VALUE_STR};
    return field_read(&text, locate(call, sizeof(uint16_t)), call->scratch);
}

struct value raw_bytes(const struct call *call)
{
    static const char digits[] = "0123456789abcdef";
    struct value count = call->args[1];
    const uint8_t *bytes = count.negative ? NULL : locate(call, count.u).bytes;
    char *text = bytes == NULL ? NULL : scratch_take(call->scratch, 2 * (size_t)count.u);
    if (text == NULL) {
        return value_null();
    }
    for (size_t i = 0; i < count.u; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xF];
    }
    return value_str(text, 2 * (size_t)count.u);
}
