#include "support/archive_writer.h"

#include <zlib.h>

#include "support/payload.h"

struct member {
    struct zip_options options;
    char name[sizeof "a.etl"];
    uLong crc;
    size_t packed_bytes;
    size_t unpacked_bytes;
    size_t offset;
};

static void put(struct buffer *out, struct payload payload)
{
    payload_append(out, payload, 0);
}

static void append_deflated(struct buffer *out, const struct buffer *content, int window)
{
    size_t start = out->length;
    size_t room = compressBound((uLong)content->length) + 64;
    z_stream stream = {.next_in = (Bytef *)content->data,
                       .avail_in = (uInt)content->length,
                       .next_out = (Bytef *)buffer_extend(out, room),
                       .avail_out = (uInt)room};
    bool ok = !out->failed &&
              deflateInit2(&stream, 9, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
              deflate(&stream, Z_FINISH) == Z_STREAM_END;
    buffer_truncate(out, start + stream.total_out);
    (void)deflateEnd(&stream);
    out->failed |= !ok;
}

void archive_append_gzip(struct buffer *out, const struct buffer *content)
{
    append_deflated(out, content, MAX_WBITS + 16);
}

static void put_header(struct buffer *out, const struct member *m, bool is_central)
{
    bool is_wide = m->options.is_wide;
    bool has_sums = is_central || !m->options.is_streamed;
    size_t packed = has_sums ? m->packed_bytes : 0;
    size_t unpacked = has_sums ? m->unpacked_bytes : 0;
    size_t wide_bytes = is_central ? 24 : 16;
    put(out,
        PAYLOAD(PUT_BYTES(is_central ? "PK\1\2\55\0" : "PK\3\4", is_central ? 6 : 4), PUT_U16(45),
                PUT_U16(m->options.is_streamed ? 8 : 0), PUT_U16(m->options.is_stored ? 0 : 8),
                PUT_ZEROS(4), PUT_U32(has_sums ? m->crc : 0),
                PUT_U32(is_wide ? UINT32_MAX : packed), PUT_U32(is_wide ? UINT32_MAX : unpacked),
                PUT_U16(strlen(m->name)), PUT_U16(is_wide ? 4 + wide_bytes : 0)));
    if (is_central) {
        put(out, PAYLOAD(PUT_ZEROS(10), PUT_U32(is_wide ? UINT32_MAX : m->offset)));
    }
    buffer_append_text(out, m->name);
    if (is_wide) {
        put(out, PAYLOAD(PUT_U16(1), PUT_U16(wide_bytes), PUT_U64(unpacked), PUT_U64(packed),
                         PUT_NUMBER(wide_bytes - 16, m->offset)));
    }
}

static void put_end(struct buffer *out, const struct buffer *directory, struct zip_options options)
{
    size_t count = options.copies + 1;
    size_t start = out->length;
    buffer_append(out, directory->data, directory->length);
    if (options.is_wide) {
        put(out, PAYLOAD(PUT_BYTES("PK\6\6", 4), PUT_U64(44), PUT_U16(45), PUT_U16(45),
                         PUT_ZEROS(8), PUT_U64(count), PUT_U64(count), PUT_U64(directory->length),
                         PUT_U64(start), PUT_BYTES("PK\6\7", 4), PUT_U32(0),
                         PUT_U64(start + directory->length), PUT_U32(1)));
    }
    put(out, PAYLOAD(PUT_BYTES("PK\5\6", 4), PUT_ZEROS(4), PUT_U16(count), PUT_U16(count),
                     PUT_U32(directory->length), PUT_U32(options.is_wide ? UINT32_MAX : start),
                     PUT_U16(0)));
}

void archive_append_zip(struct buffer *out, const struct buffer *content,
                        struct zip_options options)
{
    struct buffer deflated = {0};
    struct buffer directory = {0};
    append_deflated(&deflated, content, -MAX_WBITS);
    const struct buffer *packed = options.is_stored ? content : &deflated;
    struct member member = {options,
                            "a.etl",
                            crc32(0, (const Bytef *)content->data, (uInt)content->length),
                            packed->length,
                            content->length,
                            0};
    size_t size_bytes = options.is_wide ? 8 : 4;
    for (unsigned i = 0; i <= options.copies; i++, member.name[0]++) {
        member.offset = out->length;
        put_header(out, &member, false);
        put_header(&directory, &member, true);
        buffer_append(out, packed->data, packed->length);
        if (options.is_streamed) {
            put(out, PAYLOAD(PUT_BYTES("PK\7\10", 4), PUT_U32(member.crc),
                             PUT_NUMBER(size_bytes, packed->length),
                             PUT_NUMBER(size_bytes, content->length)));
        }
    }
    put_end(out, &directory, options);
    out->failed |= deflated.failed || directory.failed;
    buffer_deinit(&directory);
    buffer_deinit(&deflated);
}
