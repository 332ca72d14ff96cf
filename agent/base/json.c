#include "base/json.h"

#include <stdint.h>
#include <string.h>

/* The size of the character at `bytes` if it needs an escape, else 0. */
static size_t unsafe_size(const uint8_t *bytes, size_t left, unsigned *code)
{
    *code = bytes[0];
    if (*code < 0x20 || *code == 0x7F) {
        return 1;
    }
    if (*code == 0xC2 && left >= 2 && bytes[1] < 0xA0) {
        *code = bytes[1];
        return 2;
    }
    if (*code == 0xE2 && left >= 3) {
        *code = 0x2000U | (bytes[1] & 0x3FU) << 6 | (bytes[2] & 0x3FU);
        return (*code >= 0x2028 && *code <= 0x202E) || (*code >= 0x2066 && *code <= 0x2069) ? 3 : 0;
    }
    return 0;
}

static void append_escape(struct buffer *out, unsigned code)
{
    static const char plain[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    for (size_t i = 0; i < sizeof plain - 1; i++) {
        if (code == (unsigned)plain[i]) {
            buffer_append(out, (const char[]){'\\', letters[i]}, 2);
            return;
        }
    }
    char escape[] = "\\u0000";
    for (size_t at = sizeof escape - 2; code != 0; code >>= 4) {
        escape[at--] = "0123456789abcdef"[code & 15];
    }
    buffer_append(out, escape, sizeof escape - 1);
}

void json_append_escaped(struct buffer *out, const char *text, size_t length, bool is_quoted)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t done = 0;
    for (size_t at = 0; at < length; at++) {
        unsigned code = bytes[at];
        if (code > '"' && code < 0x7F && code != '\\') {
            continue;
        }
        size_t size =
            code == '"' || code == '\\' ? is_quoted : unsafe_size(bytes + at, length - at, &code);
        if (size > 0) {
            buffer_append(out, text + done, at - done);
            append_escape(out, code);
            done = at + size;
            at = done - 1;
        }
    }
    if (done < length) {
        buffer_append(out, text + done, length - done);
    }
}

void json_append_text(struct buffer *out, const char *text, size_t length)
{
    buffer_append_char(out, '"');
    json_append_escaped(out, text, length, true);
    buffer_append_char(out, '"');
}

void json_append_string(struct buffer *out, const char *text)
{
    if (text == NULL) {
        buffer_append_text(out, "null");
    } else {
        json_append_text(out, text, strlen(text));
    }
}
