/* secrets.h: words that no message may show. A receiver can quote a request in its refusal. */
#ifndef EXPORTERS_OTLP_SECRETS_H
#define EXPORTERS_OTLP_SECRETS_H

#include "base/buffer.h"

/* Adds each word of `text` to a list of NUL-ended words. Short words are left out: they would blot
 * out status codes and ordinary speech. */
void otlp_secrets_add(struct buffer *secrets, const char *text);

/* Copies as much of `text` as fits in `capacity`, with "***" for each secret of the lists. Returns
 * the length, and writes no terminator. */
size_t otlp_secrets_hide(const struct buffer *lists, size_t list_count, const char *text,
                         size_t length, char *out, size_t capacity);

#endif
