/* lookup.h: gets the host's schema for each kind of event once. The reading thread asks and owns
 * the catalog; the control thread, which may block, calls TDH. */
#ifndef ETW_LOOKUP_H
#define ETW_LOOKUP_H

#include "base/timestamp.h"
#include "etw/answer.h"
#include "etw/wakeup.h"
#include "schema/catalog.h"
#include "schema/schema_set.h"

enum { LOOKUP_MAX_KINDS = 16384, LOOKUP_MAX_OPEN = 16, LOOKUP_CACHE_BITS = 9 };

#define LOOKUP_MAX_WAIT_NS (10 * NS_PER_SECOND)

enum lookup_stage { LOOKUP_FREE, LOOKUP_ASKED, LOOKUP_ANSWERED };

/* It belongs to the control thread while it is LOOKUP_ASKED. */
struct lookup_question {
    _Atomic enum lookup_stage stage;
    int64_t asked_ns;
    struct schema_key key;
    struct etw_record record;
    void *payload;
    uint32_t code;
    struct answer answer;
};

struct lookup {
    struct catalog *catalog;
    struct wakeup *controller;
    struct map kinds; /* struct schema_key -> its open question, or NULL once it is settled */
    struct schema_key settled[1 << LOOKUP_CACHE_BITS];
    struct lookup_question questions[LOOKUP_MAX_OPEN];
};

enum lookup_result {
    LOOKUP_SETTLED, /* The catalog has all that the host can tell. */
    LOOKUP_WAITING,
    LOOKUP_MISSED, /* The answer is overdue, or a limit is reached. */
};

/* `lookup` must be zeroed. */
void lookup_init(struct lookup *lookup, struct catalog *catalog, struct wakeup *controller);

/* Accepts a zeroed one. */
void lookup_deinit(struct lookup *lookup);

/* For the reading thread. What the old catalog was told is asked again. */
void lookup_change_catalog(struct lookup *lookup, struct catalog *catalog);

/* For the reading thread. It allocates only for a kind of event that is new. */
enum lookup_result lookup_check(struct lookup *lookup, const struct event *event, int64_t now_ns);

/* For the control thread. Returns whether it answered anything. */
bool lookup_serve(struct lookup *lookup);

#endif
