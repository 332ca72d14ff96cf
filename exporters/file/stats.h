/* stats.h: what became of the log records that a file exporter was given. */
#ifndef EXPORTERS_FILE_STATS_H
#define EXPORTERS_FILE_STATS_H

#include <stdint.h>

enum file_drop {
    FILE_DROP_QUEUE_FULL,
    FILE_DROP_TOO_LARGE, /* Even for an empty file. */
    FILE_DROP_NO_MEMORY,
    FILE_DROP_WRITE_FAILED,
    FILE_DROP_SHUTDOWN,
    FILE_DROP_COUNT,
};

/* Always, accepted = delivered + dropped + queued. */
struct file_stats {
    uint64_t accepted;
    uint64_t delivered;
    uint64_t dropped[FILE_DROP_COUNT];
    uint64_t queued; /* Those being written too. */
};

#endif
