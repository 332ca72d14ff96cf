/* quantile.h: estimates from a histogram's buckets. */
#ifndef AGGREGATE_QUANTILE_H
#define AGGREGATE_QUANTILE_H

#include "aggregate/snapshot.h"

/* The value below which `share` (0 to 1) of the measurements lie, within its bucket. */
double quantile_estimate(const struct metric_info *info, const struct histogram_point *histogram,
                         double share);

#endif
