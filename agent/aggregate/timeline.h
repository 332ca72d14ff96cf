/* timeline.h: how event times become the times that are exported. */
#ifndef AGGREGATE_TIMELINE_H
#define AGGREGATE_TIMELINE_H

#include "base/timestamp.h"

/* A zeroed timeline changes nothing. */
struct timeline {
    int64_t event_origin_ns;
    int64_t export_origin_ns;
    double speed; /* Seconds of event time per exported second; 0 only shifts. */
};

static inline int64_t timeline_export(const struct timeline *timeline, int64_t event_ns)
{
    if (timeline->speed == 0) {
        return timestamp_add(event_ns, timeline->export_origin_ns - timeline->event_origin_ns);
    }
    double elapsed =
        (double)timestamp_subtract(event_ns, timeline->event_origin_ns) / timeline->speed;
    elapsed = elapsed > 0x1p62 ? 0x1p62 : elapsed;
    return timestamp_add(timeline->export_origin_ns, elapsed > 0 ? (int64_t)elapsed : 0);
}

#endif
