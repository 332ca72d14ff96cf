#include "aggregate/self_metric.h"

#include <string.h>

void self_report_begin(struct self_report *report, const struct self_metric *metric,
                       size_t max_points)
{
    report->metric = metric;
    if (report->snapshot != NULL && report->snapshot->note_self_metric != NULL) {
        report->snapshot->note_self_metric(report->snapshot->note_context, metric, max_points);
    }
    snapshot_add_metric(report->snapshot, &metric->info, max_points);
}

void self_report_add(struct self_report *report, const char *const *labels, struct value number)
{
    const char *const *keys = report->metric->keys;
    struct attribute attributes[SELF_METRIC_MAX_LABELS];
    size_t count = 0;
    for (; labels != NULL && count < SELF_METRIC_MAX_LABELS && keys[count] != NULL; count++) {
        attributes[count] =
            (struct attribute){keys[count], value_str(labels[count], strlen(labels[count]))};
    }
    struct snapshot_point point = {.attributes = attributes,
                                   .attribute_count = count,
                                   .start_unix_ns = report->start_unix_ns,
                                   .number = number};
    snapshot_add_point(report->snapshot, &point);
}

void self_report_count(struct self_report *report, const char *const *labels, uint64_t count)
{
    self_report_add(report, labels, value_uint(count < INT64_MAX ? count : INT64_MAX));
}

void self_report_single(struct self_report *report, const struct self_metric *metric,
                        uint64_t count)
{
    self_report_begin(report, metric, 1);
    self_report_count(report, NULL, count);
}
