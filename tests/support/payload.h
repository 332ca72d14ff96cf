/* payload.h: the packed fields of a made-up event.
 *
 *     PAYLOAD(PUT_U64(request), PUT_POINTER(0), PUT_UTF16("http://shop/")) */
#ifndef SUPPORT_PAYLOAD_H
#define SUPPORT_PAYLOAD_H

#include <stdint.h>

#include "base/buffer.h"

enum payload_part_type {
    PAYLOAD_PART_NUMBER,
    PAYLOAD_PART_POINTER,
    PAYLOAD_PART_BYTES,
    PAYLOAD_PART_ZEROS,
    PAYLOAD_PART_ANSI,
    PAYLOAD_PART_UTF16,
    PAYLOAD_PART_UTF16_UNENDED,
};

struct payload_part {
    enum payload_part_type type;
    size_t size;
    uint64_t number;
    const void *bytes;
};

/* Borrows its parts, which PAYLOAD keeps alive to the end of the enclosing block. */
struct payload {
    const struct payload_part *parts;
    size_t count;
};

#define PAYLOAD(...)                                              \
    ((struct payload){(const struct payload_part[]){__VA_ARGS__}, \
                      COUNT_OF(((const struct payload_part[]){__VA_ARGS__}))})
#define NO_PAYLOAD ((struct payload){NULL, 0})

#define PUT_NUMBER(size, number)                              \
    {                                                         \
        PAYLOAD_PART_NUMBER, (size), (uint64_t)(number), NULL \
    }
#define PUT_U8(number) PUT_NUMBER(1, number)
#define PUT_U16(number) PUT_NUMBER(2, number)
#define PUT_U32(number) PUT_NUMBER(4, number)
#define PUT_U64(number) PUT_NUMBER(8, number)
#define PUT_PORT(port) PUT_U8((port) >> 8), PUT_U8(port)
#define PUT_POINTER(number)                               \
    {                                                     \
        PAYLOAD_PART_POINTER, 0, (uint64_t)(number), NULL \
    }
#define PUT_BYTES(bytes, size)                 \
    {                                          \
        PAYLOAD_PART_BYTES, (size), 0, (bytes) \
    }
#define PUT_GUID(guid) PUT_BYTES(guid, 16)
#define PUT_ZEROS(size)                     \
    {                                       \
        PAYLOAD_PART_ZEROS, (size), 0, NULL \
    }

/* Text is given as valid UTF-8, and written with its terminator unless UNENDED. */
#define PUT_ANSI(text)                  \
    {                                   \
        PAYLOAD_PART_ANSI, 0, 0, (text) \
    }
#define PUT_UTF16(text)                  \
    {                                    \
        PAYLOAD_PART_UTF16, 0, 0, (text) \
    }
#define PUT_UTF16_UNENDED(text)                  \
    {                                            \
        PAYLOAD_PART_UTF16_UNENDED, 0, 0, (text) \
    }

void payload_append(struct buffer *out, struct payload payload, size_t pointer_size);

#endif
