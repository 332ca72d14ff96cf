/* quota.h: the room for one kind of schema that events bring. A provider may take half of it, so
 * that one which sends ever new schemas does not shut out the others. */
#ifndef SCHEMA_QUOTA_H
#define SCHEMA_QUOTA_H

#include "base/guid.h"
#include "base/map.h"

struct quota_use {
    size_t count;
    size_t bytes;
};

struct quota {
    struct quota_use limit; /* Its bytes shrink with the memory limit, as mem_scale says. */
    struct quota_use total;
    struct map providers; /* struct guid -> struct quota_use */
};

void quota_init(struct quota *quota, size_t max_count, size_t max_bytes);
void quota_deinit(struct quota *quota);

/* The provider's account, or NULL if it may add nothing more or memory ran out. */
struct quota_use *quota_admit(struct quota *quota, const struct guid *provider);

/* Counts one more schema. Its size is known only after parsing, so the last may overstep. */
void quota_charge(struct quota *quota, struct quota_use *account, size_t bytes);

#endif
