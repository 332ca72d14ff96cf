/* logfile_header.h: the first record of a trace file, which describes its session. */
#ifndef ETL_LOGFILE_HEADER_H
#define ETL_LOGFILE_HEADER_H

#include "base/error.h"
#include "event/event.h"

enum {
    ETL_BUFFER_HEADER_BYTES = 72,
    ETL_MAX_BUFFER_BYTES = 16 * 1024 * 1024, /* The largest that Windows allows. */
    ETL_MAX_CPUS = 2048,
    /* Enough for the first buffer's header and the largest first record. */
    ETL_FILE_START_BYTES = ETL_BUFFER_HEADER_BYTES + UINT16_MAX,
};

struct logfile_header {
    struct event_clock clock;
    int64_t stamp; /* Of this record. */
    uint64_t boot_filetime;
    uint64_t circular_bytes; /* The size at which a circular file wraps; 0 for other files. */
    uint32_t clock_type;
    uint32_t buffer_size; /* Uncompressed, and not validated. */
    uint32_t start_buffers;
    uint32_t buffers_written;
    uint32_t buffers_lost;
    uint32_t events_lost;
    uint8_t pointer_size;
    bool closed;
    bool compressed;
};

/* `bytes` is the start of a file. If that is no trace, `err` says what it is instead. */
bool logfile_header_parse(struct logfile_header *header, const uint8_t *bytes, size_t length,
                          struct error *err);

/* Whether the raw stamps of two files come from the same run of the same clock. */
bool logfile_header_shares_clock(const struct logfile_header *a, const struct logfile_header *b);

#endif
