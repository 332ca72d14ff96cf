/* lookup.h: gets the host's schema for each kind of event once. The reading thread asks and owns
 * the catalog. A thread of its own calls TDH, so a call that hangs holds up nothing for long. */
#ifndef ETW_LOOKUP_H
#define ETW_LOOKUP_H

#include "base/timestamp.h"
#include "base/wakeup.h"
#include "schema/catalog.h"
#include "schema/schema_set.h"

enum { LOOKUP_MAX_KINDS = 16384, LOOKUP_MAX_OPEN = 16, LOOKUP_CACHE_BITS = 9 };

#define LOOKUP_MAX_WAIT_NS (10 * NS_PER_SECOND)

struct lookup {
    struct catalog *catalog;
    struct map kinds; /* struct schema_key -> its open question, or NULL once it is settled */
    struct schema_key settled[1 << LOOKUP_CACHE_BITS];
    struct lookup_desk *desk; /* What the two threads share. */
    uv_thread_t thread;
};

enum lookup_result {
    LOOKUP_SETTLED, /* The catalog has all that the host can tell. */
    LOOKUP_WAITING,
    LOOKUP_MISSED, /* The answer is overdue, or a limit is reached. */
};

/* `lookup` must be zeroed. `reader` is raised for each answer. */
bool lookup_init(struct lookup *lookup, struct catalog *catalog, struct wakeup *reader,
                 struct error *err);

/* Accepts a zeroed one. It waits a second for a call of TDH, and then leaves that to end alone. */
void lookup_deinit(struct lookup *lookup);

/* What the old catalog was told is asked again. */
void lookup_change_catalog(struct lookup *lookup, struct catalog *catalog);

/* It allocates only for a kind of event that is new. */
enum lookup_result lookup_check(struct lookup *lookup, const struct event *event, int64_t now_ns);

#endif
