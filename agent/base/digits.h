/* digits.h: appends numbers as text, several times as fast as printf. */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include <stdint.h>

#include "base/buffer.h"

#define DIGITS_LOWER "0123456789abcdef"
#define DIGITS_UPPER "0123456789ABCDEF"

/* Writes the last `count` decimal digits of a number, with no terminator. */
void digits_write(char *out, size_t count, uint64_t number);

size_t digits_count(uint64_t number);

void digits_append_decimal(struct buffer *out, uint64_t number);

/* As 0x1f. `alphabet` is DIGITS_LOWER or DIGITS_UPPER, here and below. */
void digits_append_hex(struct buffer *out, uint64_t number, const char *alphabet);

/* The last two for a caller that has DIGITS_MAX_BYTES of room, all of which they may write to. They
 * return the number's end. */
enum { DIGITS_MAX_BYTES = 20 };
char *digits_put_decimal(char *out, uint64_t number);
char *digits_put_hex(char *out, uint64_t number, const char *alphabet);

/* Two digits a byte, with no prefix. */
void digits_append_bytes(struct buffer *out, const uint8_t *bytes, size_t count,
                         const char *alphabet);

#endif
