/* catalog_state.h: what the files that implement catalog.h share. */
#ifndef SCHEMA_CATALOG_STATE_H
#define SCHEMA_CATALOG_STATE_H

#include "schema/catalog.h"
#include "schema/learnt.h"

enum { CATALOG_CACHE_BITS = 9, CATALOG_MAX_RIVALS = 6 };

/* The answer for one key. It is stale unless its generation is the current one. */
struct catalog_answer {
    struct schema_key key;
    uint64_t generation;
    uint32_t pid;
    bool for_any_pid;
    uint8_t count;                                   /* Of distinct layouts. */
    const struct schema *rivals[CATALOG_MAX_RIVALS]; /* With none, the first may give a name. */
};

struct catalog {
    struct learnt learnt;
    struct schema_set user;
    struct schema_set builtin;
    const struct schema_host *host;
    struct schema_set installed; /* What the host has told. */
    struct map loaded;           /* The providers of which that is all; struct guid -> bool */
    const struct schema *assumed;
    struct catalog_answer cache[1 << CATALOG_CACHE_BITS];
};

/* Makes a zeroed catalog ready for use, without the built-in schemas. */
void catalog_init_bare(struct catalog *catalog);

/* The first in order of the configured schemas and `embedded`, which may be NULL. */
const struct schema *catalog_choose(const struct catalog *catalog, struct schema_key key,
                                    const struct schema *embedded);

#endif
