/* buffer.h: bytes that grow at the end. A zeroed buffer is ready for use. Failure sticks, so a
 * writer appends freely and checks `failed` once. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/compiler.h"

struct buffer {
    char *data; /* NULL until the first append, then always followed by a NUL. */
    size_t length;
    size_t capacity;
    bool failed;
};

/* Lengthens the buffer by `count` bytes for the caller to fill, or returns NULL. */
char *buffer_extend(struct buffer *buffer, size_t count);

void buffer_append(struct buffer *buffer, const void *bytes, size_t count);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_char(struct buffer *buffer, char c);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Keeps the first `length` bytes, and the storage. */
void buffer_truncate(struct buffer *buffer, size_t length);

void buffer_deinit(struct buffer *buffer);

#endif
