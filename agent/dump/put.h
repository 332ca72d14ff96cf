/* put.h: the small pieces that the formats are made of. None goes through printf. */
#ifndef DUMP_PUT_H
#define DUMP_PUT_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/digits.h"
#include "base/guid.h"
#include "base/value.h"

#define PUT(out, literal) buffer_append(out, "" literal, sizeof(literal) - 1)

static inline void put_decimal(struct buffer *out, uint64_t number)
{
    digits_append_decimal(out, number);
}

static inline void put_hex(struct buffer *out, uint64_t number)
{
    digits_append_hex(out, number, DIGITS_LOWER);
}

static inline void put_bytes(struct buffer *out, struct cursor bytes)
{
    digits_append_bytes(out, bytes.next, bytes.left, DIGITS_LOWER);
}

static inline void put_bytes_upper(struct buffer *out, struct cursor bytes)
{
    digits_append_bytes(out, bytes.next, bytes.left, DIGITS_UPPER);
}

/* As value_to_text gives it, so a STR is not escaped. */
void put_value(struct buffer *out, struct value value);
void put_guid(struct buffer *out, const struct guid *guid);

/* Valid UTF-8 that stays on its line and cannot steer a terminal: such characters become \n, \r, \t
 * or \u001b. */
void put_visible(struct buffer *out, const char *text, size_t length);

#endif
