/* json.h: writing JSON. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/buffer.h"

/* Appends valid UTF-8 as a string in quotes, or NULL as null. */
void json_append_string(struct buffer *out, const char *text);

#endif
