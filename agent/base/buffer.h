/* buffer.h: bytes that grow at the end. A zeroed buffer is ready for use. Failure sticks, so a
 * writer appends freely and checks `failed` once. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/compiler.h"

struct buffer {
    char *data; /* NULL until the first append, then always followed by a NUL. */
    size_t length;
    size_t capacity;
    bool failed;
};

/* The slow path of buffer_extend. */
bool buffer_grow(struct buffer *buffer, size_t count);

/* Lengthens the buffer by `count` bytes for the caller to fill, or returns NULL. */
static inline char *buffer_extend(struct buffer *buffer, size_t count)
{
    if ((buffer->failed || count >= buffer->capacity - buffer->length) &&
        !buffer_grow(buffer, count)) {
        return NULL;
    }
    char *added = buffer->data + buffer->length;
    buffer->length += count;
    added[count] = '\0';
    return added;
}

/* Gives back the end of what buffer_extend has just added, for a caller that needed less. */
static inline void buffer_end_at(struct buffer *buffer, char *end)
{
    buffer->length = (size_t)(end - buffer->data);
    *end = '\0';
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t count)
{
    char *added = buffer_extend(buffer, count);
    if (added != NULL && count > 0) {
        memcpy(added, bytes, count);
    }
}

static inline void buffer_append_char(struct buffer *buffer, char c)
{
    buffer_append(buffer, &c, 1);
}

void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Keeps the first `length` bytes, and the storage. */
void buffer_truncate(struct buffer *buffer, size_t length);

void buffer_deinit(struct buffer *buffer);

#endif
