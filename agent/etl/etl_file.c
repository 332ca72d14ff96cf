#include "etl/etl_file.h"

#include <inttypes.h>

#include "base/mem.h"
#include "etl/record.h"

enum { FLAG_WIDE_CPU = 0x20, FLAG_COMPRESSED = 0x40 };

enum {
    /* Far above what events reach; it bounds the work that a small file can ask for. */
    MAX_COMPRESSION_RATIO = 4096,
    MIN_BUFFER_BYTES = 256,
    MAX_BUFFER_TYPE = 15,
    /* A buffer header, a word of compression flags, and a record as far as its marker. */
    PROBE_BYTES = ETL_BUFFER_HEADER_BYTES + 8,
};

static size_t at_most(uint64_t count, size_t limit)
{
    return count < limit ? (size_t)count : limit;
}

static bool read_logfile_header(struct etl_file *file, uint32_t *first_size, struct error *err)
{
    size_t length = at_most(file->file.size, ETL_FILE_START_BYTES);
    uint8_t *start = mem_alloc_source(length);
    if (start == NULL) {
        return error_no_memory(err);
    }
    bool ok = file_read_at(&file->file, 0, start, length, err) &&
              logfile_header_parse(&file->header, start, length, err);
    *first_size = ok ? load_u32le(start) : 0;
    mem_free(start);
    return ok;
}

static bool is_buffer_size(uint32_t size)
{
    return size >= MIN_BUFFER_BYTES && size <= ETL_MAX_BUFFER_BYTES;
}

/* Without compression all buffers have one size, so the first two outvote the logfile header. */
static bool settle_buffer_size(struct etl_file *file, uint32_t first_size, struct error *err)
{
    uint8_t second_size[4] = {0};
    if (!file->header.compressed && is_buffer_size(first_size) &&
        first_size + sizeof second_size <= file->file.size) {
        if (!file_read_at(&file->file, first_size, second_size, sizeof second_size, err)) {
            return false;
        }
        if (load_u32le(second_size) == first_size) {
            file->header.buffer_size = first_size;
        }
    }
    return is_buffer_size(file->header.buffer_size) ||
           error_set(err, ERROR_KIND_CORRUPT,
                     "bad logfile header: a buffer size of %" PRIu32 " is outside %d to %d bytes",
                     file->header.buffer_size, MIN_BUFFER_BYTES, ETL_MAX_BUFFER_BYTES);
}

bool etl_file_init(struct etl_file *file, const struct input *input, struct error *err)
{
    *file = (struct etl_file){.path = input->label, .file = input->file};
    uint32_t first_size = 0;
    return read_logfile_header(file, &first_size, err) && settle_buffer_size(file, first_size, err);
}

/* Gives at least PROBE_BYTES from `offset`, or all that the file has left. */
static bool look_at(struct etl_file *file, uint64_t offset, struct cursor *bytes, struct error *err)
{
    uint64_t left = file->file.size - offset;
    if (offset < file->view_offset ||
        offset + at_most(left, PROBE_BYTES) > file->view_offset + file->view_length) {
        /* After a long jump another is likely, and more than the probe would be read in vain. */
        bool is_far = offset - file->view_offset > sizeof file->view;
        size_t length = at_most(left, is_far ? PROBE_BYTES : sizeof file->view);
        file->view_length = 0;
        if (!file_read_at(&file->file, offset, file->view, length, err)) {
            return false;
        }
        file->view_offset = offset;
        file->view_length = length;
        file->searched_bytes += at_most(left, sizeof file->view);
    }
    size_t start = (size_t)(offset - file->view_offset);
    *bytes = cursor_over(file->view + start, file->view_length - start);
    return true;
}

/* False unless the header is possible in this file. Sets neither the offset nor the end. */
static bool parse_header(const struct etl_file *file, struct cursor bytes, struct etl_part *part)
{
    const uint8_t *header = cursor_take(&bytes, ETL_BUFFER_HEADER_BYTES);
    if (header == NULL) {
        return false;
    }
    uint16_t flags = load_u16le(header + 52);
    uint32_t stored = load_u32le(header);
    uint32_t content = load_u32le(header + 48);
    bool compressed = (flags & FLAG_COMPRESSED) != 0;
    *part = (struct etl_part){
        .kind = ETL_PART_BUFFER,
        .buffer = {.stored_bytes = stored, .content_bytes = content, .compressed = compressed},
        .sequence = load_u64le(header + 24),
        .cpu = (flags & FLAG_WIDE_CPU) != 0 ? load_u16le(header + 40) : header[40],
    };
    uint32_t nominal = file->header.buffer_size;
    if (part->cpu >= ETL_MAX_CPUS || content < ETL_BUFFER_HEADER_BYTES || content > nominal) {
        return false;
    }
    if (!compressed) {
        return content <= stored && stored <= nominal;
    }
    /* Data that will not compress grows by a flag bit for each byte. */
    return stored >= ETL_BUFFER_HEADER_BYTES && stored <= nominal + nominal / 8 &&
           content / MAX_COMPRESSION_RATIO <= stored;
}

