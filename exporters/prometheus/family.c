#include "exporters/prometheus/family.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static int ladder_exponent(const struct prometheus_ladder *ladder, size_t rung)
{
    return ladder->first + ladder->step * (int)rung;
}

void prometheus_family_init(struct prometheus_family *family, const struct metric_info *info)
{
    const char *help = info->help + strspn(info->help, " \t\n");
    *family = (struct prometheus_family){.info = info, .help = *help != '\0' ? help : info->name};
    prometheus_name_of_metric(info, family->name);
    prometheus_name_of_unit(info, family->unit);
    if (info->type != METRIC_HISTOGRAM && info->type != METRIC_EXP_HISTOGRAM) {
        return;
    }
    const struct prometheus_ladder *ladder =
        info->type == METRIC_EXP_HISTOGRAM ? prometheus_ladder_for(info) : NULL;
    size_t count = ladder != NULL ? ladder->count : info->bound_count;
    assert(count < PROMETHEUS_MAX_BUCKETS);
    for (size_t i = 0; i < count; i++) {
        family->bounds[i] = ladder != NULL ? ldexp(1, ladder_exponent(ladder, i)) : info->bounds[i];
    }
    family->bounds[count] = INFINITY;
    family->bucket_count = count + 1;
}

/* From scale 0 up, each power of two is the edge of a bucket, so the counts are exact. Below it, a
 * bucket that straddles a bound counts above that bound. */
static void count_on_ladder(const struct prometheus_ladder *ladder,
                            const struct histogram_point *histogram,
                            struct prometheus_bucket *buckets)
{
    double buckets_per_doubling = ldexp(1, histogram->scale);
    uint64_t total = histogram->zero_count;
    size_t next = 0;
    for (size_t i = 0; i < ladder->count; i++) {
        double buckets_below =
            ladder_exponent(ladder, i) * buckets_per_doubling - histogram->offset;
        while (next < histogram->bucket_count && (double)(next + 1) <= buckets_below) {
            total += histogram->buckets[next++];
        }
        buckets[i] = (struct prometheus_bucket){.count = total};
    }
}

static const struct exemplar *newer(const struct exemplar *kept, const struct exemplar *other)
{
    return kept == NULL || other->time_unix_ns > kept->time_unix_ns ? other : kept;
}

void prometheus_family_buckets(const struct prometheus_family *family,
                               const struct snapshot_point *point,
                               struct prometheus_bucket buckets[PROMETHEUS_MAX_BUCKETS])
{
    size_t last = family->bucket_count - 1;
    if (family->info->type == METRIC_EXP_HISTOGRAM) {
        count_on_ladder(prometheus_ladder_for(family->info), point->histogram, buckets);
    } else {
        uint64_t total = 0;
        for (size_t i = 0; i < last; i++) {
            total += point->histogram->buckets[i];
            buckets[i] = (struct prometheus_bucket){.count = total};
        }
    }
    buckets[last] = (struct prometheus_bucket){.count = point->histogram->count};

    size_t at = 0;
    for (size_t i = 0; i < point->exemplar_count; i++) {
        while (at < last && point->exemplars[i].value > family->bounds[at]) {
            at++;
        }
        buckets[at].exemplar = newer(buckets[at].exemplar, &point->exemplars[i]);
    }
}

const struct exemplar *prometheus_family_exemplar(const struct prometheus_family *family,
                                                  const struct snapshot_point *point)
{
    const struct exemplar *newest = NULL;
    for (size_t i = 0; family->info->type == METRIC_COUNTER && i < point->exemplar_count; i++) {
        newest = newer(newest, &point->exemplars[i]);
    }
    return newest;
}

const char *prometheus_label_name(struct prometheus_label *label, const char *key)
{
    if (label->key == NULL || strcmp(label->key, key) != 0) {
        label->key = key;
        prometheus_name_of_label(key, label->name);
    }
    return label->name;
}

static void put_hex(char *out, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = digits[bytes[i] >> 4];
        out[2 * i + 1] = digits[bytes[i] & 15];
    }
}

struct prometheus_ids prometheus_ids_of(const struct exemplar *exemplar)
{
    struct prometheus_ids ids = {0};
    put_hex(ids.trace, exemplar->trace_id, sizeof exemplar->trace_id);
    put_hex(ids.span, exemplar->span_id, sizeof exemplar->span_id);
    return ids;
}
