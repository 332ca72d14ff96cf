/* prometheus_name.h: what a metric becomes on a Prometheus page. It lives here, not with the
 * exporter, because clashing names are refused when rules load, and series are budgeted. */
#ifndef AGGREGATE_PROMETHEUS_NAME_H
#define AGGREGATE_PROMETHEUS_NAME_H

#include "aggregate/snapshot.h"

enum {
    METRIC_MAX_NAME_BYTES = 255, /* Label keys too. */
    METRIC_MAX_UNIT_BYTES = 63,
    PROMETHEUS_NAME_SIZE = 384,
};

/* The family's name, with its unit and, for a counter, "_total". Returns `out`. */
char *prometheus_name_of_metric(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE]);

/* The same without "_total", which is how OpenMetrics names a family. */
char *prometheus_name_of_family(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE]);

/* The words that end the family's name, or "". */
char *prometheus_name_of_unit(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE]);

char *prometheus_name_of_label(const char *key, char out[PROMETHEUS_NAME_SIZE]);

/* Whether two metrics would claim one name, for a family or a sample, in any format. */
bool prometheus_names_clash(const struct metric_info *a, const struct metric_info *b);

/* Whether a metric would claim a name of the agent's own. */
bool prometheus_name_is_reserved(const struct metric_info *info);

/* The bounds 2^first, 2^(first + step), ... that stand in for exponential buckets. */
struct prometheus_ladder {
    int first;
    int step;
    size_t count;
};

const struct prometheus_ladder *prometheus_ladder_for(const struct metric_info *info);

/* How many Prometheus series one point of the metric becomes. */
size_t prometheus_series_count(const struct metric_info *info);

#endif
