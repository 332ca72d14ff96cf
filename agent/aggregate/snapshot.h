/* snapshot.h: every metric at one moment, cumulative since each series began unless delta.h made
 * it. A finished snapshot never changes, so any thread that holds a reference may read it. */
#ifndef AGGREGATE_SNAPSHOT_H
#define AGGREGATE_SNAPSHOT_H

#include <stdatomic.h>

#include "aggregate/attribute.h"

enum metric_type {
    METRIC_COUNTER,
    METRIC_UPDOWN,
    METRIC_GAUGE,
    METRIC_HISTOGRAM,
    METRIC_EXP_HISTOGRAM,
};

/* Whether a series only ever grows. */
static inline bool metric_type_accumulates(enum metric_type type)
{
    return type != METRIC_UPDOWN && type != METRIC_GAUGE;
}

/* What a metric is. Names follow OpenTelemetry; see prometheus_name.h for the other form. */
struct metric_info {
    const char *name;
    const char *unit; /* UCUM, or "". */
    const char *help; /* May be "". */
    enum metric_type type;
    const double *bounds; /* METRIC_HISTOGRAM: finite and ascending. */
    size_t bound_count;
};

struct histogram_point {
    uint64_t count;
    double sum;
    /* Only if count > 0. No value is ever negative. In a delta, either is NaN if unknown. */
    double min;
    double max;
    /* Counts per bucket, not cumulative. METRIC_HISTOGRAM has bound_count + 1 of them. In
     * METRIC_EXP_HISTOGRAM, bucket k covers (base^(offset+k), base^(offset+k+1)] with
     * base = 2^(2^-scale), and zeros are counted apart. */
    const uint64_t *buckets;
    size_t bucket_count;
    int32_t scale;
    int32_t offset;
    uint64_t zero_count;
};

/* A measurement that was made on an exported span. */
struct exemplar {
    double value;
    int64_t time_unix_ns;
    uint8_t trace_id[16];
    uint8_t span_id[8];
};

struct snapshot_point {
    const struct attribute *attributes; /* Keys are unique, also in their Prometheus form. */
    size_t attribute_count;
    int64_t start_unix_ns;
    uint64_t serial;     /* Tells a series from an earlier one that had the same attributes. */
    struct value number; /* An INT within the signed range, or a FLOAT. */
    const struct histogram_point *histogram; /* In its place for the two histogram types. */
    const struct exemplar *exemplars;        /* Ascending by value; see exemplars.h. */
    size_t exemplar_count;
};

struct snapshot_metric {
    struct metric_info info;
    struct snapshot_point *points; /* At least one, sorted by attributes. */
    size_t point_count;
    size_t point_capacity;
    struct snapshot_metric *next;
};

struct self_metric;
struct slow_spans;

struct snapshot {
    int64_t time_unix_ns;
    struct snapshot_metric *metrics; /* A list, in the order they were added. */
    bool is_delta;                   /* Counters and histograms hold only what is new. */
    int64_t exemplars_after_unix_ns; /* Older ones are left out as points are added. */
    /* If set, it learns of each self-metric that is begun, also of one that gets no points. */
    void (*note_self_metric)(void *context, const struct self_metric *metric, size_t max_points);
    void *note_context;
    const struct slow_spans *slow_spans; /* For the pages; may be NULL. */

    struct snapshot_metric *last;
    bool failed;
    struct arena arena;
    atomic_uint references;
};

/* Building copies everything that it is given. Failure sticks until snapshot_finish, and the
 * calls in between accept a NULL snapshot. */
struct snapshot *snapshot_create(int64_t time_unix_ns);

/* Starts a metric with room for `max_points`. One that gets no points is left out. */
void snapshot_add_metric(struct snapshot *snapshot, const struct metric_info *info,
                         size_t max_points);

/* Adds to the metric that was started last. */
void snapshot_add_point(struct snapshot *snapshot, const struct snapshot_point *point);

/* Returns the snapshot with one reference, or releases it and returns NULL if memory ran out. */
struct snapshot *snapshot_finish(struct snapshot *snapshot);

/* The order of a metric's points, by their attributes: negative, zero or positive. */
int snapshot_compare_points(const struct snapshot_point *a, const struct snapshot_point *b);

/* Both accept NULL. */
struct snapshot *snapshot_retain(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

#endif
