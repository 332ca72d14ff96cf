/* selection.h: from the values of --provider, --kernel and --stacks to what ETW is asked for. */
#ifndef RECORD_SELECTION_H
#define RECORD_SELECTION_H

#include "base/arena.h"
#include "event/subscription.h"
#include "schema/catalog.h"

enum { SELECTION_MAX_PROVIDERS = 256 };

struct selection_request {
    const char *const *providers; /* Each is NAME|GUID[:KEYWORDS[:LEVEL]]. */
    size_t provider_count;
    const char *const *kernel; /* Each is GROUP[,GROUP]. */
    size_t kernel_count;
    bool has_stacks;
};

struct selection {
    struct arena arena;
    struct session_subscription user;   /* It may have no providers, */
    struct session_subscription kernel; /* and this one no flags. */
};

/* Lets the catalog ask the host. Call selection_deinit also after a failure. */
bool selection_init(struct selection *selection, const struct selection_request *request,
                    struct catalog *catalog, struct error *err);

/* Reads one NAME|GUID[:KEYWORDS[:LEVEL]]. The name is kept in `arena`. */
bool selection_read_provider(struct arena *arena, const char *value, bool has_stacks,
                             struct catalog *catalog, struct provider_subscription *provider,
                             struct error *err);

/* Accepts a zeroed one. */
void selection_deinit(struct selection *selection);

#endif
