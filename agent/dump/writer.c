#include "dump/writer.h"

#include "schema/message.h"

void writer_deinit(struct writer *writer)
{
    buffer_deinit(&writer->out);
    buffer_deinit(&writer->message);
    buffer_deinit(&writer->cell);
}

enum decoder_fit writer_add(struct writer *writer, const struct format *format,
                            const struct record *record)
{
    size_t start = writer->out.length;
    uint64_t cut_cells = writer->cut_cells;
    writer->has_overflowed = false;
    enum decoder_fit fit = format->write(writer, record);
    if (!writer->has_overflowed) {
        return fit;
    }
    struct record raw = *record;
    raw.schema = NULL;
    writer->has_overflowed = false;
    buffer_truncate(&writer->out, start);
    writer->cut_cells = cut_cells;
    format->write(writer, &raw);
    return DECODER_FIT_NONE;
}

struct decoder_result writer_walk(struct writer *writer, const struct record *record,
                                  const struct decoder_visitor *visitor, void *context)
{
    const struct event *event = record->event;
    if (record->schema == NULL) {
        return (struct decoder_result){.fit = decoder_fit(NULL, event),
                                       .rest = cursor_over(event->payload, event->payload_size)};
    }
    return decoder_walk(&writer->decoder, record->schema, event, visitor, context);
}

struct value writer_message(struct writer *writer, const struct record *record)
{
    struct buffer *message = &writer->message;
    if (record->schema == NULL || record->schema->message == NULL) {
        return value_null();
    }
    buffer_truncate(message, 0);
    message_render(&writer->decoder, record->schema, record->event, message);
    writer->out.failed |= message->failed;
    return message->length == 0 ? value_null() : value_str(message->data, message->length);
}

const char *record_name(const struct record *record)
{
    return record->schema == NULL || record->schema->name[0] == '\0' ? NULL : record->schema->name;
}

const struct guid *record_activity(const struct record *record)
{
    const struct guid *activity = record->event->activity;
    return activity == NULL || guid_is_zero(activity) ? NULL : activity;
}

const struct guid *record_related(const struct record *record)
{
    struct cursor data;
    if (!event_find_extended(record->event, EVENT_EXTENDED_RELATED_ACTIVITY, &data)) {
        return NULL;
    }
    return (const struct guid *)cursor_take(&data, sizeof(struct guid));
}
