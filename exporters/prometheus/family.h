/* family.h: what the formats share in showing a metric, so that they cannot disagree. */
#ifndef EXPORTERS_PROMETHEUS_FAMILY_H
#define EXPORTERS_PROMETHEUS_FAMILY_H

#include "aggregate/histogram.h"
#include "aggregate/prometheus_name.h"

enum { PROMETHEUS_MAX_BUCKETS = HISTOGRAM_MAX_BOUNDS + 1 };

struct prometheus_family {
    const struct metric_info *info;
    char name[PROMETHEUS_NAME_SIZE]; /* Of its samples, so a counter's has "_total". */
    char unit[PROMETHEUS_NAME_SIZE];
    const char *help; /* Never empty. */
    /* The classic buckets, the last up to +Inf; none unless it is a histogram. Those of an
     * exponential one depend on its unit alone, so they add up across hosts and over time. */
    double bounds[PROMETHEUS_MAX_BUCKETS];
    size_t bucket_count;
};

struct prometheus_bucket {
    uint64_t count;                  /* Cumulative. */
    const struct exemplar *exemplar; /* The newest in it, or NULL. */
};

/* Most points have the keys of the one before, so a key's name is kept. Zeroed at first. */
struct prometheus_label {
    const char *key; /* Borrowed. */
    char name[PROMETHEUS_NAME_SIZE];
};

struct prometheus_ids {
    char trace[33];
    char span[17];
};

void prometheus_family_init(struct prometheus_family *family, const struct metric_info *info);

void prometheus_family_buckets(const struct prometheus_family *family,
                               const struct snapshot_point *point,
                               struct prometheus_bucket buckets[PROMETHEUS_MAX_BUCKETS]);

/* The newest exemplar of a counter, or NULL. */
const struct exemplar *prometheus_family_exemplar(const struct prometheus_family *family,
                                                  const struct snapshot_point *point);

const char *prometheus_label_name(struct prometheus_label *label, const char *key);

/* An exemplar's ids in hex. */
struct prometheus_ids prometheus_ids_of(const struct exemplar *exemplar);

#endif
