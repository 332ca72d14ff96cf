/* xml_format.c: the Windows event schema, laid out as tracerpt does. */
#include "base/timestamp.h"
#include "dump/extended.h"
#include "dump/put.h"
#include "dump/writer.h"
#include "schema/sid.h"

#define SCHEMAS "http://schemas.microsoft.com/win/2004/08/events/"

/* XML cannot hold U+FFFE and U+FFFF, nor most control characters, even as references. */
static const char *escape_of(const uint8_t *bytes, size_t left, size_t *size)
{
    static const char *const references[] = {
        ['\t'] = "&#9;", ['\n'] = "&#10;", ['\r'] = "&#13;", ['"'] = "&quot;",
        ['&'] = "&amp;", ['<'] = "&lt;",   ['>'] = "&gt;",
    };
    *size = 1;
    if (bytes[0] == 0xEF && left >= 3 && bytes[1] == 0xBF && bytes[2] >= 0xBE) {
        *size = 3;
        return bytes[2] == 0xBE ? "\\ufffe" : "\\uffff";
    }
    return bytes[0] < COUNT_OF(references) ? references[bytes[0]] : NULL;
}

static void put_escaped(struct buffer *out, const char *text, size_t length)
{
    size_t done = 0;
    size_t size = 0;
    for (size_t at = 0; at < length; at += size) {
        const char *escape = escape_of((const uint8_t *)text + at, length - at, &size);
        if (escape != NULL) {
            put_visible(out, text + done, at - done);
            buffer_append_text(out, escape);
            done = at + size;
        }
    }
    if (done < length) {
        put_visible(out, text + done, length - done);
    }
}

static void put_tag(struct buffer *out, const char *opening, const char *tag, const char *closing)
{
    buffer_append_text(out, opening);
    buffer_append_text(out, tag);
    buffer_append_text(out, closing);
}

static void put_element(struct buffer *out, const char *tag, const char *text)
{
    if (text != NULL) {
        put_tag(out, "\t\t<", tag, ">");
        put_escaped(out, text, strlen(text));
        put_tag(out, "</", tag, ">\n");
    }
}

static void put_number(struct buffer *out, const char *tag, uint64_t number)
{
    char room[VALUE_TEXT_SIZE];
    put_element(out, tag, value_to_text(value_uint(number), room).text);
}

static void put_attribute(struct buffer *out, const char *name, const char *text)
{
    if (text != NULL) {
        put_tag(out, " ", name, "=\"");
        put_escaped(out, text, strlen(text));
        PUT(out, "\"");
    }
}

static void put_number_attribute(struct buffer *out, const char *name, uint32_t number)
{
    put_tag(out, " ", name, "=\"");
    put_decimal(out, number);
    PUT(out, "\"");
}

static void put_guid_attribute(struct buffer *out, const char *name, const struct guid *guid)
{
    if (guid != NULL) {
        put_tag(out, " ", name, "=\"{");
        put_guid(out, guid);
        PUT(out, "}\"");
    }
}

static void put_origin(struct buffer *out, const struct event *event)
{
    struct cursor data;
    PUT(out, "\t\t<Execution");
    put_number_attribute(out, "ProcessID", event->pid);
    put_number_attribute(out, "ThreadID", event->tid);
    put_number_attribute(out, "ProcessorID", event->cpu);
    if (event_find_extended(event, EVENT_EXTENDED_SESSION, &data) && data.left >= 4) {
        put_number_attribute(out, "SessionID", cursor_u32le(&data));
    }
    put_number_attribute(out, "KernelTime", (uint32_t)event->cpu_time);
    put_number_attribute(out, "UserTime", (uint32_t)(event->cpu_time >> 32));
    PUT(out, " />\n\t\t<Channel />\n\t\t<Computer />\n");
    if (event_find_extended(event, EVENT_EXTENDED_SID, &data) &&
        sid_size(data.next, data.left) > 0) {
        char sid[SID_TEXT_SIZE];
        PUT(out, "\t\t<Security UserID=\"");
        buffer_append(out, sid, sid_format(data.next, sid));
        PUT(out, "\" />\n");
    }
}

static void put_system(struct buffer *out, const struct record *record)
{
    const struct event *event = record->event;
    const struct guid *activity = record_activity(record);
    char time[TIMESTAMP_TEXT_SIZE];
    PUT(out, "\t<System>\n\t\t<Provider");
    put_attribute(out, "Name", record->provider);
    put_guid_attribute(out, "Guid", event->provider);
    PUT(out, " />\n");
    put_number(out, "EventID", event->kind == EVENT_KIND_CLASSIC ? 0 : event->id);
    put_number(out, "Version", event->version);
    put_number(out, "Level", event->level);
    put_number(out, "Task", event->task);
    put_number(out, "Opcode", event->opcode);
    PUT(out, "\t\t<Keywords>");
    put_hex(out, event->keywords);
    PUT(out, "</Keywords>\n\t\t<TimeCreated SystemTime=\"");
    buffer_append(out, timestamp_format(event_time(event), time), TIMESTAMP_TEXT_SIZE - 2);
    PUT(out, "00Z\" />\n\t\t<Correlation");
    put_guid_attribute(out, "ActivityID", activity != NULL ? activity : &(struct guid){{0}});
    put_guid_attribute(out, "RelatedActivityID", record_related(record));
    PUT(out, " />\n");
    put_origin(out, event);
    PUT(out, "\t</System>\n");
}