/* A header that no buffer leads to must pass more tests, since event data can resemble one. */
static bool is_convincing_header(const struct etl_file *file, struct cursor bytes)
{
    struct etl_part part;
    if (bytes.left < PROBE_BYTES || !parse_header(file, bytes, &part)) {
        return false;
    }
    const struct etl_buffer *buffer = &part.buffer;
    bool size_fits = file->header.compressed ||
                     (!buffer->compressed && buffer->stored_bytes == file->header.buffer_size);
    /* A compressed stream starts with its flags, and then has nothing yet to refer back to. */
    const uint8_t *record = bytes.next + ETL_BUFFER_HEADER_BYTES + (buffer->compressed ? 4 : 0);
    return size_fits && load_u16le(bytes.next + 54) <= MAX_BUFFER_TYPE &&
           etl_record_is_marker(record[3]);
}

/* Makes `gap` the stretch from `offset` to the first convincing header, or else to `limit`. */
static bool find_header(struct etl_file *file, uint64_t offset, uint64_t limit,
                        struct etl_part *gap, struct error *err)
{
    *gap = (struct etl_part){.kind = ETL_PART_ZEROS};
    for (struct cursor bytes = {0}; offset < limit; offset++) {
        if (bytes.left < PROBE_BYTES && !look_at(file, offset, &bytes, err)) {
            return false;
        }
        if (is_convincing_header(file, bytes)) {
            break;
        }
        if (cursor_u8(&bytes) != 0) {
            gap->kind = ETL_PART_GARBAGE;
        }
    }
    gap->end = offset;
    return true;
}

/* A buffer's size is believed if another buffer or the file's end follows. If not, the size may
 * be wrong or bytes may be missing, and the next buffer is looked for within this one. */
static bool find_buffer_end(struct etl_file *file, struct etl_part *part, struct error *err)
{
    struct etl_buffer *buffer = &part->buffer;
    uint64_t claimed_end = buffer->offset + buffer->stored_bytes;
    struct etl_part next;
    bool believed = claimed_end == file->file.size;
    if (claimed_end < file->file.size) {
        struct cursor bytes;
        if (!look_at(file, claimed_end, &bytes, err)) {
            return false;
        }
        believed = parse_header(file, bytes, &next);
    }
    part->end = claimed_end < file->file.size ? claimed_end : file->file.size;
    if (!believed) {
        if (!find_header(file, buffer->offset + ETL_BUFFER_HEADER_BYTES, part->end, &next, err)) {
            return false;
        }
        part->end = next.end;
    }
    buffer->cut = part->end < claimed_end;
    buffer->stored_bytes = (uint32_t)(part->end - buffer->offset);
    return true;
}

bool etl_file_read_part(struct etl_file *file, uint64_t offset, struct etl_part *part,
                        struct error *err)
{
    struct cursor bytes;
    if (!look_at(file, offset, &bytes, err)) {
        return false;
    }
    if (parse_header(file, bytes, part)) {
        part->buffer.offset = offset;
        return find_buffer_end(file, part, err);
    }
    bool starts_with_zero = cursor_u8(&bytes) == 0;
    if (!find_header(file, offset + 1, file->file.size, part, err)) {
        return false;
    }
    if (!starts_with_zero) {
        part->kind = ETL_PART_GARBAGE;
    }
    return true;
}

void etl_file_report(struct etl_file *file, uint64_t offset, uint64_t skipped_bytes,
                     const char *cause, struct error *err)
{
    file->damaged_parts++;
    file->skipped_bytes += skipped_bytes;
    error_set(err, ERROR_KIND_CORRUPT, "%s: offset %" PRIu64 ": %s", file->path, offset, cause);
    if (skipped_bytes > 0) {
        error_append(err, "; skipped %" PRIu64 " byte%s", skipped_bytes,
                     skipped_bytes == 1 ? "" : "s");
    }
}
