/* backoff.h: when to try again. A zeroed one is due at once. */
#ifndef ETW_BACKOFF_H
#define ETW_BACKOFF_H

#include "base/timestamp.h"

#define BACKOFF_FIRST_NS (2 * NS_PER_SECOND)
#define BACKOFF_LONGEST_NS (32 * NS_PER_SECOND)

struct backoff {
    int64_t due_ns;
    int64_t delay_ns; /* 0 until the first failure. */
};

static inline bool backoff_is_due(const struct backoff *backoff, int64_t now_ns)
{
    return backoff->delay_ns == 0 || now_ns >= backoff->due_ns;
}

static inline void backoff_fail(struct backoff *backoff, int64_t now_ns)
{
    if (backoff->delay_ns < BACKOFF_LONGEST_NS) {
        backoff->delay_ns = backoff->delay_ns == 0 ? BACKOFF_FIRST_NS : 2 * backoff->delay_ns;
    }
    backoff->due_ns = now_ns + backoff->delay_ns;
}

#endif
