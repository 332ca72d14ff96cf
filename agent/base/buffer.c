#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/mem.h"

bool buffer_grow(struct buffer *buffer, size_t count)
{
    size_t capacity = buffer->length + buffer->length / 2 + count + 64;
    char *data =
        buffer->failed || count > SIZE_MAX / 4 ? NULL : mem_realloc(buffer->data, capacity);
    if (data == NULL) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *added = length < 0 ? NULL : buffer_extend(buffer, (size_t)length);
    if (added == NULL) {
        buffer->failed = true;
        return;
    }
    va_start(args, format);
    (void)vsnprintf(added, (size_t)length + 1, format, args);
    va_end(args);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void buffer_deinit(struct buffer *buffer)
{
    mem_free(buffer->data);
    *buffer = (struct buffer){0};
}
