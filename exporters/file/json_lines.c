#include "exporters/file/json_lines.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/timestamp.h"

enum { FORMAT_VERSION = 1 };

/* JSON has no NaN or infinity, so those are text. */
static void append_value(struct buffer *out, struct value value)
{
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, room);
    if (value.type == VALUE_STR || (value.type == VALUE_FLOAT && !isfinite(value.f))) {
        json_append_text(out, text.text, text.length);
    } else {
        buffer_append(out, text.text, text.length);
    }
}

static void append_text_member(struct buffer *out, const char *key, const char *text)
{
    if (text != NULL && *text != '\0') {
        buffer_printf(out, ",\"%s\":", key);
        json_append_string(out, text);
    }
}

static void append_id(struct buffer *out, const char *key, const uint8_t *id, size_t length)
{
    static const uint8_t zeros[16];
    if (memcmp(id, zeros, length) == 0) {
        return;
    }
    buffer_printf(out, ",\"%s\":\"", key);
    for (size_t i = 0; i < length; i++) {
        buffer_printf(out, "%02x", id[i]);
    }
    buffer_append_char(out, '"');
}

void json_lines_append(struct buffer *out, const struct log_record *record, const char *host)
{
    char time[TIMESTAMP_TEXT_SIZE];
    buffer_printf(out, "{\"version\":%d", FORMAT_VERSION);
    append_text_member(out, "time", timestamp_format(record->time_unix_ns, time));
    append_text_member(out, "host", host);
    append_text_member(out, "name", record->name);
    append_text_member(out, "severity", record->severity_text);
    buffer_printf(out, ",\"severity_number\":%d", record->severity);
    if (record->body.type != VALUE_NULL) {
        buffer_append_text(out, ",\"body\":");
        append_value(out, record->body);
    }
    append_id(out, "trace_id", record->trace_id, sizeof record->trace_id);
    append_id(out, "span_id", record->span_id, sizeof record->span_id);
    buffer_append_text(out, ",\"attributes\":{");
    for (size_t i = 0; i < record->attribute_count; i++) {
        buffer_append_text(out, i == 0 ? "" : ",");
        json_append_string(out, record->attributes[i].key);
        buffer_append_char(out, ':');
        append_value(out, record->attributes[i].value);
    }
    buffer_append_text(out, "}}\n");
}
