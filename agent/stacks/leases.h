/* leases.h: what occupied an address, or had an id, at a time. Leases are added in time order, and
 * those of different spaces have nothing to do with each other. One thread. */
#ifndef STACKS_LEASES_H
#define STACKS_LEASES_H

#include "base/map.h"

struct lease_place {
    uint64_t space;
    uint64_t base;
};

struct lease {
    struct lease *earlier; /* The one before it in the same place. */
    uint64_t base;
    uint64_t size; /* 0 for an id. */
    int64_t from_ns;
    int64_t until_ns; /* INT64_MAX until the owner ends it. */
    uint32_t value;
    char name[];
};

struct leases {
    size_t bytes;
    size_t max_bytes;
    uint64_t refused; /* Leases that found no room. */

    struct map places;  /* A struct lease_place -> its latest lease */
    struct map indexes; /* A space -> its places that hold addresses */
};

void leases_init(struct leases *leases, size_t max_bytes);
void leases_deinit(struct leases *leases);

/* The new lease becomes the latest of its place. NULL if it is refused. */
struct lease *leases_add(struct leases *leases, struct lease_place place, uint64_t size,
                         const char *name, int64_t from_ns);

/* The last lease to begin in a place by that time, even if it has ended. */
struct lease *leases_find_id(const struct leases *leases, struct lease_place place, int64_t at_ns);

/* The lease that holds an address at that time. Of several, it is the last to begin. */
const struct lease *leases_find_address(struct leases *leases, uint64_t space, uint64_t address,
                                        int64_t at_ns);

/* Ends the space's leases of addresses. */
void leases_end_space(struct leases *leases, uint64_t space, int64_t at_ns);

/* Releases the leases that ended before a time. */
void leases_forget(struct leases *leases, int64_t before_ns);

#endif
