/* buffer_reader.h: hands out the records of one buffer after another. A compressed buffer is held
 * whole, any other in windows of at most 64 KiB. */
#ifndef ETL_BUFFER_READER_H
#define ETL_BUFFER_READER_H

#include "etl/etl_file.h"
#include "etl/record.h"
#include "etl/storage.h"
#include "event/source.h"

/* The owner zeroes it, and sets `file`, `storage` and what etl_record_parse leaves alone. */
struct buffer_reader {
    struct etl_record record; /* The one last read. */
    const uint8_t *next;      /* In the window. */
    size_t left;

    struct etl_file *file;
    struct etl_storage *storage;
    struct etl_block window;
    struct etl_buffer buffer;
    size_t window_end; /* Like the next, a position in the expanded buffer. */
    size_t intact_end;
    const char *fault; /* What to report of the whole buffer after its last record, or NULL. */
};

bool buffer_reader_start(struct buffer_reader *reader, const struct etl_buffer *buffer,
                         struct error *err);

/* Reads the next record if it is whole and in the window, as nearly all are. */
static inline bool buffer_reader_try(struct buffer_reader *reader)
{
    size_t size = etl_record_parse(&reader->record, reader->next, reader->left);
    if (size == 0) {
        return false;
    }
    size_t step = etl_record_padded(size);
    if (step > reader->left) {
        step = reader->left;
    }
    reader->next += step;
    reader->left -= step;
    return true;
}

static inline void buffer_reader_skim(struct buffer_reader *reader, const struct sieve *sieve,
                                      uint64_t *count)
{
    size_t step = etl_record_skim(sieve, reader->next, reader->left, count);
    reader->next += step;
    reader->left -= step;
}

/* SOURCE_STEP_END is the end of the buffer, and is also the answer before the first one. */
enum source_step buffer_reader_next(struct buffer_reader *reader, struct error *err);

/* Gives back the window. The reader can be started again. */
void buffer_reader_release(struct buffer_reader *reader);

#endif
