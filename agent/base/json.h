/* json.h: writing JSON. All text must be valid UTF-8. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"

/* Appends a string in quotes, or NULL as null. */
void json_append_string(struct buffer *out, const char *text);
void json_append_text(struct buffer *out, const char *text, size_t length);

/* Appends text with JSON's escapes for whatever could break a line or steer a terminal: control
 * characters, line separators and overrides of direction. `is_quoted` adds '"' and '\'. */
void json_append_escaped(struct buffer *out, const char *text, size_t length, bool is_quoted);

#endif
