#include "schema/event_info.h"

#include "base/utf.h"
#include "schema/layout.h"
#include "schema/walk.h"

enum {
    AT_EVENT_GUID = 16,
    AT_DESCRIPTOR = 32,
    AT_SOURCE = 48,
    AT_PROVIDER_NAME = 52,
    AT_LEVEL_NAME = 56,
    AT_CHANNEL_NAME = 60,
    AT_KEYWORD_NAMES = 64,
    AT_TASK_NAME = 68,
    AT_OPCODE_NAME = 72,
    AT_MESSAGE = 76,
    AT_PROPERTY_COUNT = 100,
    AT_TOP_COUNT = 104,
    AT_PROPERTIES = 112,
    PROPERTY_BYTES = 24,
    IN_PROPERTY_MAP_NAME = 12,
};

enum { SOURCE_MANIFEST = 0, SOURCE_MOF = 1 };

enum {
    PROPERTY_STRUCT = 0x1,
    PROPERTY_LENGTH_IN_FIELD = 0x2,
    PROPERTY_COUNT_IN_FIELD = 0x4,
    PROPERTY_FIXED_LENGTH = 0x10,
    PROPERTY_FIXED_COUNT = 0x20,
};

static struct cursor from(struct cursor info, size_t offset)
{
    cursor_take(&info, offset);
    return info;
}

static uint32_t u32_at(struct cursor info, size_t offset)
{
    struct cursor rest = from(info, offset);
    return cursor_u32le(&rest);
}

size_t event_info_field_count(struct cursor info)
{
    return u32_at(info, AT_PROPERTY_COUNT);
}

uint32_t event_info_map_name_offset(struct cursor info, size_t field)
{
    return u32_at(info, AT_PROPERTIES + field * PROPERTY_BYTES + IN_PROPERTY_MAP_NAME);
}

size_t event_info_text(struct cursor info, uint32_t offset, char *out, size_t capacity)
{
    struct cursor text = from(info, offset);
    if (offset == 0 || text.overrun) {
        return 0;
    }
    size_t size = walk_text_size(text.next, text.left < 2 * capacity ? text.left : 2 * capacity, 2);
    size_t length = utf8_from_utf16le(out, capacity, text.next, size / 2);
    while (length > 0 && strchr(" \r\n", out[length - 1]) != NULL) {
        length--;
    }
    return length;
}

size_t event_info_provider_name(struct cursor info, char out[SCHEMA_MAX_NAME_BYTES])
{
    /* A MOF class's events go by its GUID, not that of the provider that is named here. */
    bool is_class = u32_at(info, AT_SOURCE) == SOURCE_MOF;
    uint32_t offset = u32_at(info, is_class ? AT_TASK_NAME : AT_PROVIDER_NAME);
    return event_info_text(info, offset, out, SCHEMA_MAX_NAME_BYTES);
}

static const char *copy_event_name(struct arena *arena, struct cursor info, uint8_t opcode)
{
    enum { PART_BYTES = SCHEMA_MAX_NAME_BYTES / 2 - 1 };
    char name[SCHEMA_MAX_NAME_BYTES];
    size_t length = event_info_text(info, u32_at(info, AT_TASK_NAME), name, PART_BYTES);
    size_t start = length == 0 ? 0 : length + 1;
    name[length] = '/';
    size_t more =
        opcode == 0 ? 0
                    : event_info_text(info, u32_at(info, AT_OPCODE_NAME), name + start, PART_BYTES);
    return arena_copy(arena, name, more == 0 ? length : start + more);
}

static struct extent extent_of(uint16_t value, bool is_in_field, bool is_fixed)
{
    if (is_in_field) {
        return (struct extent){EXTENT_FIELD, value};
    }
    return is_fixed ? (struct extent){EXTENT_FIXED, value} : (struct extent){EXTENT_NONE, 0};
}

static bool read_property(struct arena *arena, struct cursor info, size_t index,
                          struct schema_field *field, struct error *err)
{
    struct cursor property = from(info, AT_PROPERTIES + index * PROPERTY_BYTES);
    uint32_t flags = cursor_u32le(&property);
    uint32_t name_offset = cursor_u32le(&property);
    uint16_t in_type = cursor_u16le(&property);
    uint16_t out_type = cursor_u16le(&property);
    cursor_take(&property, 4); /* The name of its value map. */
    uint16_t count = cursor_u16le(&property);
    uint16_t length = cursor_u16le(&property);
    if (name_offset >= info.left) {
        return error_set(err, ERROR_KIND_CORRUPT, "a field's name lies outside the schema");
    }
    field->count = extent_of(count, (flags & PROPERTY_COUNT_IN_FIELD) != 0,
                             count > 1 || (count == 0 && (flags & PROPERTY_FIXED_COUNT) != 0));
    field->length = extent_of(length, (flags & PROPERTY_LENGTH_IN_FIELD) != 0,
                              length > 0 || (flags & PROPERTY_FIXED_LENGTH) != 0);
    if ((flags & PROPERTY_STRUCT) != 0) {
        field->in_type = FIELD_IN_STRUCT;
        field->first_member = in_type;
        field->member_count = out_type;
    } else {
        layout_set_in_type(field, in_type);
        field->out_type = out_type <= UINT8_MAX ? (uint8_t)out_type : FIELD_OUT_DEFAULT;
    }
    char name[SCHEMA_MAX_NAME_BYTES];
    field->name = arena_copy(arena, name, event_info_text(info, name_offset, name, sizeof name));
    return field->name != NULL || error_no_memory(err);
}

