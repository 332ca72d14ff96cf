/* text_format.c: a line for each event, and indented ones for what else it has. */
#include "dump/put.h"
#include "dump/tree.h"

enum { FRAMES_PER_LINE = 4 };

static void put_column(struct buffer *out, uint32_t number, size_t width)
{
    char room[VALUE_TEXT_SIZE];
    struct value text =
        number == EVENT_NO_ID ? value_str("-", 1) : value_to_text(value_uint(number), room);
    buffer_append(out, "        ", 1 + (text.length < width ? width - text.length : 0));
    buffer_append(out, text.text, text.length);
}

static void put_kind(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    const struct event *event = record->event;
    const char *name = record_name(record);
    PUT(out, "  ");
    if (record->provider != NULL) {
        put_visible(out, record->provider, strlen(record->provider));
    } else {
        put_guid(out, event->provider);
    }
    PUT(out, " ");
    if (name != NULL) {
        put_visible(out, name, strlen(name));
    }
    if (name == NULL || event->kind != EVENT_KIND_TRACELOGGING) {
        PUT(out, "(");
        put_decimal(out, event->id);
        PUT(out, ")");
    }
}

static void put_header(struct writer *writer, const struct record *record)
{
    const struct event *event = record->event;
    writer_put_time(writer, event);
    put_column(&writer->out, event->cpu, 3);
    put_column(&writer->out, event->pid, 6);
    put_column(&writer->out, event->tid, 6);
    writer_put_kind(writer, record, put_kind);
}

static void put_activity(struct buffer *out, const char *label, const struct guid *guid)
{
    if (guid != NULL) {
        buffer_append_text(out, label);
        put_guid(out, guid);
    }
}

static void put_details(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    struct value message = writer_message(writer, record);
    if (message.type == VALUE_STR) {
        PUT(out, "\n    message:  ");
        put_visible(out, message.text, message.length);
    }
    size_t start = out->length;
    PUT(out, "\n    extended: ");
    if (!tree_put_extended(record->event, TREE_TEXT, out)) {
        buffer_truncate(out, start);
    }
    for (size_t i = 0; i < record->stack->count; i++) {
        const char *gap = i % FRAMES_PER_LINE == 0 ? "\n              " : " ";
        buffer_append_text(out, i == 0 ? "\n    stack:    " : gap);
        put_hex(out, record->stack->frames[i]);
    }
}

static enum decoder_fit write_record(struct writer *writer, const struct record *record)
{
    struct buffer *out = &writer->out;
    put_header(writer, record);
    size_t start = out->length;
    PUT(out, "  ");
    struct decoder_result result = tree_put_fields(writer, record, TREE_TEXT, out);
    if (out->length == start + 2) {
        buffer_truncate(out, start);
    }
    if (result.rest.left > 0) {
        PUT(out, "  raw:");
        put_bytes(out, result.rest);
    }
    put_activity(out, "  activity:", record_activity(record));
    put_activity(out, "  related:", record_related(record));
    put_details(writer, record);
    PUT(out, "\n");
    return result.fit;
}

const struct format text_format = {"time                         cpu    pid    tid  event\n", "",
                                   write_record};
