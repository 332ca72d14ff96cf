#include "base/utf.h"

#include <stdbool.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/compiler.h"
#include "base/cursor.h"

enum { REPLACEMENT = 0xFFFD };

static bool is_continuation(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

static bool is_surrogate(uint32_t code)
{
    return code >= 0xD800 && code <= 0xDFFF;
}

static size_t encoded_size(uint32_t code)
{
    return 1U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

/* Returns the bytes written, or 0 if the character does not fit. */
static size_t encode(char *out, size_t room, uint32_t code)
{
    static const uint8_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t size = encoded_size(code);
    if (size > room) {
        return 0;
    }
    for (size_t i = size - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code & 0x3F));
        code >>= 6;
    }
    out[0] = (char)(lead[size] | code);
    return size;
}

/* The size of the character that `bytes` starts with, or 0 if it starts with none. */
static size_t character_size(const uint8_t *bytes, size_t length)
{
    if (bytes[0] < 0x80) {
        return bytes[0] != 0;
    }
    size_t size = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || size > length) {
        return 0;
    }
    uint32_t code = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if (!is_continuation(bytes[i])) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    return encoded_size(code) == size && code <= 0x10FFFF && !is_surrogate(code) ? size : 0;
}

#ifdef __SSE2__
enum { BLOCK_UNITS = 8 };

static inline __m128i load_block(const uint8_t *bytes)
{
    return _mm_loadu_si128((const void *)bytes);
}

/* False, with nothing written, unless the block is all ASCII. */
static inline bool narrow_block(char *out, const uint8_t *bytes)
{
    __m128i block = load_block(bytes);
    /* Saturation turns every other unit into a byte that is 0 or has its top bit set. */
    __m128i narrow = _mm_packus_epi16(block, block);
    if (_mm_movemask_epi8(_mm_cmpgt_epi8(narrow, _mm_setzero_si128())) != 0xFFFF) {
        return false;
    }
    _mm_storel_epi64((void *)out, narrow);
    return true;
}

/* Converts a start of the text that is all ASCII, and returns its length. The last block overlaps
 * the one before. */
static inline size_t narrow_blocks(char *out, const uint8_t *bytes, size_t units)
{
    if (units < BLOCK_UNITS) {
        return 0;
    }
    size_t last = units - BLOCK_UNITS;
    size_t at = 0;
    for (; at < last; at += BLOCK_UNITS) {
        if (!narrow_block(out + at, bytes + 2 * at)) {
            return at;
        }
    }
    return narrow_block(out + last, bytes + 2 * last) ? units : at;
}

/* The bytes before the first zero unit, or else those of all whole blocks. */
static inline size_t measure_blocks(const uint8_t *bytes, size_t size)
{
    size_t at = 0;
    for (; at + sizeof(__m128i) <= size; at += sizeof(__m128i)) {
        int zeros = _mm_movemask_epi8(_mm_cmpeq_epi16(load_block(bytes + at), _mm_setzero_si128()));
        if (zeros != 0) {
            return at + (size_t)__builtin_ctz((unsigned)zeros);
        }
    }
    return at;
}
#else
#define narrow_blocks(out, bytes, units) 0
#define measure_blocks(bytes, size) 0
#endif

size_t utf16_size(const uint8_t *bytes, size_t size)
{
    size_t at = measure_blocks(bytes, size);
    while (at + 2 <= size && load_u16le(bytes + at) != 0) {
        at += 2;
    }
    return at;
}

/* Goes on after `length` units of ASCII. */
NOT_INLINED static size_t convert_rest(char *out, size_t capacity, const uint8_t *bytes,
                                       size_t units, size_t length)
{
    for (size_t i = length; i < units && length < capacity; i++) {
        uint32_t code = load_u16le(bytes + 2 * i);
        if (code - 1 < 0x7F) {
            out[length++] = (char)code;
            continue;
        }
        uint32_t low = i + 1 < units ? load_u16le(bytes + 2 * i + 2) : 0;
        if ((code & 0xFC00) == 0xD800 && (low & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
            i++;
        } else if (code == 0 || is_surrogate(code)) {
            code = REPLACEMENT;
        }
        size_t size = encode(out + length, capacity - length, code);
        if (size == 0) {
            break;
        }
        length += size;
    }
    return length;
}

size_t utf8_from_utf16le(char *out, size_t capacity, const uint8_t *bytes, size_t units)
{
    size_t length = narrow_blocks(out, bytes, units < capacity ? units : capacity);
    return length == units ? length : convert_rest(out, capacity, bytes, units, length);
}

size_t utf8_repair(char *out, size_t capacity, const uint8_t *bytes, size_t length)
{
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        size_t size = character_size(bytes + at, length - at);
        if (size == 0) {
            size = encode(out + written, capacity - written, REPLACEMENT);
            at++;
        } else if (size <= capacity - written) {
            memcpy(out + written, bytes + at, size);
            at += size;
        } else {
            size = 0;
        }
        if (size == 0) {
            break;
        }
        written += size;
    }
    return written;
}

size_t utf8_valid_length(const uint8_t *bytes, size_t length)
{
    size_t at = 0;
    for (size_t size = 1; at < length && size != 0; at += size) {
        size = character_size(bytes + at, length - at);
    }
    return at;
}

size_t utf8_cut(const char *text, size_t length, size_t max)
{
    if (length <= max) {
        return length;
    }
    while (max > 0 && is_continuation((uint8_t)text[max])) {
        max--;
    }
    return max;
}

size_t utf8_count_characters(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        count += !is_continuation((uint8_t)text[i]);
    }
    return count;
}
