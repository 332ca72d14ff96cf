/* utf.h: turns untrusted text into valid UTF-8. Whatever is not a character becomes U+FFFD, as
 * does NUL, and a cut falls between characters. Nothing here writes a terminator. */
#ifndef BASE_UTF_H
#define BASE_UTF_H

#include <stddef.h>
#include <stdint.h>

/* One input byte or UTF-16 unit never needs more output than this. */
enum { UTF8_MAX_GROWTH = 3 };

/* Each writes at most `capacity` bytes and returns how many it wrote. */
size_t utf8_from_utf16le(char *out, size_t capacity, const uint8_t *bytes, size_t units);
size_t utf8_repair(char *out, size_t capacity, const uint8_t *bytes, size_t length);

/* The bytes of UTF-16 text before its terminator, or those of all whole units. */
size_t utf16_size(const uint8_t *bytes, size_t size);

/* The length of the longest start of `bytes` that needs no repair. */
size_t utf8_valid_length(const uint8_t *bytes, size_t length);

/* The length of valid `text` after cutting it to at most `max` bytes. */
size_t utf8_cut(const char *text, size_t length, size_t max);

size_t utf8_count_characters(const char *text, size_t length);

#endif
