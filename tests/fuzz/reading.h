/* reading.h: what the targets that read trace files share. */
#ifndef FUZZ_READING_H
#define FUZZ_READING_H

#include "etl/etl_source.h"
#include "schema/catalog.h"

struct reading {
    uint64_t events; /* With those that a sieve stopped. */
    uint64_t damaged_parts;
    bool has_failed;
};

/* Writes the input to a file, and opens that. NULL if it is refused. */
struct source *reading_open(const uint8_t *data, size_t size);

/* Reads to the end. With a catalog, which may be NULL, it decodes the first events. */
struct reading reading_drain(struct source *source, struct catalog *catalog, bool is_sifted);

#endif
