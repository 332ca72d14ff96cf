#include "dump/put.h"

#include "base/json.h"

void put_value(struct buffer *out, struct value value)
{
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, room);
    buffer_append(out, text.text, text.length);
}

void put_guid(struct buffer *out, const struct guid *guid)
{
    char text[GUID_TEXT_SIZE];
    buffer_append(out, guid_format(guid, text), GUID_TEXT_SIZE - 1);
}

void put_visible(struct buffer *out, const char *text, size_t length)
{
    json_append_escaped(out, text, length, false);
}
