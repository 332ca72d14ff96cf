#include "exporters/otlp/secrets.h"

#include <string.h>

enum { SHORTEST_SECRET = 4 };

void otlp_secrets_add(struct buffer *secrets, const char *text)
{
    static const char separators[] = " \t,;:=&?\"";
    while (*text != '\0') {
        size_t length = strcspn(text, separators);
        if (length >= SHORTEST_SECRET) {
            buffer_append(secrets, text, length);
            buffer_append_char(secrets, '\0');
        }
        text += length + strspn(text + length, separators);
    }
}

/* The length of the longest secret that `text` starts with, or 0. */
static size_t match(const struct buffer *lists, size_t list_count, const char *text, size_t length)
{
    size_t longest = 0;
    for (const struct buffer *list = lists; list < lists + list_count; list++) {
        for (size_t at = 0; at < list->length;) {
            size_t size = strlen(list->data + at);
            if (size > longest && size <= length && memcmp(text, list->data + at, size) == 0) {
                longest = size;
            }
            at += size + 1;
        }
    }
    return longest;
}

/* Secrets can overlap, so one is looked for inside another too. */
size_t otlp_secrets_hide(const struct buffer *lists, size_t list_count, const char *text,
                         size_t length, char *out, size_t capacity)
{
    size_t written = 0;
    for (size_t at = 0, hidden_end = 0; at < length && written < capacity; at++) {
        size_t end = at + match(lists, list_count, text + at, length - at);
        if (end > at && end > hidden_end) {
            hidden_end = end;
            for (int star = 0; star < 3 && written < capacity; star++) {
                out[written++] = '*';
            }
        } else if (at >= hidden_end) {
            out[written++] = text[at];
        }
    }
    return written;
}
