/* demand.h: what the rules of one pack need of one of its providers. */
#ifndef RULES_DEMAND_H
#define RULES_DEMAND_H

#include "rules/program.h"
#include "schema/catalog.h"

struct demand {
    bool is_used;
    struct id_set ids;
    bool wants_tracelogging;
    unsigned extended;
    const struct selector *unknown; /* The first whose events have no known schema. */

    /* From the schemas of the selected events. For a kernel class, `any` is its EnableFlags. */
    uint8_t level;
    uint64_t any;
    bool defines_keywords; /* Any of the provider's events does. */
};

/* `paused` is NULL, or says by index which rules to leave out. False when memory runs out. */
bool demand_derive(struct demand *demand, const struct ruleset *set,
                   const struct provider *provider, const struct catalog *catalog,
                   const bool *paused);

#endif
