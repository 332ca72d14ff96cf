/* tmf_message.h: the format of a WPP message, rewritten as a manifest's message. */
#ifndef SCHEMA_TMF_MESSAGE_H
#define SCHEMA_TMF_MESSAGE_H

#include "base/buffer.h"

enum { TMF_FIRST_ARGUMENT = 10 };

/* Finds NAME=VALUE in the comment that ends a line. Returns the value's length, or 0. */
size_t tmf_find_pair(const char *comment, const char *name, size_t name_length, const char **value);

/* Drops the prefix %0, counts arguments from %1, and fills in %!FUNC! and the like from `comment`.
 * What it cannot fill in stays as text. */
void tmf_message_convert(struct buffer *out, const char *format, const char *comment,
                         size_t argument_count);

#endif
