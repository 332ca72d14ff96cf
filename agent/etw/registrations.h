/* registrations.h: who has registered a provider, and which sessions have enabled it, as far as
 * Windows tells. Any thread. */
#ifndef ETW_REGISTRATIONS_H
#define ETW_REGISTRATIONS_H

#include "base/buffer.h"
#include "etw/api.h"

struct registrations {
    bool is_known; /* Windows answered. */
    bool in_user_mode;
    bool in_kernel_mode;
    bool is_classic; /* MOF or WPP. */
    bool is_taken;   /* Classic, and enabled by a session: it can serve only one. */
};

struct registrations registrations_find(const struct guid *guid);

struct enabled_provider {
    struct guid guid;
    uint16_t logger_id; /* The low bits of the session's handle. */
    uint8_t level;
    uint32_t properties;
    uint64_t any;
    uint64_t all;
};

/* Appends a struct enabled_provider for each pair of provider and session. After a failure the
 * list may lack some. */
uint32_t registrations_list_enabled(struct buffer *list);

#endif
