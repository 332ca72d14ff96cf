#include "schema/unlisted.h"

#include "base/compiler.h"
#include "schema/event_source.h"
#include "schema/walk.h"

#define FIELD(text, in, type) \
    .name = (text), .in_type = (in), .value_type = (type), .element_type = (type)

static const struct schema_field string_fields[] = {{FIELD("Message", FIELD_IN_UTF16, VALUE_STR)}};

static const struct schema string_schema = {
    .name = "", .fields = string_fields, .top_count = COUNT_OF(string_fields), .message = "%1"};

static const struct schema_field chunk_fields[] = {
    {FIELD("Format", FIELD_IN_UINT8, VALUE_INT)},
    {FIELD("MajorVersion", FIELD_IN_UINT8, VALUE_INT)},
    {FIELD("MinorVersion", FIELD_IN_UINT8, VALUE_INT)},
    {FIELD("Magic", FIELD_IN_UINT8, VALUE_INT)},
    {FIELD("TotalChunks", FIELD_IN_UINT16, VALUE_INT)},
    {FIELD("ChunkNumber", FIELD_IN_UINT16, VALUE_INT)},
    {FIELD("Text", FIELD_IN_ANSI, VALUE_STR), .length = {EXTENT_REST, 0}},
};

static const struct schema chunk_schema = {.name = "ManifestData",
                                           .id = EVENT_SOURCE_CHUNK_ID,
                                           .opcode = EVENT_SOURCE_CHUNK_OPCODE,
                                           .fields = chunk_fields,
                                           .top_count = COUNT_OF(chunk_fields)};

static bool is_string(const struct event *event)
{
    return (event->id | event->version | event->opcode | event->task | event->channel) == 0 &&
           walk_text_size(event->payload, event->payload_size, 2) + 2 == event->payload_size;
}

const struct schema *unlisted_find(const struct event *event)
{
    if (event->kind != EVENT_KIND_MANIFEST) {
        return NULL;
    }
    if (event->id == EVENT_SOURCE_CHUNK_ID && event->opcode == EVENT_SOURCE_CHUNK_OPCODE) {
        return &chunk_schema;
    }
    return is_string(event) ? &string_schema : NULL;
}
