/* quoting.h: puts untrusted text, which is valid UTF-8, into YAML so that it stays text. */
#ifndef DRAFT_QUOTING_H
#define DRAFT_QUOTING_H

#include "base/buffer.h"

/* False for text with a control character, which a pack cannot hold. */
bool quoting_can_keep(const char *text);

/* A scalar that is also safe within [] and {}. It has quotes only if it needs them. The second
 * turns control characters into spaces; the first must be given none. */
void quoting_append_scalar(struct buffer *out, const char *text);
void quoting_printf_scalar(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* A part of a comment. */
void quoting_append_remark(struct buffer *out, const char *text);

#endif
