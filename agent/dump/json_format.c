/* json_format.c: one object a line. */
#include "base/json.h"
#include "dump/put.h"
#include "dump/tree.h"

static void put_id(struct buffer *out, uint32_t id)
{
    if (id == EVENT_NO_ID) {
        PUT(out, "null");
    } else {
        put_decimal(out, id);
    }
}

static void put_kind(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct event *event = record->event;
    PUT(out, "\",\"provider\":");
    json_append_string(out, record->provider);
    PUT(out, ",\"provider_guid\":\"");
    put_guid(out, event->provider);
    PUT(out, "\",\"name\":");
    json_append_string(out, record_name(record));
    PUT(out, ",\"id\":");
    put_id(out, event->kind == EVENT_KIND_CLASSIC ? EVENT_NO_ID : event->id);
    PUT(out, ",\"version\":");
    put_decimal(out, event->version);
    PUT(out, ",\"opcode\":");
    put_decimal(out, event->opcode);
    PUT(out, ",\"level\":");
    put_decimal(out, event->level);
    PUT(out, ",\"keywords\":\"");
    put_hex(out, event->keywords);
    PUT(out, "\",\"pid\":");
}

static void put_header(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct event *event = record->event;
    PUT(out, "{\"time\":\"");
    writer_put_time(writer, event);
    writer_put_kind(writer, record, put_kind);
    put_id(out, event->pid);
    PUT(out, ",\"tid\":");
    put_id(out, event->tid);
    PUT(out, ",\"cpu\":");
    put_decimal(out, event->cpu);
}

static void put_activity(struct buffer *out, const char *opening, const struct guid *guid)
{
    if (guid != NULL) {
        buffer_append_text(out, opening);
        put_guid(out, guid);
        PUT(out, "\"");
    }
}

static void put_stack(struct buffer *out, const struct stack *stack)
{
    if (stack->count == 0) {
        return;
    }
    PUT(out, ",\"stack\":[\"");
    put_hex(out, stack->frames[0]);
    for (size_t i = 1; i < stack->count; i++) {
        PUT(out, "\",\"");
        put_hex(out, stack->frames[i]);
    }
    PUT(out, "\"]");
}

static void put_extended(struct buffer *out, const struct event *event)
{
    size_t start = out->length;
    PUT(out, ",\"extended\":{");
    if (tree_put_extended(event, TREE_JSON, out)) {
        PUT(out, "}");
    } else {
        buffer_truncate(out, start);
    }
}

static enum decoder_fit write_record(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    put_header(writer, record);
    PUT(out, ",\"fields\":{");
    struct decoder_result result = tree_put_fields(writer, record, TREE_JSON, out);
    PUT(out, "}");
    put_activity(out, ",\"activity\":\"", record_activity(record));
    put_activity(out, ",\"related\":\"", record_related(record));
    put_stack(out, record->stack);
    if (record->event->extended_size > 0) {
        put_extended(out, record->event);
    }
    struct value message = writer_message(writer, record);
    if (message.type == VALUE_STR) {
        PUT(out, ",\"message\":");
        json_append_text(out, message.text, message.length);
    }
    if (result.rest.left > 0) {
        PUT(out, ",\"raw\":\"");
        put_bytes(out, result.rest);
        PUT(out, "\"");
    }
    PUT(out, "}\n");
    return result.fit;
}

const struct format json_format = {"", "", write_record};
