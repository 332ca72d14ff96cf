/* record.h: one record of a trace buffer, of any header kind, as an event. */
#ifndef ETL_RECORD_H
#define ETL_RECORD_H

#include "event/event.h"
#include "event/sieve.h"

/* A record's size is a u16, and the next one starts on a multiple of 8. */
enum { ETL_RECORD_MAX_PADDED_BYTES = 65536 };

static inline size_t etl_record_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

struct etl_record {
    struct event event;
    struct guid made_up_provider; /* For a record that names no GUID, nor a known kernel group. */
    uint8_t file_pointer_size;    /* Set by the owner, for a record that does not tell its own. */
};

/* Returns the size of the record that starts `bytes`, or 0 if there is no whole and valid one.
 * The event borrows `bytes`. Its clock, session and cpu are left alone, as is its stamp if the
 * record has none. */
size_t etl_record_parse(struct etl_record *record, const uint8_t *bytes, size_t length);

/* Returns the length of the run of valid records at `bytes` that the sieve stops, and adds their
 * number to `count`. The run never includes a record with extended data, nor the last record. */
size_t etl_record_skim(const struct sieve *sieve, const uint8_t *bytes, size_t length,
                       uint64_t *count);

/* Says why etl_record_parse refused these bytes. `*size` is the size of the bad record if what
 * follows it can be found, and otherwise 0. */
const char *etl_record_explain(const uint8_t *bytes, size_t length, size_t *size);

/* Whether a record's fourth byte may have this value. */
bool etl_record_is_marker(uint8_t byte);

#endif
