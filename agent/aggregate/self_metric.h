/* self_metric.h: a short way to add the agent's own figures to a snapshot. */
#ifndef AGGREGATE_SELF_METRIC_H
#define AGGREGATE_SELF_METRIC_H

#include "aggregate/snapshot.h"

/* All their names start so, and no pack's does. */
#define SELF_METRIC_PREFIX "etwmeter."

enum { SELF_METRIC_MAX_LABELS = 3 };

struct self_metric {
    struct metric_info info;
    const char *keys[SELF_METRIC_MAX_LABELS];
};

#define SELF_METRIC(kind, metric_name, metric_unit, metric_help, ...)              \
    {                                                                              \
        {SELF_METRIC_PREFIX metric_name, metric_unit, metric_help, kind, NULL, 0}, \
        {                                                                          \
            __VA_ARGS__                                                            \
        }                                                                          \
    }

struct self_report {
    struct snapshot *snapshot;
    int64_t start_unix_ns;
    const struct self_metric *metric; /* The one begun last. */
};

void self_report_begin(struct self_report *report, const struct self_metric *metric,
                       size_t max_points);

/* `labels` has a text for each of the metric's keys. */
void self_report_add(struct self_report *report, const char *const *labels, struct value number);
void self_report_count(struct self_report *report, const char *const *labels, uint64_t count);

/* A whole metric that has no labels. */
void self_report_single(struct self_report *report, const struct self_metric *metric,
                        uint64_t count);

#endif
