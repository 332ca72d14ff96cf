#include "etl/xpress.h"

#include <string.h>

#include "base/cursor.h"

enum {
    MIN_MATCH = 3,
    CHUNK_BYTES = 32, /* As many as one word of flags has literals. */
};

/* Flags are taken from the top of 64 bits. A 1 follows the last, and alone it means "used up". */
#define NO_FLAGS (UINT64_C(1) << 63)

struct stream {
    const uint8_t *in;
    const uint8_t *in_end;
    uint8_t *out;
    uint8_t *out_start;
    uint8_t *out_end;
    const uint8_t *half; /* A length byte whose high half is still unused, or NULL. */
};

static inline size_t input_left(const struct stream *s)
{
    return (size_t)(s->in_end - s->in);
}

static inline size_t output_left(const struct stream *s)
{
    return (size_t)(s->out_end - s->out);
}

/* Copies of a fixed size are much the fastest, so this and copy_match write too much where there
 * is room for it. What follows overwrites the excess. */
static inline bool copy_literals(struct stream *s, size_t count)
{
    size_t possible = count;
    if (input_left(s) >= CHUNK_BYTES && output_left(s) >= CHUNK_BYTES) {
        memcpy(s->out, s->in, CHUNK_BYTES);
    } else {
        possible = possible < input_left(s) ? possible : input_left(s);
        possible = possible < output_left(s) ? possible : output_left(s);
        memcpy(s->out, s->in, possible);
    }
    s->in += possible;
    s->out += possible;
    return possible == count;
}

static inline void copy_in_steps(uint8_t *to, const uint8_t *from, size_t length, size_t step)
{
    size_t done = 0;
    do {
        memcpy(to + done, from + done, step);
        done += step;
    } while (done < length);
}

static inline bool copy_match(struct stream *s, size_t distance, uint64_t length)
{
    if (distance > (size_t)(s->out - s->out_start)) {
        return false;
    }
    bool has_room = length + CHUNK_BYTES <= output_left(s);
    if (has_room && distance >= CHUNK_BYTES) {
        copy_in_steps(s->out, s->out - distance, length, CHUNK_BYTES);
    } else if (has_room && distance >= sizeof(uint64_t)) {
        copy_in_steps(s->out, s->out - distance, length, sizeof(uint64_t));
    } else if (length > output_left(s)) {
        return false;
    } else if (distance == 1) {
        memset(s->out, s->out[-1], length);
    } else {
        copy_in_steps(s->out, s->out - distance, length, 1);
    }
    s->out += length;
    return true;
}

/* For a length that does not fit the three bits beside the distance. It excludes MIN_MATCH. */
static inline bool read_long_length(struct stream *s, uint64_t *length)
{
    if (s->half != NULL) {
        *length += *s->half >> 4;
        s->half = NULL;
    } else if (input_left(s) > 0) {
        s->half = s->in++;
        *length += *s->half & 0xFU;
    } else {
        return false;
    }
    if (*length < 7 + 15) {
        return true;
    }
    struct cursor rest = cursor_over(s->in, input_left(s));
    *length += cursor_u8(&rest);
    if (*length == 7 + 15 + 255) {
        *length = cursor_u16le(&rest);
        if (*length == 0) {
            *length = cursor_u32le(&rest);
        }
    }
    s->in = rest.next;
    return !rest.overrun && *length >= 7 + 15;
}

static inline bool expand_match(struct stream *s)
{
    if (input_left(s) < 2) {
        return false;
    }
    size_t word = load_u16le(s->in);
    s->in += 2;
    uint64_t length = word & 7;
    return (length < 7 || read_long_length(s, &length)) &&
           copy_match(s, (word >> 3) + 1, length + MIN_MATCH);
}

/* Returns whether the input ended between two items. */
static inline bool expand(struct stream *s)
{
    while (input_left(s) >= 4) {
        uint64_t flags = (uint64_t)load_u32le(s->in) << 32 | NO_FLAGS >> 32;
        s->in += 4;
        for (;; flags <<= 1) {
            unsigned literals = (unsigned)__builtin_clzll(flags);
            if (!copy_literals(s, literals)) {
                return input_left(s) == 0;
            }
            flags <<= literals;
            if (flags == NO_FLAGS) {
                break;
            }
            if (input_left(s) == 0) {
                return true;
            }
            if (!expand_match(s)) {
                return false;
            }
        }
    }
    return input_left(s) == 0;
}

bool xpress_expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size,
                   size_t *produced)
{
    struct stream stream = {.in = input, .in_end = input + input_size};
    stream.out = stream.out_start = output;
    stream.out_end = output + output_size;
    bool ended = expand(&stream);
    *produced = (size_t)(stream.out - output);
    return ended && *produced == output_size;
}
