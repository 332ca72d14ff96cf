#include "aggregate/snapshot.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

static void *copy(struct snapshot *snapshot, const void *bytes, size_t size)
{
    void *result = arena_copy(&snapshot->arena, bytes, size);
    snapshot->failed |= result == NULL;
    return result;
}

static const char *copy_text(struct snapshot *snapshot, const char *text)
{
    return text == NULL ? "" : copy(snapshot, text, strlen(text));
}

struct snapshot *snapshot_create(int64_t time_unix_ns)
{
    struct snapshot *snapshot = mem_zalloc(sizeof *snapshot);
    if (snapshot != NULL) {
        snapshot->time_unix_ns = time_unix_ns;
        snapshot->exemplars_after_unix_ns = INT64_MIN;
        atomic_init(&snapshot->references, 1);
    }
    return snapshot;
}

void snapshot_add_metric(struct snapshot *snapshot, const struct metric_info *info,
                         size_t max_points)
{
    if (snapshot == NULL || snapshot->failed) {
        return;
    }
    struct snapshot_metric draft = {.info = *info, .point_capacity = max_points};
    draft.info.name = copy_text(snapshot, info->name);
    draft.info.unit = copy_text(snapshot, info->unit);
    draft.info.help = copy_text(snapshot, info->help);
    draft.info.bounds = copy(snapshot, info->bounds, info->bound_count * sizeof(double));
    draft.points = arena_array(&snapshot->arena, max_points, sizeof *draft.points);
    snapshot->failed |= draft.points == NULL;
    struct snapshot_metric *metric = copy(snapshot, &draft, sizeof draft);
    *(snapshot->last == NULL ? &snapshot->metrics : &snapshot->last->next) = metric;
    snapshot->last = metric;
}

static void copy_exemplars(struct snapshot *snapshot, struct snapshot_point *point)
{
    struct exemplar *kept = copy(snapshot, point->exemplars, point->exemplar_count * sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; kept != NULL && i < point->exemplar_count; i++) {
        if (kept[i].time_unix_ns > snapshot->exemplars_after_unix_ns) {
            kept[count++] = kept[i];
        }
    }
    point->exemplars = kept;
    point->exemplar_count = count;
}

void snapshot_add_point(struct snapshot *snapshot, const struct snapshot_point *point)
{
    if (snapshot == NULL || snapshot->failed) {
        return;
    }
    struct snapshot_metric *metric = snapshot->last;
    assert(metric->point_count < metric->point_capacity);
    struct snapshot_point *added = &metric->points[metric->point_count++];
    *added = *point;
    if (added->start_unix_ns > snapshot->time_unix_ns) { /* The clock has been set back. */
        added->start_unix_ns = snapshot->time_unix_ns;
    }
    added->attributes =
        attribute_copy_all(&snapshot->arena, point->attributes, &added->attribute_count);
    snapshot->failed |= added->attributes == NULL;
    if (point->exemplar_count > 0) {
        copy_exemplars(snapshot, added);
    }
    if (point->histogram != NULL) {
        struct histogram_point histogram = *point->histogram;
        histogram.buckets =
            copy(snapshot, histogram.buckets, histogram.bucket_count * sizeof(uint64_t));
        added->histogram = copy(snapshot, &histogram, sizeof histogram);
    }
}

int snapshot_compare_points(const struct snapshot_point *a, const struct snapshot_point *b)
{
    for (size_t i = 0; i < a->attribute_count && i < b->attribute_count; i++) {
        int order = strcmp(a->attributes[i].key, b->attributes[i].key);
        order = order != 0 ? order : value_compare(a->attributes[i].value, b->attributes[i].value);
        if (order != 0) {
            return order;
        }
    }
    return (a->attribute_count > b->attribute_count) - (a->attribute_count < b->attribute_count);
}

static int compare_points(const void *left, const void *right)
{
    return snapshot_compare_points(left, right);
}

struct snapshot *snapshot_finish(struct snapshot *snapshot)
{
    if (snapshot == NULL || snapshot->failed) {
        snapshot_release(snapshot);
        return NULL;
    }
    for (struct snapshot_metric **link = &snapshot->metrics; *link != NULL;) {
        struct snapshot_metric *metric = *link;
        if (metric->point_count == 0) {
            *link = metric->next;
        } else {
            qsort(metric->points, metric->point_count, sizeof *metric->points, compare_points);
            link = &metric->next;
        }
    }
    return snapshot;
}

struct snapshot *snapshot_retain(struct snapshot *snapshot)
{
    if (snapshot != NULL) {
        snapshot->references++;
    }
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (snapshot != NULL && --snapshot->references == 0) {
        arena_deinit(&snapshot->arena);
        mem_free(snapshot);
    }
}
