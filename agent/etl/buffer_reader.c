#include "etl/buffer_reader.h"

#include "etl/xpress.h"

enum { WINDOW_BYTES = ETL_RECORD_MAX_PADDED_BYTES, FILLER = 0xFF };

static void end_buffer(struct buffer_reader *reader)
{
    reader->left = 0;
    reader->window_end = reader->intact_end = reader->buffer.content_bytes;
    reader->fault = NULL;
}

static bool expand(struct buffer_reader *reader, struct error *err)
{
    const struct etl_buffer *buffer = &reader->buffer;
    struct etl_block *input = &reader->storage->compressed;
    size_t input_size = buffer->stored_bytes - (size_t)ETL_BUFFER_HEADER_BYTES;
    size_t output_size = buffer->content_bytes - (size_t)ETL_BUFFER_HEADER_BYTES;
    if (!etl_storage_reserve(reader->storage, input, input_size, err) ||
        !etl_storage_reserve(reader->storage, &reader->window, output_size, err) ||
        !file_read_at(&reader->file->file, buffer->offset + ETL_BUFFER_HEADER_BYTES, input->bytes,
                      input_size, err)) {
        return false;
    }
    reader->next = reader->window.bytes;
    if (!xpress_expand(input->bytes, input_size, reader->window.bytes, output_size,
                       &reader->left) &&
        reader->fault == NULL) {
        reader->fault = "a buffer's compressed data is malformed";
    }
    reader->window_end = reader->intact_end = ETL_BUFFER_HEADER_BYTES + reader->left;
    return true;
}

bool buffer_reader_start(struct buffer_reader *reader, const struct etl_buffer *buffer,
                         struct error *err)
{
    reader->buffer = *buffer;
    reader->left = 0;
    reader->window_end = ETL_BUFFER_HEADER_BYTES;
    reader->intact_end =
        buffer->content_bytes < buffer->stored_bytes ? buffer->content_bytes : buffer->stored_bytes;
    reader->fault = NULL;
    if (buffer->cut) {
        reader->fault = buffer->offset + buffer->stored_bytes == reader->file->file.size
                            ? "the file is cut short within a buffer"
                            : "a buffer is shorter than its header says";
    }
    return !buffer->compressed || expand(reader, err);
}

/* The position of the next record in the expanded buffer. */
static size_t position(const struct buffer_reader *reader)
{
    return reader->window_end - reader->left;
}

static bool move_window(struct buffer_reader *reader, struct error *err)
{
    size_t start = position(reader);
    size_t length = reader->intact_end - start;
    length = length < WINDOW_BYTES ? length : WINDOW_BYTES;
    if (!etl_storage_reserve(reader->storage, &reader->window, length, err) ||
        !file_read_at(&reader->file->file, reader->buffer.offset + start, reader->window.bytes,
                      length, err)) {
        return false;
    }
    reader->next = reader->window.bytes;
    reader->left = length;
    reader->window_end = start + length;
    return true;
}

static bool only_filler_is_left(const struct buffer_reader *reader)
{
    for (size_t i = 0; i < reader->left; i++) {
        if (reader->next[i] != FILLER) {
            return false;
        }
    }
    return true;
}

static void report(struct buffer_reader *reader, size_t skipped_bytes, const char *cause,
                   struct error *err)
{
    /* A place within a compressed buffer has no offset in the file. */
    const struct etl_buffer *buffer = &reader->buffer;
    uint64_t offset = buffer->offset + (buffer->compressed ? 0 : position(reader));
    etl_file_report(reader->file, offset, skipped_bytes, cause, err);
}

/* Deals with whatever is next, given that it is no valid record. */
static enum source_step skip(struct buffer_reader *reader, struct error *err)
{
    const char *cause = reader->fault;
    if (!only_filler_is_left(reader)) {
        size_t size = 0;
        const char *record_fault = etl_record_explain(reader->next, reader->left, &size);
        size_t step = etl_record_padded(size);
        if (step > 0 && step <= reader->left) {
            report(reader, step, record_fault, err);
            reader->next += step;
            reader->left -= step;
            return SOURCE_STEP_DAMAGE;
        }
        cause = cause != NULL ? cause : record_fault;
    }
    if (cause != NULL) {
        report(reader, reader->buffer.content_bytes - position(reader), cause, err);
    }
    end_buffer(reader);
    return cause != NULL ? SOURCE_STEP_DAMAGE : SOURCE_STEP_END;
}

enum source_step buffer_reader_next(struct buffer_reader *reader, struct error *err)
{
    while (!buffer_reader_try(reader)) {
        if (reader->window_end == reader->intact_end || reader->left >= WINDOW_BYTES) {
            return skip(reader, err);
        }
        if (!move_window(reader, err)) {
            return SOURCE_STEP_FAILED;
        }
    }
    return SOURCE_STEP_EVENT;
}

void buffer_reader_release(struct buffer_reader *reader)
{
    end_buffer(reader);
    reader->next = NULL;
    etl_storage_release(reader->storage, &reader->window);
}
