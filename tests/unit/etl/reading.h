/* reading.h: writing numbered traces, and reading a source to its end. */
#ifndef UNIT_ETL_READING_H
#define UNIT_ETL_READING_H

#include "etl/etl_source.h"
#include "support/trace_writer.h"

/* A numbered record has a header of 80 bytes and a payload of 8: its number, twice. */
enum { NUMBERED_BYTES = 88, READING_MAX_NUMBERS = 4096 };

extern const struct guid numbered_provider;

void add_numbered(struct trace_writer *writer, uint32_t number, uint16_t cpu, int64_t at_ns);

/* Records 0 to count - 1, a microsecond apart and on each CPU in turn. */
void write_numbered(const char *path, struct trace_options options, uint32_t count, uint16_t cpus);

struct reading {
    bool failed; /* At opening or later. */
    struct error error;
    size_t damage_count;
    struct error first_damage;
    struct session_stats stats; /* Of the first session, without its name. */
    size_t events;
    size_t steps_back; /* In time. */
    size_t peak_bytes;
    size_t count; /* Of numbered records; the first ones are kept. */
    uint32_t numbers[READING_MAX_NUMBERS];
    bool ascending;
};

/* Also checks what holds for any input: the statistics add up, and progress only grows. The result
 * is valid until the next call. */
const struct reading *read_traces(const char *const *paths, size_t count);
const struct reading *read_trace(const char *path);

/* No damage, and the records from `first` on, all and in order. */
void assert_complete(const struct reading *reading, uint32_t first, size_t count);

/* The caller releases the result with buffer_deinit. */
struct buffer load_file(const char *path);
void save_file(const char *path, const void *bytes, size_t count);
void store_u32(void *bytes, uint32_t number);
void patch_file(const char *path, size_t offset, uint32_t number);

#endif
