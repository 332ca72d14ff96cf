#include "support/xpress_compress.h"

#include <stdint.h>

#include "support/payload.h"

enum { MIN_MATCH = 3, MAX_DISTANCE = 8192, HASH_SLOTS = 4096 };

struct encoder {
    struct buffer *out;
    size_t flags_at;
    unsigned flag_count;
    size_t half_at; /* Of the byte whose high half is still free, or 0. */
};

/* Flags start as ones, which is how the unused ones of the last word mark the end. */
static void start_flags(struct encoder *encoder)
{
    encoder->flags_at = encoder->out->length;
    encoder->flag_count = 0;
    payload_append(encoder->out, PAYLOAD(PUT_U32(UINT32_MAX)), 0);
}

static void end_item(struct encoder *encoder, bool is_literal)
{
    unsigned bit = 31 - encoder->flag_count++;
    if (is_literal && !encoder->out->failed) {
        ((uint8_t *)encoder->out->data)[encoder->flags_at + bit / 8] ^= (uint8_t)(1U << bit % 8);
    }
    if (bit == 0) {
        start_flags(encoder);
    }
}

static void put_half(struct encoder *encoder, size_t value)
{
    if (encoder->half_at == 0) {
        encoder->half_at = encoder->out->length;
        buffer_append_char(encoder->out, (char)value);
    } else if (!encoder->out->failed) {
        ((uint8_t *)encoder->out->data)[encoder->half_at] |= (uint8_t)(value << 4);
        encoder->half_at = 0;
    }
}

static void put_match(struct encoder *encoder, size_t distance, size_t length)
{
    size_t n = length - MIN_MATCH;
    payload_append(encoder->out, PAYLOAD(PUT_U16((distance - 1) << 3 | (n < 7 ? n : 7))), 0);
    if (n >= 7) {
        put_half(encoder, n < 22 ? n - 7 : 15);
    }
    if (n > UINT16_MAX) {
        payload_append(encoder->out, PAYLOAD(PUT_U8(255), PUT_U16(0), PUT_U32(n)), 0);
    } else if (n >= 22 + 255) {
        payload_append(encoder->out, PAYLOAD(PUT_U8(255), PUT_U16(n)), 0);
    } else if (n >= 22) {
        payload_append(encoder->out, PAYLOAD(PUT_U8(n - 22)), 0);
    }
}

void xpress_compress(struct buffer *out, const void *bytes, size_t size)
{
    const uint8_t *in = bytes;
    size_t seen_at[HASH_SLOTS] = {0};
    struct encoder encoder = {.out = out};
    start_flags(&encoder);
    for (size_t at = 0; at < size;) {
        size_t distance = 0;
        if (size - at >= MIN_MATCH) {
            size_t slot = (in[at] * 961U + in[at + 1] * 31U + in[at + 2]) % HASH_SLOTS;
            distance = at - seen_at[slot];
            seen_at[slot] = at;
        }
        size_t length = 0;
        while (distance > 0 && distance <= MAX_DISTANCE && at + length < size &&
               in[at + length] == in[at + length - distance]) {
            length++;
        }
        if (length >= MIN_MATCH) {
            put_match(&encoder, distance, length);
            at += length;
        } else {
            buffer_append_char(out, (char)in[at++]);
        }
        end_item(&encoder, length < MIN_MATCH);
    }
}
