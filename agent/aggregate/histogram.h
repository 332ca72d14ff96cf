/* histogram.h: the buckets of one series, with explicit bounds or exponential ones. */
#ifndef AGGREGATE_HISTOGRAM_H
#define AGGREGATE_HISTOGRAM_H

#include "aggregate/snapshot.h"

enum { HISTOGRAM_MAX_BOUNDS = 64, HISTOGRAM_EXP_BUCKETS = 160, HISTOGRAM_MAX_SCALE = 20 };

/* Starts as histogram_size() zero bytes. */
struct histogram {
    uint64_t count;
    uint64_t zero_count;
    double min;
    double max;
    int32_t coarseness; /* How far the scale is below HISTOGRAM_MAX_SCALE. */
    int32_t offset;
    size_t used; /* Exponential buckets in use. */
    uint64_t buckets[];
};

size_t histogram_size(const struct metric_info *info);

/* `value` is finite and not negative. */
void histogram_record(struct histogram *histogram, const struct metric_info *info, double value);

/* Borrows the buckets, and leaves the sum to the caller. */
struct histogram_point histogram_view(const struct histogram *histogram,
                                      const struct metric_info *info);

/* For an exponential histogram, the value below which `share` (0 to 1) of the measurements lie. It
 * is in the same bucket as the true one. */
double histogram_quantile(const struct histogram_point *histogram, double share);

/* The exponential bucket of a positive value. */
int32_t histogram_exp_index(double value, int32_t scale);

/* Where an exponential bucket lies once the scale is lower by `bits`, which is below 32. */
int32_t histogram_merged_index(int32_t index, int32_t bits);

size_t histogram_explicit_index(const struct metric_info *info, double value);

#endif
