/* metric.h: the series of one metric. Every measurement that it accepts lands in exactly one
 * series, so totals hold under top-K and under the series limits. */
#ifndef AGGREGATE_METRIC_H
#define AGGREGATE_METRIC_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "aggregate/timeline.h"
#include "aggregate/tuple.h"

enum { METRIC_MAX_LABELS = TUPLE_MAX_VALUES };

#define METRIC_OVERFLOW_LABEL "otel.metric.overflow"

struct metric_label {
    const char *key;
    /* BOOL and INT labels keep their type, and others become text. With one type per label, no
     * two series can look alike on a Prometheus page. */
    enum value_type type;
    size_t top; /* Places for values of their own; the rest count as "other". 0 is no limit. */
};

/* Shared by all metrics. */
struct series_budget {
    size_t limit; /* Counted as Prometheus does, with each bucket a series. */
    size_t used;
    /* A page repeats a series' labels on each of its lines, and can be far larger than the series.
     * These bound the page, and likewise a snapshot, so that all that is kept can be exported. */
    size_t export_limit_bytes;
    size_t export_bytes;
    /* A reader of deltas raises this at its start and after each reading. A series that has grown
     * since then does not expire, as that growth would never be read. */
    uint64_t interval;
    uint64_t last_serial;
    /* Unless 0, no series starts before this, when one of the same name may have been exported. */
    int64_t reloaded_unix_ns;
};

struct metric_options {
    struct metric_info info;
    const struct metric_label *labels;
    size_t label_count;
    size_t max_series;
    bool is_integral;     /* Exported as an integer. */
    bool is_level;        /* Summed anew for each snapshot; see metric_reset_levels. */
    bool keeps_exemplars; /* Only a histogram can. */
};

struct metric_stats {
    uint64_t overflowed;    /* Measurements that went to the overflow series. */
    uint64_t expired;       /* Series. */
    double weight;          /* Of all measurements, as top-K weighs them, */
    double weight_of_other; /* and of those that found no place. */
    size_t series;          /* Now, against `max_series`. */
};

struct metric;

/* Borrows what `options` points to, `budget` and `timeline`. Returns NULL when memory runs out. */
struct metric *metric_create(const struct metric_options *options, struct series_budget *budget,
                             const struct timeline *timeline);
void metric_destroy(struct metric *metric);

/* Moves the series of `old`, with their cost, to a metric that has none. The options of the two may
 * differ only in the help and in max_series. */
void metric_inherit(struct metric *metric, struct metric *old);

/* Takes an INT, FLOAT or DUR, and label_count labels. Returns false for any
 * other amount, for NaN and infinity, and for a negative one in a counter or histogram. `span` is
 * the exported span that is measured, and may become an exemplar, or NULL. */
bool metric_record(struct metric *metric, const struct value *labels, struct value amount,
                   int64_t now_ns, const struct span_record *span);

/* A level is measured in two rounds over the same items: after reset, each is weighed for top-K;
 * after rank, each is recorded. Series that get nothing stand at zero. */
void metric_reset_levels(struct metric *metric);
void metric_weigh_level(struct metric *metric, const struct value *labels, struct value amount);

/* Gives the top-K places to the heaviest values. Call it each minute, except for a level. */
void metric_rank(struct metric *metric);

/* Ends series that have been idle for an hour, or for 5 minutes after losing their place. */
void metric_expire(struct metric *metric, int64_t now_ns);

void metric_collect(const struct metric *metric, struct snapshot *snapshot);

struct metric_stats metric_read_stats(const struct metric *metric);

#endif
