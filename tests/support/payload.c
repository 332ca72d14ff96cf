#include "support/payload.h"

#include <string.h>

static void append_number(struct buffer *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++, number >>= 8) {
        buffer_append_char(out, (char)(number & 0xFF));
    }
}

static uint32_t take_character(const uint8_t **text)
{
    uint32_t code = *(*text)++;
    if (code < 0x80) {
        return code;
    }
    int following = 1 + (code >= 0xE0) + (code >= 0xF0);
    code &= 0x3FU >> following;
    for (; following > 0; following--) {
        code = code << 6 | (*(*text)++ & 0x3FU);
    }
    return code;
}

static void append_utf16(struct buffer *out, const uint8_t *text)
{
    while (*text != 0) {
        uint32_t code = take_character(&text);
        if (code > 0xFFFF) {
            append_number(out, 0xD800 + ((code - 0x10000) >> 10), 2);
            code = 0xDC00 + (code & 0x3FF);
        }
        append_number(out, code, 2);
    }
}

void payload_append(struct buffer *out, struct payload payload, size_t pointer_size)
{
    for (size_t i = 0; i < payload.count; i++) {
        const struct payload_part *part = &payload.parts[i];
        switch (part->type) {
        case PAYLOAD_PART_NUMBER:
        case PAYLOAD_PART_ZEROS:
            append_number(out, part->number, part->size);
            break;
        case PAYLOAD_PART_POINTER:
            append_number(out, part->number, pointer_size);
            break;
        case PAYLOAD_PART_BYTES:
            buffer_append(out, part->bytes, part->size);
            break;
        case PAYLOAD_PART_ANSI:
            buffer_append(out, part->bytes, strlen(part->bytes) + 1);
            break;
        case PAYLOAD_PART_UTF16:
            append_utf16(out, part->bytes);
            append_number(out, 0, 2);
            break;
        case PAYLOAD_PART_UTF16_UNENDED:
            append_utf16(out, part->bytes);
            break;
        }
    }
}
