/* gzip.h: whole messages to and from gzip. */
#ifndef EXPORTERS_GZIP_H
#define EXPORTERS_GZIP_H

#include "base/buffer.h"
#include "base/error.h"

/* Appends the compressed form of at most 4 GiB. Sets `out->failed` when memory runs out. */
void gzip_compress(const void *bytes, size_t length, struct buffer *out);

/* Fills `plain`, and fails unless the stream holds exactly `plain_length` bytes. */
bool gzip_expand(const void *bytes, size_t length, void *plain, size_t plain_length,
                 struct error *err);

#endif