static void read_descriptor(struct cursor info, bool is_classic, struct schema *schema)
{
    struct cursor descriptor = from(info, AT_DESCRIPTOR);
    uint16_t id = cursor_u16le(&descriptor);
    schema->version = cursor_u8(&descriptor);
    schema->channel = cursor_u8(&descriptor);
    schema->level = cursor_u8(&descriptor);
    schema->opcode = cursor_u8(&descriptor);
    schema->task = cursor_u16le(&descriptor);
    schema->keywords = cursor_u64le(&descriptor);
    schema->kind = is_classic ? EVENT_KIND_CLASSIC : EVENT_KIND_MANIFEST;
    schema->id = is_classic ? schema->opcode : id;
    memcpy(&schema->provider, info.next + (is_classic ? AT_EVENT_GUID : 0), sizeof(struct guid));
}

/* Leaves `*text` alone if there is none. False when memory runs out. */
static bool copy_text(struct arena *arena, struct cursor info, uint32_t offset, size_t capacity,
                      const char **text)
{
    char room[SCHEMA_MAX_MESSAGE_BYTES];
    size_t length = event_info_text(info, offset, room, capacity);
    if (length > 0) {
        *text = arena_copy(arena, room, length);
    }
    return length == 0 || *text != NULL;
}

/* The names are listed from the lowest bit up, but a bit without a name leaves no gap. The top
 * eight bits stand for channels. */
static void match_keywords(struct schema_term *names, size_t count, uint64_t keywords)
{
    keywords &= UINT64_MAX >> 8;
    if ((size_t)__builtin_popcountll(keywords) != count) {
        return;
    }
    for (size_t i = 0; i < count; i++, keywords &= keywords - 1) {
        names[i].value = keywords & ~(keywords - 1);
    }
}

static bool copy_keywords(struct arena *arena, struct cursor info, struct schema *schema)
{
    struct schema_term names[64] = {0};
    size_t count = 0;
    for (uint32_t offset = u32_at(info, AT_KEYWORD_NAMES); count < COUNT_OF(names); count++) {
        if (!copy_text(arena, info, offset, SCHEMA_MAX_NAME_BYTES, &names[count].name)) {
            return false;
        }
        if (names[count].name == NULL) {
            break;
        }
        struct cursor text = from(info, offset);
        offset += (uint32_t)walk_text_size(text.next, text.left, 2) + 2;
    }
    match_keywords(names, count, schema->keywords);
    struct schema_term *copy = arena_array(arena, count, sizeof *copy);
    if (copy != NULL) {
        schema->keyword_names = memcpy(copy, names, count * sizeof *copy);
        schema->keyword_count = count;
    }
    return copy != NULL;
}

static bool copy_names(struct arena *arena, struct cursor info, struct schema *schema)
{
    enum { NAME = SCHEMA_MAX_NAME_BYTES };
    return copy_text(arena, info, u32_at(info, AT_LEVEL_NAME), NAME, &schema->level_name) &&
           copy_text(arena, info, u32_at(info, AT_CHANNEL_NAME), NAME, &schema->channel_name) &&
           copy_text(arena, info, u32_at(info, AT_TASK_NAME), NAME, &schema->task_name) &&
           copy_text(arena, info, u32_at(info, AT_OPCODE_NAME), NAME, &schema->opcode_name) &&
           copy_text(arena, info, u32_at(info, AT_MESSAGE), SCHEMA_MAX_MESSAGE_BYTES,
                     &schema->message) &&
           copy_keywords(arena, info, schema);
}

/* A full store leaves a field without its map. False when memory runs out. */
static bool link_maps(struct map_store *maps, struct cursor info, const struct layout *layout)
{
    struct guid provider;
    memcpy(&provider, info.next, sizeof provider);
    for (size_t i = 0; maps != NULL && i < layout->count; i++) {
        uint32_t name = event_info_map_name_offset(info, i);
        if (name != 0 && layout->fields[i].in_type != FIELD_IN_STRUCT) {
            layout->fields[i].map = map_store_get(maps, &provider, info, name);
            if (layout->fields[i].map == NULL && maps->maps.count < MAP_STORE_MAX_COUNT) {
                return false;
            }
        }
    }
    return true;
}

bool event_info_parse(struct arena *arena, struct map_store *maps, struct cursor info,
                      struct schema *schema, struct error *err)
{
    uint32_t source = u32_at(info, AT_SOURCE);
    struct layout layout = {.top_count = u32_at(info, AT_TOP_COUNT),
                            .count = event_info_field_count(info)};
    if (layout.count > SCHEMA_MAX_FIELDS) {
        return error_set(err, ERROR_KIND_CORRUPT, "more than %d fields", SCHEMA_MAX_FIELDS);
    }
    if (layout.top_count > layout.count ||
        info.left < AT_PROPERTIES + layout.count * PROPERTY_BYTES) {
        return error_set(err, ERROR_KIND_CORRUPT, "the schema is cut short");
    }
    if (source != SOURCE_MANIFEST && source != SOURCE_MOF) {
        return error_set(err, ERROR_KIND_CORRUPT, "the schema is not of a manifest or MOF event");
    }
    layout.fields = arena_array(arena, layout.count, sizeof *layout.fields);
    *schema = (struct schema){
        .fields = layout.fields, .top_count = layout.top_count, .source = SCHEMA_SOURCE_EMBEDDED};
    read_descriptor(info, source == SOURCE_MOF, schema);
    schema->name = copy_event_name(arena, info, schema->opcode);
    if (layout.fields == NULL || schema->name == NULL || !copy_names(arena, info, schema)) {
        return error_no_memory(err);
    }
    for (size_t i = 0; i < layout.count; i++) {
        if (!read_property(arena, info, i, &layout.fields[i], err)) {
            return false;
        }
    }
    return (link_maps(maps, info, &layout) || error_no_memory(err)) && layout_finish(&layout, err);
}
