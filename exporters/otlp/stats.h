/* stats.h: what became of the data points, spans and log records that an OTLP exporter was
 * given. */
#ifndef EXPORTERS_OTLP_STATS_H
#define EXPORTERS_OTLP_STATS_H

#include <stdbool.h>
#include <stdint.h>

enum otlp_signal { OTLP_SIGNAL_METRICS, OTLP_SIGNAL_SPANS, OTLP_SIGNAL_LOGS, OTLP_SIGNAL_COUNT };

enum otlp_drop {
    OTLP_DROP_QUEUE_FULL,
    OTLP_DROP_EXPIRED,   /* The receiver kept failing for `retry_for_ns`. */
    OTLP_DROP_TOO_LARGE, /* Even alone in a request. */
    OTLP_DROP_NO_MEMORY,
    OTLP_DROP_SHUTDOWN,
    OTLP_DROP_DAMAGED, /* Their file in `queue_dir` was lost or changed. */
    OTLP_DROP_COUNT,
};

/* Always, accepted = delivered + rejected + dropped + superseded + queued. */
struct otlp_stats {
    uint64_t accepted; /* Those found in `queue_dir` at the start too. */
    uint64_t delivered;
    uint64_t rejected; /* The receiver answered, and refused them for good. */
    uint64_t dropped[OTLP_DROP_COUNT];
    uint64_t superseded;   /* A newer snapshot took their place, so they are no loss. */
    uint64_t queued;       /* Those being sent too. After closing, those kept in `queue_dir`. */
    uint64_t queued_bytes; /* Of the batches that are in memory only. */
    uint64_t disk_bytes;
    uint64_t disk_errors; /* Files that could not be written, read or removed. */
    uint64_t retries;     /* In requests. */
    bool is_overdue;      /* What is queued stays on disk, and is no longer worth waiting for. */
    bool is_crowded;      /* A source that can wait should, until the queue has shrunk. */
};

/* Rejected, or dropped for any reason. */
uint64_t otlp_stats_lost(const struct otlp_stats *stats);

/* Label values, such as "spans" and "queue_full". */
const char *otlp_signal_name(enum otlp_signal signal);
const char *otlp_drop_name(enum otlp_drop reason);

#endif
