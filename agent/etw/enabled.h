/* enabled.h: which providers each running session has enabled, as far as Windows tells. */
#ifndef ETW_ENABLED_H
#define ETW_ENABLED_H

#include "base/buffer.h"
#include "etw/api.h"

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
uint32_t enabled_list(struct buffer *list);

#endif
