/* activity.h: counts events over time by provider, in a fixed space however long the trace. */
#ifndef REPORT_ACTIVITY_H
#define REPORT_ACTIVITY_H

#include "base/buffer.h"
#include "schema/catalog.h"

enum { ACTIVITY_SLOTS = 160, ACTIVITY_MAX_PROVIDERS = 256 };

struct activity_row {
    struct guid provider;
    uint64_t counts[ACTIVITY_SLOTS];
};

/* A zeroed one is empty. It is too large for a stack. */
struct activity {
    int64_t first_ns;
    int64_t last_ns;
    uint64_t slot_ns; /* Doubles whenever an event falls beyond the last slot. */
    size_t row_count;
    size_t recent_row;
    struct activity_row rows[ACTIVITY_MAX_PROVIDERS + 1]; /* The last is for all further ones. */
};

void activity_add(struct activity *activity, const struct guid *provider, int64_t time_ns);

void activity_write_json(const struct activity *activity, const struct catalog *catalog,
                         struct buffer *out);

#endif
