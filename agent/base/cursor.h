/* cursor.h: bounds-checked reading of untrusted bytes. Failure sticks, so a decoder reads a group
 * of fields and checks `overrun` once, before it uses any of them. */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *next; /* Borrowed. */
    size_t left;
    bool overrun;
};

/* Little-endian reads at any alignment, for bytes whose presence has been checked. */
static inline uint16_t load_u16le(const uint8_t *b)
{
    return (uint16_t)(b[0] | b[1] << 8);
}

static inline uint32_t load_u32le(const uint8_t *b)
{
    return (uint32_t)b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static inline uint64_t load_u64le(const uint8_t *b)
{
    return load_u32le(b) | (uint64_t)load_u32le(b + 4) << 32;
}

static inline struct cursor cursor_over(const void *bytes, size_t length)
{
    return (struct cursor){.next = bytes, .left = length};
}

/* Consumes `count` bytes and returns them, or returns NULL and marks the cursor overrun. */
static inline const uint8_t *cursor_take(struct cursor *cursor, size_t count)
{
    if (cursor->overrun || count > cursor->left) {
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *taken = cursor->next;
    if (count > 0) {
        cursor->next += count;
        cursor->left -= count;
    }
    return taken;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *b = cursor_take(cursor, 1);
    return b == NULL ? 0 : *b;
}

static inline uint16_t cursor_u16le(struct cursor *cursor)
{
    const uint8_t *b = cursor_take(cursor, 2);
    return b == NULL ? 0 : load_u16le(b);
}

static inline uint32_t cursor_u32le(struct cursor *cursor)
{
    const uint8_t *b = cursor_take(cursor, 4);
    return b == NULL ? 0 : load_u32le(b);
}

static inline uint64_t cursor_u64le(struct cursor *cursor)
{
    const uint8_t *b = cursor_take(cursor, 8);
    return b == NULL ? 0 : load_u64le(b);
}

#endif
