/* ranges.h: what occupied an address, or had an id, at a time. Ranges are added in time order, and
 * those of different spaces have nothing to do with each other. One thread. */
#ifndef STACKS_RANGES_H
#define STACKS_RANGES_H

#include "base/map.h"

struct range_place {
    uint64_t space;
    uint64_t base;
};

struct range {
    struct range *earlier; /* The one before it in the same place. */
    uint64_t base;
    uint64_t size; /* 0 for an id. */
    int64_t from_ns;
    int64_t until_ns; /* INT64_MAX until the owner ends it. */
    uint32_t value;
    char name[];
};

struct ranges {
    size_t bytes;
    size_t max_bytes;
    uint64_t refused; /* Ranges that found no room. */

    struct map places;  /* A struct range_place -> its latest range */
    struct map indexes; /* A space -> its places that hold addresses */
};

void ranges_init(struct ranges *ranges, size_t max_bytes);
void ranges_deinit(struct ranges *ranges);

/* The new range becomes the latest of its place. NULL if it is refused. */
struct range *ranges_add(struct ranges *ranges, struct range_place place, uint64_t size,
                         const char *name, int64_t from_ns);

/* The last range to begin in a place by that time, even if it has ended. */
struct range *ranges_find_id(const struct ranges *ranges, struct range_place place, int64_t at_ns);

/* The range that holds an address at that time. Of several, it is the last to begin. */
const struct range *ranges_find_address(struct ranges *ranges, uint64_t space, uint64_t address,
                                        int64_t at_ns);

/* Ends the space's ranges of addresses. */
void ranges_end_space(struct ranges *ranges, uint64_t space, int64_t at_ns);

/* Releases the ranges that ended before a time. */
void ranges_forget(struct ranges *ranges, int64_t before_ns);

#endif
