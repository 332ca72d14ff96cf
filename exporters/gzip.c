#include "exporters/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/mem.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* Adding 16 selects the gzip wrapper. */
    MEMORY_LEVEL = 8,
    STEP_BYTES = 16 * 1024,
    /* A full flush starts zlib's window of 64 KiB afresh. Sliding it instead is a third of the
       work. */
    PIECE_BYTES = 63 * 1024,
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

static int compress_piece(z_stream *stream, int flush, struct buffer *out)
{
    int status = Z_OK;
    do {
        Bytef step[STEP_BYTES];
        stream->next_out = step;
        stream->avail_out = sizeof step;
        status = deflate(stream, flush);
        buffer_append(out, step, sizeof step - stream->avail_out);
    } while (status == Z_OK && stream->avail_out == 0);
    return status;
}

void gzip_compress(const void *bytes, size_t length, struct buffer *out)
{
    z_stream stream = {.next_in = bytes, .zalloc = allocate, .zfree = release};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    /* Series and spans are most like the one before, so only the nearest match is tried. */
    (void)deflateTune(&stream, 4, 0, 8, 1);
    for (; length > PIECE_BYTES && !out->failed; length -= PIECE_BYTES) {
        stream.avail_in = PIECE_BYTES;
        (void)compress_piece(&stream, Z_FULL_FLUSH, out);
    }
    stream.avail_in = (uInt)length;
    if (!out->failed && compress_piece(&stream, Z_FINISH, out) != Z_STREAM_END) {
        out->failed = true;
    }
    (void)deflateEnd(&stream);
}

bool gzip_expand(const void *bytes, size_t length, void *plain, size_t plain_length,
                 struct error *err)
{
    z_stream stream = {.next_in = bytes,
                       .avail_in = (uInt)length,
                       .next_out = plain,
                       .avail_out = (uInt)plain_length,
                       .zalloc = allocate,
                       .zfree = release};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        return error_no_memory(err);
    }
    int status = inflate(&stream, Z_FINISH);
    (void)inflateEnd(&stream);
    if (status == Z_MEM_ERROR) {
        return error_no_memory(err);
    }
    return (status == Z_STREAM_END && stream.total_out == plain_length) ||
           error_set(err, ERROR_KIND_CORRUPT, "it does not expand to %zu bytes", plain_length);
}
