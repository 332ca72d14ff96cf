/* put.h: the small pieces that the formats are made of. None goes through printf. */
#ifndef DUMP_PUT_H
#define DUMP_PUT_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/guid.h"
#include "base/value.h"

/* buffer_append, without a call in the common case. */
static inline void put(struct buffer *out, const char *text, size_t length)
{
    if (length < out->capacity - out->length && !out->failed) {
        memcpy(out->data + out->length, text, length);
        out->length += length;
        out->data[out->length] = '\0';
    } else {
        buffer_append(out, text, length);
    }
}

#define PUT(out, literal) put(out, "" literal, sizeof(literal) - 1)

void put_decimal(struct buffer *out, uint64_t number);

/* As 0x1f. */
void put_hex(struct buffer *out, uint64_t number);

/* Two digits a byte, with no prefix. */
void put_bytes(struct buffer *out, struct cursor bytes);
void put_bytes_upper(struct buffer *out, struct cursor bytes);

/* As value_to_text gives it, so a STR is not escaped. */
void put_value(struct buffer *out, struct value value);
void put_guid(struct buffer *out, const struct guid *guid);

/* Valid UTF-8 that stays on its line and cannot steer a terminal: such characters become \n, \r, \t
 * or \u001b. */
void put_visible(struct buffer *out, const char *text, size_t length);

#endif