static void scalar(void *context, const struct decoded *decoded)
{
    struct writer *writer = context;
    struct buffer *out = &writer->out;
    if (!writer_has_room(writer, out)) {
        return;
    }
    PUT(out, "\t\t<Data");
    put_attribute(out, "Name", decoded->field->name);
    PUT(out, ">");
    if (decoded->value.type == VALUE_STR) {
        put_escaped(out, decoded->value.text, decoded->value.length);
    } else {
        buffer_append(out, "{", decoded->value.type == VALUE_GUID);
        decoder_append_text(out, decoded);
        buffer_append(out, "}", decoded->value.type == VALUE_GUID);
    }
    PUT(out, "</Data>\n");
}

static void begin_struct(void *context, const struct schema_field *field)
{
    struct writer *writer = context;
    if (writer_has_room(writer, &writer->out)) {
        PUT(&writer->out, "\t\t<ComplexData");
        put_attribute(&writer->out, "Name", field->name);
        PUT(&writer->out, ">\n");
    }
}

static void end_struct(void *context, const struct schema_field *field)
{
    (void)field;
    struct writer *writer = context;
    if (writer_has_room(writer, &writer->out)) {
        PUT(&writer->out, "\t\t</ComplexData>\n");
    }
}

/* An array is its elements, each under the array's name. */
static void pass(void *context, const struct schema_field *field)
{
    (void)context;
    (void)field;
}

static const struct decoder_visitor visitor = {scalar, begin_struct, end_struct, pass, pass};

static enum decoder_fit put_data(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    size_t start = out->length;
    PUT(out, "\t<EventData>\n");
    size_t first = out->length;
    struct decoder_result result = writer_walk(writer, record, &visitor, writer);
    if (result.fit == DECODER_FIT_NONE && out->length == first) {
        buffer_truncate(out, start);
        PUT(out, "\t<ProcessingErrorData>\n");
        /* ERROR_EVT_EVENT_TEMPLATE_NOT_FOUND, or ERROR_EVT_INVALID_EVENT_DATA. */
        put_element(out, "ErrorCode", result.missing == NULL ? "15003" : "15005");
        put_element(out, "DataItemName", result.missing == NULL ? "" : result.missing->name);
        PUT(out, "\t\t<EventPayload>");
        put_bytes_upper(out, result.rest);
        PUT(out, "</EventPayload>\n\t</ProcessingErrorData>\n");
        return result.fit;
    }
    if (result.rest.left > 0) {
        PUT(out, "\t\t<Binary>");
        put_bytes_upper(out, result.rest);
        PUT(out, "</Binary>\n");
    }
    PUT(out, "\t</EventData>\n");
    return result.fit;
}

static void put_rendering(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct schema *schema = record->schema;
    bool is_manifest = record->event->kind == EVENT_KIND_MANIFEST;
    struct value message = writer_message(writer, record);
    PUT(out, "\t<RenderingInfo Culture=\"en-US\">\n");
    put_element(out, "Level", schema->level_name);
    put_element(out, "Opcode", schema->opcode_name);
    for (size_t i = 0; i < schema->keyword_count; i++) {
        buffer_append_text(out, i == 0 ? "\t\t<Keywords>\n\t" : "\t");
        put_element(out, "Keyword", schema->keyword_names[i].name);
        buffer_append_text(out, i + 1 == schema->keyword_count ? "\t\t</Keywords>\n" : "");
    }
    put_element(out, "Task", is_manifest ? schema->task_name : record_name(record));
    put_element(out, "Message", message.type == VALUE_STR ? message.text : NULL);
    put_element(out, "Channel", schema->channel_name);
    put_element(out, "Provider", record->provider);
    PUT(out, "\t</RenderingInfo>\n");
}

/* The schema has no place for these, but allows elements of other namespaces. */
static void put_extras(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    size_t start = out->length;
    PUT(out, "\t<Extended xmlns=\"urn:etwmeter:dump\">\n");
    size_t first = out->length;
    extended_walk(record->event, &visitor, writer);
    for (size_t i = 0; i < record->stack->count; i++) {
        PUT(out, "\t\t<Frame>");
        put_hex(out, record->stack->frames[i]);
        PUT(out, "</Frame>\n");
    }
    if (out->length == first) {
        buffer_truncate(out, start);
    } else {
        PUT(out, "\t</Extended>\n");
    }
}

static enum decoder_fit write_record(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    PUT(out, "<Event xmlns=\"" SCHEMAS "event\">\n");
    put_system(out, record);
    enum decoder_fit fit = put_data(writer, record);
    if (record->schema != NULL) {
        put_rendering(writer, record);
    }
    if (record->event->kind == EVENT_KIND_CLASSIC) {
        PUT(out, "\t<ExtendedTracingInfo xmlns=\"" SCHEMAS "trace\">\n\t\t<EventGuid>{");
        put_guid(out, record->event->provider);
        PUT(out, "}</EventGuid>\n\t</ExtendedTracingInfo>\n");
    }
    put_extras(writer, record);
    PUT(out, "</Event>\n");
    return fit;
}

const struct format xml_format = {"<Events>\n", "</Events>\n", write_record};
