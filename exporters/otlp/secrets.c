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
static size_t match(const struct buffer *secrets, const char *text, size_t length)
{
    size_t longest = 0;
    for (size_t at = 0; at < secrets->length;) {
        size_t size = strlen(secrets->data + at);
        if (size > longest && size <= length && memcmp(text, secrets->data + at, size) == 0) {
            longest = size;
        }
        at += size + 1;
    }
    return longest;
}

size_t otlp_secrets_hide(const struct buffer *secrets, const char *text, size_t length, char *out,
                         size_t capacity)
{
    size_t written = 0;
    for (size_t at = 0; at < length && written < capacity;) {
        size_t hidden = match(secrets, text + at, length - at);
        if (hidden == 0) {
            out[written++] = text[at++];
            continue;
        }
        for (int star = 0; star < 3 && written < capacity; star++) {
            out[written++] = '*';
        }
        at += hidden;
    }
    return written;
}
