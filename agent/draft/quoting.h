/* quoting.h: puts untrusted text, which is valid UTF-8, into YAML so that it stays text. */
#ifndef DRAFT_QUOTING_H
#define DRAFT_QUOTING_H

#include "base/buffer.h"

/* A scalar that is also safe within [] and {}. It has quotes only if it needs them. */
void quoting_append_scalar(struct buffer *out, const char *text);
void quoting_printf_scalar(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* A part of a comment. */
void quoting_append_remark(struct buffer *out, const char *text);

#endif
