#include "base/json.h"

#include <stdint.h>
#include <string.h>

#include "base/cursor.h"
#include "base/digits.h"

enum { WORD_BYTES = 8, PIECE_BYTES = 256, ESCAPE_BYTES = 6 };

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

static char *write_escape(char *next, unsigned code)
{
    static const char letters[0x80] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    *next++ = '\\';
    if (code < sizeof letters && letters[code] != '\0') {
        *next++ = letters[code];
        return next;
    }
    *next++ = 'u';
    for (int shift = 12; shift >= 0; shift -= 4) {
        *next++ = DIGITS_LOWER[code >> shift & 15];
    }
    return next;
}

/* How many of a word's first bytes are printable ASCII other than a quote or backslash. Each term
 * sets the top bit of one kind of other byte, and may also set those of later bytes. */
static inline size_t count_plain(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t others = (word - 0x20 * ones) | (word + ones) | ((word ^ '"' * ones) - ones) |
                      ((word ^ '\\' * ones) - ones);
    others &= 0x80 * ones;
    return others == 0 ? WORD_BYTES : (size_t)__builtin_ctzll(others) / 8;
}

/* The bytes from `at`, and zeros past the end of a text that is at least a word long. */
static inline uint64_t load_word(const uint8_t *bytes, size_t at, size_t length)
{
    size_t last = length - WORD_BYTES;
    return at <= last ? load_u64le(bytes + at) : load_u64le(bytes + last) >> 8 * (at - last);
}

/* Writes from `*at` to `end` or a little beyond. */
static inline char *write_piece(char *next, const uint8_t *bytes, size_t *at, size_t end,
                                size_t length, bool is_quoted)
{
    size_t done = *at;
    while (done < end) {
        if (length >= WORD_BYTES) {
            uint64_t word = load_word(bytes, done, length);
            size_t plain = count_plain(word);
            memcpy(next, &word, WORD_BYTES);
            next += plain;
            done += plain;
            if (plain == WORD_BYTES || done == length) {
                continue;
            }
        }
        unsigned code = bytes[done];
        size_t size = 0;
        if (code == '"' || code == '\\') {
            size = is_quoted;
        } else if (code < 0x20 || code >= 0x7F) {
            size = unsafe_size(bytes + done, length - done, &code);
        }
        if (size > 0) {
            next = write_escape(next, code);
            done += size;
        } else {
            *next++ = (char)bytes[done++];
        }
    }
    *at = done;
    return next;
}

void json_append_escaped(struct buffer *out, const char *text, size_t length, bool is_quoted)
{
    for (size_t at = 0; at < length;) {
        size_t count = length - at < PIECE_BYTES ? length - at : PIECE_BYTES;
        char *next = buffer_extend(out, ESCAPE_BYTES * count + 2 * (size_t)WORD_BYTES);
        if (next == NULL) {
            return;
        }
        buffer_end_at(out,
                      write_piece(next, (const uint8_t *)text, &at, at + count, length, is_quoted));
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
