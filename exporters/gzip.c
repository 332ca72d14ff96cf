#include "exporters/gzip.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/mem.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* Adding 16 selects the gzip wrapper. */
    MEMORY_LEVEL = 8,
    STEP_BYTES = 16 * 1024,
};

static void *allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return mem_calloc(count, size);
}

static void release(void *context, void *block)
{
    (void)context;
    mem_free(block);
}

void gzip_compress(const void *bytes, size_t length, struct buffer *out)
{
    z_stream stream = {
        .next_in = bytes, .avail_in = (uInt)length, .zalloc = allocate, .zfree = release};
    if (length > UINT_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                          MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    int status = Z_OK;
    while (status == Z_OK && !out->failed) {
        Bytef step[STEP_BYTES];
        stream.next_out = step;
        stream.avail_out = sizeof step;
        status = deflate(&stream, Z_FINISH);
        buffer_append(out, step, sizeof step - stream.avail_out);
    }
    out->failed |= status != Z_STREAM_END;
    (void)deflateEnd(&stream);
}

bool gzip_expand(const void *bytes, size_t length, void *plain, size_t plain_length)
{
    z_stream stream = {.next_in = bytes,
                       .avail_in = (uInt)length,
                       .next_out = plain,
                       .avail_out = (uInt)plain_length,
                       .zalloc = allocate,
                       .zfree = release};
    if (length > UINT_MAX || plain_length > UINT_MAX ||
        inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        return false;
    }
    bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    (void)inflateEnd(&stream);
    return whole;
}
