/* xpress_compress.h: a simple compressor for the plain LZ77 format of MS-XCA. */
#ifndef SUPPORT_XPRESS_COMPRESS_H
#define SUPPORT_XPRESS_COMPRESS_H

#include "base/buffer.h"

/* Appends one complete stream. */
void xpress_compress(struct buffer *out, const void *bytes, size_t size);

#endif
