#include "dump/writer.h"

#include "base/digits.h"
#include "base/hash.h"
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

void writer_put_time(struct writer *writer, const struct event *event)
{
    enum { LENGTH = TIMESTAMP_TEXT_SIZE - 1, DECIMALS = 7 };
    int64_t ns = event_time(event);
    if (ns >= NS_PER_SECOND && ns / NS_PER_SECOND == writer->second) {
        digits_write(writer->time + LENGTH - 1 - DECIMALS, DECIMALS,
                     (uint64_t)(ns % NS_PER_SECOND / 100));
    } else {
        writer->second = ns / NS_PER_SECOND;
        timestamp_format(ns, writer->time);
    }
    buffer_append(&writer->out, writer->time, LENGTH);
}

void writer_put_kind(struct writer *writer, const struct record *record, kind_printer *print)
{
    const struct event *event = record->event;
    const struct kind_key key = {
        print,     record->schema, record->provider, *event->provider, event->keywords,
        event->id, event->version, event->opcode,    event->level,     event->kind};
    /* A collision costs only time, so the hash needs no secret. */
    uint64_t mixed = (uintptr_t)key.schema ^ load_u64le(key.guid.bytes) ^ key.keywords;
    struct cached_kind *cached =
        &writer
             ->kinds[hash_fold(mixed + key.id, UINT64_C(0x9E3779B97F4A7C15)) % WRITER_CACHED_KINDS];
    struct buffer *out = &writer->out;
    if (memcmp(&cached->key, &key, sizeof key) == 0) {
        buffer_append(out, cached->text, cached->length);
        return;
    }
    size_t start = out->length;
    print(writer, record);
    if (!out->failed && out->length - start <= sizeof cached->text) {
        cached->key = key;
        cached->length = out->length - start;
        memcpy(cached->text, out->data + start, cached->length);
    }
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
