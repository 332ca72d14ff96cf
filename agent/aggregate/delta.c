#include "aggregate/delta.h"

#include <math.h>
#include <string.h>

#include "aggregate/histogram.h"

_Static_assert(HISTOGRAM_MAX_BOUNDS + 1 <= HISTOGRAM_EXP_BUCKETS, "room for either kind");

struct histogram_room {
    struct histogram_point point;
    uint64_t buckets[HISTOGRAM_EXP_BUCKETS];
};

static const struct snapshot_metric *find_metric(const struct snapshot *snapshot,
                                                 const struct metric_info *info)
{
    const struct snapshot_metric *metric = snapshot == NULL ? NULL : snapshot->metrics;
    while (metric != NULL &&
           (metric->info.type != info->type || strcmp(metric->info.name, info->name) != 0)) {
        metric = metric->next;
    }
    return metric;
}

/* Points are asked for in order, so the search goes on from `*at`. */
static const struct snapshot_point *find_point(const struct snapshot_metric *metric, size_t *at,
                                               const struct snapshot_point *point)
{
    for (; metric != NULL && *at < metric->point_count; ++*at) {
        const struct snapshot_point *old = &metric->points[*at];
        int order = snapshot_compare_points(old, point);
        if (order >= 0) {
            return order == 0 && old->serial == point->serial ? old : NULL;
        }
    }
    return NULL;
}

/* A figure that has fallen was reset, so all of it is new. */
static struct value subtract_number(struct value now, struct value old)
{
    if (value_compare(now, old) < 0) {
        return now;
    }
    if (now.type == VALUE_INT && old.type == VALUE_INT) {
        return value_int(now.i - old.i);
    }
    return value_float(value_to_double(now) - value_to_double(old));
}

static void trim_buckets(struct histogram_point *point)
{
    while (point->bucket_count > 0 && point->buckets[point->bucket_count - 1] == 0) {
        point->bucket_count--;
    }
    for (; point->bucket_count > 0 && point->buckets[0] == 0; point->bucket_count--) {
        point->buckets++;
        point->offset++;
    }
}

/* A series' scale only falls and its range only widens, so each old bucket lies in a new one. */
static void subtract_histogram(const struct histogram_point *now, const struct histogram_point *old,
                               enum metric_type type, struct histogram_room *room)
{
    bool is_exponential = type == METRIC_EXP_HISTOGRAM;
    memcpy(room->buckets, now->buckets, now->bucket_count * sizeof *now->buckets);
    for (int32_t i = 0; i < (int32_t)old->bucket_count; i++) {
        int32_t at =
            is_exponential
                ? histogram_merged_index(old->offset + i, old->scale - now->scale) - now->offset
                : i;
        room->buckets[at] -= old->buckets[i];
    }
    struct histogram_point *delta = &room->point;
    *delta = *now;
    delta->buckets = room->buckets;
    delta->count -= old->count;
    delta->zero_count -= old->zero_count;
    delta->sum = fmax(now->sum - old->sum, 0);
    delta->min = now->min < old->min ? now->min : (double)NAN;
    delta->max = now->max > old->max ? now->max : (double)NAN;
    if (is_exponential) {
        trim_buckets(delta);
    }
}

static void add_growth(struct snapshot *result, const struct snapshot *previous,
                       const struct snapshot_metric *metric)
{
    const struct snapshot_metric *old_metric = find_metric(previous, &metric->info);
    size_t at = 0;
    for (size_t i = 0; i < metric->point_count; i++) {
        struct snapshot_point point = metric->points[i];
        const struct snapshot_point *old = find_point(old_metric, &at, &point);
        struct histogram_room room;
        if (old != NULL && point.histogram != NULL) {
            subtract_histogram(point.histogram, old->histogram, metric->info.type, &room);
            point.histogram = &room.point;
        } else if (old != NULL) {
            point.number = subtract_number(point.number, old->number);
        }
        point.start_unix_ns = previous != NULL ? previous->time_unix_ns : point.start_unix_ns;
        /* A counter that is new goes out even at zero, so that the receiver knows of it. */
        if (old == NULL || (point.histogram != NULL ? point.histogram->count > 0
                                                    : value_to_double(point.number) > 0)) {
            snapshot_add_point(result, &point);
        }
    }
}

struct snapshot *delta_between(const struct snapshot *previous, const struct snapshot *current)
{
    struct snapshot *result = snapshot_create(current->time_unix_ns);
    if (result == NULL) {
        return NULL;
    }
    result->is_delta = true;
    for (const struct snapshot_metric *metric = current->metrics; metric != NULL;
         metric = metric->next) {
        snapshot_add_metric(result, &metric->info, metric->point_count);
        if (metric_type_accumulates(metric->info.type)) {
            add_growth(result, previous, metric);
            continue;
        }
        for (size_t i = 0; i < metric->point_count; i++) {
            snapshot_add_point(result, &metric->points[i]);
        }
    }
    return snapshot_finish(result);
}
