#include "dump/extended.h"

#include "schema/sid.h"

enum shape {
    SHAPE_U32,
    SHAPE_U64,
    SHAPE_I64,
    SHAPE_HEX32,
    SHAPE_HEX64,
    SHAPE_MATCH_ID, /* 0 means none. */
    SHAPE_GUID,
    SHAPE_GUID_TEXT,
    SHAPE_SID,
    SHAPE_BYTES,
    SHAPE_COUNTERS,
    SHAPE_GROUP, /* Among a provider's traits. */
};

enum { TRAIT_HEADER_BYTES = 3, TRAIT_GROUP = 1 };

static const struct member {
    uint16_t type;
    uint8_t offset;
    uint8_t shape;
    struct schema_field field;
} members[] = {
    {EVENT_EXTENDED_SID, 0, SHAPE_SID, {.name = "sid"}},
    {EVENT_EXTENDED_SESSION, 0, SHAPE_U32, {.name = "session_id"}},
    {EVENT_EXTENDED_INSTANCE, 0, SHAPE_U32, {.name = "instance_id"}},
    {EVENT_EXTENDED_INSTANCE, 4, SHAPE_U32, {.name = "parent_instance_id"}},
    {EVENT_EXTENDED_INSTANCE, 8, SHAPE_GUID, {.name = "parent_guid"}},
    {EVENT_EXTENDED_STACK_32, 0, SHAPE_MATCH_ID, {.name = "stack_match_id"}},
    {EVENT_EXTENDED_STACK_64, 0, SHAPE_MATCH_ID, {.name = "stack_match_id"}},
    {EVENT_EXTENDED_PEBS_INDEX, 0, SHAPE_U64, {.name = "pebs_index"}},
    {EVENT_EXTENDED_PMC_COUNTERS, 0, SHAPE_COUNTERS, {.name = "pmc_counters"}},
    {EVENT_EXTENDED_PSM_KEY, 0, SHAPE_BYTES, {.name = "psm_key"}},
    {EVENT_EXTENDED_EVENT_KEY, 0, SHAPE_HEX64, {.name = "event_key"}},
    {EVENT_EXTENDED_PROVIDER_TRAITS, 2, SHAPE_GROUP, {.name = "provider_group"}},
    {EVENT_EXTENDED_PROCESS_KEY, 0, SHAPE_HEX64, {.name = "process_start_key"}},
    {EVENT_EXTENDED_CONTROL_GUID, 0, SHAPE_GUID, {.name = "control_guid"}},
    {EVENT_EXTENDED_QPC_DELTA, 0, SHAPE_I64, {.name = "qpc_delta"}},
    {EVENT_EXTENDED_CONTAINER, 0, SHAPE_GUID_TEXT, {.name = "container_id"}},
    {EVENT_EXTENDED_STACK_KEY_32, 0, SHAPE_MATCH_ID, {.name = "stack_match_id"}},
    {EVENT_EXTENDED_STACK_KEY_32, 8, SHAPE_HEX32, {.name = "stack_key"}},
    {EVENT_EXTENDED_STACK_KEY_64, 0, SHAPE_MATCH_ID, {.name = "stack_match_id"}},
    {EVENT_EXTENDED_STACK_KEY_64, 8, SHAPE_HEX64, {.name = "stack_key"}},
};

/* What a value may point into. */
union room {
    char text[SID_TEXT_SIZE];
    struct guid guid;
};

static struct value read_guid(struct cursor *data)
{
    const uint8_t *bytes = cursor_take(data, sizeof(struct guid));
    return bytes == NULL ? value_null() : value_guid(bytes);
}

static struct value read_guid_text(struct cursor *data, union room *room)
{
    char text[GUID_TEXT_SIZE] = "";
    const uint8_t *bytes = cursor_take(data, GUID_TEXT_SIZE - 1);
    if (bytes != NULL) {
        memcpy(text, bytes, GUID_TEXT_SIZE - 1);
    }
    return guid_parse(text, &room->guid) ? value_guid(room->guid.bytes) : value_null();
}

static struct value read_group(struct cursor *data)
{
    while (cursor_u8(data) != 0) { /* The provider's name. */
    }
    for (uint16_t size = cursor_u16le(data); size >= TRAIT_HEADER_BYTES;
         size = cursor_u16le(data)) {
        if (cursor_u8(data) == TRAIT_GROUP && size >= TRAIT_HEADER_BYTES + sizeof(struct guid)) {
            return read_guid(data);
        }
        cursor_take(data, size - (size_t)TRAIT_HEADER_BYTES);
    }
    return value_null();
}

static struct value read_value(enum shape shape, struct cursor *data, union room *room)
{
    switch (shape) {
    case SHAPE_U32:
    case SHAPE_HEX32:
        return value_uint(cursor_u32le(data));
    case SHAPE_I64:
        return value_int((int64_t)cursor_u64le(data));
    case SHAPE_GUID:
        return read_guid(data);
    case SHAPE_GUID_TEXT:
        return read_guid_text(data, room);
    case SHAPE_GROUP:
        return read_group(data);
    case SHAPE_SID:
        return sid_size(data->next, data->left) == 0
                   ? value_null()
                   : value_str(room->text, sid_format(data->next, room->text));
    default:
        return value_uint(cursor_u64le(data));
    }
}

static void visit_member(const struct member *member, struct cursor data,
                         const struct decoder_visitor *visitor, void *context)
{
    enum shape shape = member->shape;
    cursor_take(&data, member->offset);
    struct decoded decoded = {.field = &member->field, .raw = data};
    if (shape == SHAPE_BYTES) {
        decoded.form = DECODED_BYTES;
        visitor->scalar(context, &decoded);
    } else if (shape == SHAPE_COUNTERS) {
        visitor->begin_array(context, &member->field);
        while (data.left >= sizeof(uint64_t)) {
            decoded.value = value_uint(cursor_u64le(&data));
            visitor->scalar(context, &decoded);
        }
        visitor->end_array(context, &member->field);
    } else {
        union room room;
        decoded.value = read_value(shape, &data, &room);
        bool is_hex = shape == SHAPE_HEX32 || shape == SHAPE_HEX64 || shape == SHAPE_MATCH_ID;
        decoded.form = is_hex ? DECODED_HEX : DECODED_PLAIN;
        if (!data.overrun && decoded.value.type != VALUE_NULL &&
            (shape != SHAPE_MATCH_ID || decoded.value.u != 0)) {
            visitor->scalar(context, &decoded);
        }
    }
}

void extended_walk(const struct event *event, const struct decoder_visitor *visitor, void *context)
{
    const uint32_t stacks = 1U << EVENT_EXTENDED_STACK_32 | 1U << EVENT_EXTENDED_STACK_64 |
                            1U << EVENT_EXTENDED_STACK_KEY_32 | 1U << EVENT_EXTENDED_STACK_KEY_64;
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    struct cursor data;
    uint16_t type = 0;
    uint32_t seen = 0;
    while (chain.left > 0 && event_next_extended(&chain, &type, &data)) {
        if (type > EVENT_EXTENDED_STACK_KEY_64 || (seen >> type & 1) != 0) {
            continue;
        }
        seen |= (stacks >> type & 1) != 0 ? stacks : 1U << type;
        for (size_t i = 0; i < COUNT_OF(members); i++) {
            if (members[i].type == type) {
                visit_member(&members[i], data, visitor, context);
            }
        }
    }
}
