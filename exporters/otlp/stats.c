#include "exporters/otlp/stats.h"

uint64_t otlp_stats_lost(const struct otlp_stats *stats)
{
    uint64_t lost = stats->rejected;
    for (int reason = 0; reason < OTLP_DROP_COUNT; reason++) {
        lost += stats->dropped[reason];
    }
    return lost;
}

const char *otlp_signal_name(enum otlp_signal signal)
{
    static const char *const names[OTLP_SIGNAL_COUNT] = {"metrics", "spans", "logs"};
    return names[signal];
}

const char *otlp_drop_name(enum otlp_drop reason)
{
    static const char *const names[OTLP_DROP_COUNT] = {
        [OTLP_DROP_QUEUE_FULL] = "queue_full", [OTLP_DROP_EXPIRED] = "expired",
        [OTLP_DROP_TOO_LARGE] = "too_large",   [OTLP_DROP_NO_MEMORY] = "no_memory",
        [OTLP_DROP_SHUTDOWN] = "shutdown",     [OTLP_DROP_DAMAGED] = "damaged",
    };
    return names[reason];
}
