/* router.h: from an event to the rules that want it, each bound to the event's schema. A binding
 * is made when its kind of event is first met; an event that no rule wants costs one lookup. */
#ifndef RULES_ROUTER_H
#define RULES_ROUTER_H

#include "rules/eval.h"
#include "schema/catalog.h"

enum fit { FIT_OK, FIT_NO_SCHEMA, FIT_MISMATCH };

struct bound_rule {
    const struct rule *rule;
    const struct provider *provider;
    bool has_filters; /* The provider has a level, keywords or pids. */
    enum fit fit;
    const struct plan *plan;          /* NULL if the rule reads no field of this schema. */
    uint64_t required;                /* The plan's places that an undamaged payload has. */
    const struct bound_field *fields; /* Beside the rule's. */
};

struct binding {
    const struct schema *schema;
    uint8_t pointer_size;

    /* Events of this provider and id that also agree in these have this schema. */
    uint8_t kind;
    uint16_t version;
    uint16_t session;
    uint64_t generation; /* The catalog's; 0 if it must be asked each time. */

    size_t count;
    struct bound_rule rules[]; /* In the order in which they run. */
};

struct router;

/* Borrows both. Returns NULL when memory runs out. */
struct router *router_create(const struct ruleset *set, struct catalog *catalog);
void router_destroy(struct router *router);

/* NULL if no rule wants the event, or if it could not be bound, which is counted. */
const struct binding *router_find(struct router *router, const struct event *event);

uint64_t router_unbound_count(const struct router *router);

/* Loading cannot check the names of TraceLogging events. This warns of each that its provider has
 * not logged, though it logged others. */
void router_log_unseen_names(const struct router *router);

#endif
