/* provider.h: one provider in a session of ours. ETW is given as much of the subscription as its
 * limits allow; the inbox filters the rest. For the control thread. */
#ifndef ETW_PROVIDER_H
#define ETW_PROVIDER_H

#include <stdatomic.h>

#include "etw/api.h"
#include "etw/backoff.h"

struct provider_state {
    const struct provider_subscription *wanted;
    bool needs_manifest; /* Only its own events can describe it, as with an EventSource. */
    bool lacks_rundown;  /* A reload has emptied a table that it fills. */
    atomic_bool works;   /* Any thread may read it. */

    bool is_enabled;
    bool is_outdated; /* It is enabled, but with the settings from before a reload. */
    bool has_warned;  /* That nobody has registered it. */
    struct etw_enable settings;
    uint32_t failure; /* The last one that was logged. */
    struct backoff retry;
};

/* The ETW_PROPERTY bits that give its events their stacks and extended data. */
uint32_t provider_properties(const struct provider_subscription *wanted);

/* Whether two subscriptions to one provider ask ETW for the same. */
bool provider_asks_the_same(const struct provider_subscription *a,
                            const struct provider_subscription *b);

/* Forgets what was done in an earlier run of the session. */
void provider_reset(struct provider_state *provider);

/* Continues from the same provider's state under the subscription before. If ETW must be told of a
 * difference, provider_maintain does that; if `old` stays enabled, it is no longer wanted. */
void provider_inherit(struct provider_state *provider, struct provider_state *old);

/* Enables it, unless that is done or it is too early to try again. */
void provider_maintain(struct provider_state *provider, uint64_t session, int64_t now_ns);

/* Asks it to log its state again, if the subscription wants that. */
void provider_capture_state(const struct provider_state *provider, uint64_t session);

void provider_disable(struct provider_state *provider, uint64_t session);

#endif
