#include "aggregate/quantile.h"

#include <math.h>

/* The lower edge of a bucket, narrowed to the values that were seen. */
static double edge(const struct metric_info *info, const struct histogram_point *histogram,
                   size_t bucket)
{
    double bound = bucket == 0 ? histogram->min : histogram->max;
    if (info->type == METRIC_EXP_HISTOGRAM) {
        bound = exp2(ldexp(histogram->offset + (double)bucket, -histogram->scale));
    } else if (bucket > 0 && bucket <= info->bound_count) {
        bound = info->bounds[bucket - 1];
    }
    return fmin(fmax(bound, histogram->min), histogram->max);
}

double quantile_estimate(const struct metric_info *info, const struct histogram_point *histogram,
                         double share)
{
    double rank = share * (double)histogram->count - (double)histogram->zero_count;
    if (rank <= 0) {
        return histogram->min;
    }
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        double count = (double)histogram->buckets[i];
        if (rank <= count) {
            double low = edge(info, histogram, i);
            return low + (edge(info, histogram, i + 1) - low) * rank / count;
        }
        rank -= count;
    }
    return histogram->max;
}
