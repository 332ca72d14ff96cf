/* tally.h: counts the events of traces by provider and kind. */
#ifndef FEED_TALLY_H
#define FEED_TALLY_H

#include "feed/feed.h"
#include "schema/catalog.h"

enum { TALLY_MAX_ROWS = 65536, TALLY_NO_ID = -1 };

struct tally_sums {
    uint64_t count;
    uint64_t bytes;     /* Of payloads. */
    uint64_t undecoded; /* Events that could not be decoded, */
    uint64_t misfits;   /* and those of them that have a layout but do not fit it. */
};

void tally_sums_add(struct tally_sums *sums, const struct tally_sums *more);

/* TraceLogging events have a row for each name, since their numbers are often all 0. */
struct tally_row {
    struct guid provider;
    int32_t id; /* TALLY_NO_ID for a classic event. */
    uint16_t version;
    uint8_t opcode;
    uint8_t kind;     /* An enum event_kind. */
    const char *name; /* The catalog's, or "". */
    struct tally_sums sums;
};

struct tally {
    struct tally_sums total;
    uint64_t unlisted; /* Records of kinds that found no room in `rows`. */
    uint64_t events_lost;
    uint64_t buffers_lost;
    int64_t first_ns;
    int64_t last_ns;
    struct tally_row *rows; /* Sorted by provider, id, opcode, version and name. */
    size_t row_count;
};

/* Reads the feed to its end, and warns of unlisted records. Call tally_deinit also after a
 * failure. */
bool tally_read(struct tally *tally, struct feed *feed, struct catalog *catalog, struct error *err);
void tally_deinit(struct tally *tally);

#endif
