#include "aggregate/histogram.h"

#include <math.h>
#include <string.h>

size_t histogram_size(const struct metric_info *info)
{
    size_t count = info->type == METRIC_HISTOGRAM ? info->bound_count + 1 : HISTOGRAM_EXP_BUCKETS;
    return sizeof(struct histogram) + count * sizeof(uint64_t);
}

int32_t histogram_merged_index(int32_t index, int32_t bits)
{
    return index < 0 ? ~(~index >> bits) : index >> bits;
}

int32_t histogram_exp_index(double value, int32_t scale)
{
    int exponent = 0;
    double mantissa = 2 * frexp(value, &exponent);
    int32_t octave = exponent - 1;
    if (scale <= 0) {
        return histogram_merged_index(octave - (mantissa == 1), -scale);
    }
    /* Only the place within the octave needs a logarithm, so powers of two stay exact. */
    int32_t steps = INT32_C(1) << scale;
    return octave * steps + (int32_t)ceil(log2(mantissa) * steps) - 1;
}

/* Moves the counts into a window that also holds `index`, merging neighbours until it fits.
 * Returns `index` at the new scale. */
static int32_t widen(struct histogram *histogram, int32_t index)
{
    int32_t last = histogram->offset + (int32_t)histogram->used - 1;
    int32_t low = histogram->used == 0 || index < histogram->offset ? index : histogram->offset;
    int32_t high = histogram->used == 0 || index > last ? index : last;
    int32_t bits = 0;
    while ((int64_t)histogram_merged_index(high, bits) - histogram_merged_index(low, bits) >=
           HISTOGRAM_EXP_BUCKETS) {
        bits++;
    }
    low = histogram_merged_index(low, bits);
    uint64_t moved[HISTOGRAM_EXP_BUCKETS] = {0};
    for (size_t i = 0; i < histogram->used; i++) {
        moved[histogram_merged_index(histogram->offset + (int32_t)i, bits) - low] +=
            histogram->buckets[i];
    }
    memcpy(histogram->buckets, moved, sizeof moved);
    histogram->coarseness += bits;
    histogram->offset = low;
    histogram->used = (size_t)(histogram_merged_index(high, bits) - low) + 1;
    return histogram_merged_index(index, bits);
}

static size_t exp_bucket(struct histogram *histogram, double value)
{
    int32_t index = histogram_exp_index(value, HISTOGRAM_MAX_SCALE - histogram->coarseness);
    if (index < histogram->offset || index >= histogram->offset + (int32_t)histogram->used) {
        index = widen(histogram, index);
    }
    return (size_t)(index - histogram->offset);
}

size_t histogram_explicit_index(const struct metric_info *info, double value)
{
    size_t low = 0;
    size_t high = info->bound_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (value > info->bounds[middle]) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void histogram_record(struct histogram *histogram, const struct metric_info *info, double value)
{
    histogram->min = histogram->count == 0 || value < histogram->min ? value : histogram->min;
    histogram->max = value > histogram->max ? value : histogram->max;
    histogram->count++;
    if (info->type == METRIC_HISTOGRAM) {
        histogram->buckets[histogram_explicit_index(info, value)]++;
    } else if (value == 0) {
        histogram->zero_count++;
    } else {
        size_t bucket = exp_bucket(histogram, value);
        histogram->buckets[bucket]++;
    }
}

struct histogram_point histogram_view(const struct histogram *histogram,
                                      const struct metric_info *info)
{
    return (struct histogram_point){
        .count = histogram->count,
        .min = histogram->min,
        .max = histogram->max,
        .buckets = histogram->buckets,
        .bucket_count = info->type == METRIC_HISTOGRAM ? info->bound_count + 1 : histogram->used,
        .scale = HISTOGRAM_MAX_SCALE - histogram->coarseness,
        .offset = histogram->offset,
        .zero_count = histogram->zero_count,
    };
}

double histogram_quantile(const struct histogram_point *histogram, double share)
{
    double rank = share * (double)histogram->count - (double)histogram->zero_count;
    for (size_t i = 0; rank > 0 && i < histogram->bucket_count; i++) {
        double count = (double)histogram->buckets[i];
        if (rank <= count) {
            double index = histogram->offset + (double)i + rank / count;
            return fmin(fmax(exp2(ldexp(index, -histogram->scale)), histogram->min),
                        histogram->max);
        }
        rank -= count;
    }
    return rank > 0 ? histogram->max : histogram->min;
}
