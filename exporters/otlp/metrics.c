#include "exporters/otlp/metrics.h"

#include <math.h>
#include <otlp/metrics.pb-c.h>

/* A run of points. */
struct range {
    size_t first;
    size_t count;
};

/* Takes from `wanted` the part that lies in the next metric, which has `size` points. */
static struct range take_range(struct range *wanted, size_t size)
{
    struct range taken = {.first = wanted->first < size ? wanted->first : size};
    taken.count = wanted->count < size - taken.first ? wanted->count : size - taken.first;
    wanted->first -= taken.first;
    wanted->count -= taken.count;
    return taken;
}

/* What the three kinds of point have in common. */
struct point_head {
    Otlp__KeyValue **attributes;
    uint64_t start;
    uint64_t time;
};

static Otlp__NumberPoint *build_number(struct otlp_builder *builder, struct point_head head,
                                       const struct snapshot_point *source)
{
    Otlp__NumberPoint point = OTLP__NUMBER_POINT__INIT;
    point.attributes = head.attributes;
    point.n_attributes = source->attribute_count;
    point.start_time_unix_nano = head.start;
    point.time_unix_nano = head.time;
    if (source->number.type == VALUE_INT) {
        point.value_case = OTLP__NUMBER_POINT__VALUE_AS_INT;
        point.as_int = source->number.i;
    } else {
        point.value_case = OTLP__NUMBER_POINT__VALUE_AS_DOUBLE;
        point.as_double = source->number.f;
    }
    return otlp_builder_copy(builder, &point, sizeof point);
}

static Otlp__Exemplar **build_exemplars(struct otlp_builder *builder,
                                        const struct snapshot_point *source)
{
    Otlp__Exemplar **exemplars = otlp_builder_pointers(builder, source->exemplar_count);
    for (size_t i = 0; exemplars != NULL && i < source->exemplar_count; i++) {
        const struct exemplar *kept = &source->exemplars[i];
        Otlp__Exemplar exemplar = OTLP__EXEMPLAR__INIT;
        exemplar.time_unix_nano = otlp_time(kept->time_unix_ns);
        exemplar.value_case = OTLP__EXEMPLAR__VALUE_AS_DOUBLE;
        exemplar.as_double = kept->value;
        exemplar.trace_id = otlp_id(kept->trace_id, sizeof kept->trace_id);
        exemplar.span_id = otlp_id(kept->span_id, sizeof kept->span_id);
        exemplars[i] = otlp_builder_copy(builder, &exemplar, sizeof exemplar);
    }
    return exemplars;
}

static Otlp__HistogramPoint *build_histogram(struct otlp_builder *builder, struct point_head head,
                                             const struct snapshot_point *source,
                                             const struct metric_info *info)
{
    const struct histogram_point *histogram = source->histogram;
    Otlp__HistogramPoint point = OTLP__HISTOGRAM_POINT__INIT;
    point.attributes = head.attributes;
    point.n_attributes = source->attribute_count;
    point.start_time_unix_nano = head.start;
    point.time_unix_nano = head.time;
    point.count = histogram->count;
    point.has_sum_case = OTLP__HISTOGRAM_POINT__HAS_SUM_SUM;
    point.sum = histogram->sum;
    point.exemplars = build_exemplars(builder, source);
    point.n_exemplars = source->exemplar_count;
    if (histogram->count > 0 && !isnan(histogram->min)) {
        point.has_min_case = OTLP__HISTOGRAM_POINT__HAS_MIN_MIN;
        point.min = histogram->min;
    }
    if (histogram->count > 0 && !isnan(histogram->max)) {
        point.has_max_case = OTLP__HISTOGRAM_POINT__HAS_MAX_MAX;
        point.max = histogram->max;
    }
    point.bucket_counts = (uint64_t *)histogram->buckets;
    point.n_bucket_counts = histogram->bucket_count;
    point.explicit_bounds = (double *)info->bounds;
    point.n_explicit_bounds = info->bound_count;
    return otlp_builder_copy(builder, &point, sizeof point);
}

static Otlp__ExpHistogramPoint *build_exp_histogram(struct otlp_builder *builder,
                                                    struct point_head head,
                                                    const struct snapshot_point *source)
{
    const struct histogram_point *histogram = source->histogram;
    Otlp__ExpHistogramPoint point = OTLP__EXP_HISTOGRAM_POINT__INIT;
    point.attributes = head.attributes;
    point.n_attributes = source->attribute_count;
    point.start_time_unix_nano = head.start;
    point.time_unix_nano = head.time;
    point.count = histogram->count;
    point.has_sum_case = OTLP__EXP_HISTOGRAM_POINT__HAS_SUM_SUM;
    point.sum = histogram->sum;
    point.exemplars = build_exemplars(builder, source);
    point.n_exemplars = source->exemplar_count;
    if (histogram->count > 0 && !isnan(histogram->min)) {
        point.has_min_case = OTLP__EXP_HISTOGRAM_POINT__HAS_MIN_MIN;
        point.min = histogram->min;
    }
    if (histogram->count > 0 && !isnan(histogram->max)) {
        point.has_max_case = OTLP__EXP_HISTOGRAM_POINT__HAS_MAX_MAX;
        point.max = histogram->max;
    }
    point.scale = histogram->scale;
    point.zero_count = histogram->zero_count;
    if (histogram->bucket_count > 0) {
        Otlp__Buckets buckets = OTLP__BUCKETS__INIT;
        buckets.offset = histogram->offset;
        buckets.bucket_counts = (uint64_t *)histogram->buckets;
        buckets.n_bucket_counts = histogram->bucket_count;
        point.positive = otlp_builder_copy(builder, &buckets, sizeof buckets);
    }
    return otlp_builder_copy(builder, &point, sizeof point);
}

static void *build_points(struct otlp_builder *builder, const struct snapshot_metric *metric,
                          struct range range, int64_t time_ns)
{
    void **points = otlp_builder_pointers(builder, range.count);
    for (size_t i = 0; points != NULL && i < range.count; i++) {
        const struct snapshot_point *source = &metric->points[range.first + i];
        struct point_head head = {
            otlp_builder_attributes(builder, source->attributes, source->attribute_count),
            otlp_time(source->start_unix_ns < time_ns ? source->start_unix_ns : time_ns),
            otlp_time(time_ns),
        };
        if (metric->info.type == METRIC_HISTOGRAM) {
            points[i] = build_histogram(builder, head, source, &metric->info);
        } else if (metric->info.type == METRIC_EXP_HISTOGRAM) {
            points[i] = build_exp_histogram(builder, head, source);
        } else {
            points[i] = build_number(builder, head, source);
        }
    }
    return points;
}

struct metric_data {
    enum metric_type type;
    Otlp__Temporality temporality;
    void *points; /* Pointers to the kind of point that the type takes. */
    size_t count;
};

static void set_data(struct otlp_builder *builder, Otlp__Metric *metric, struct metric_data source)
{
    if (source.type == METRIC_GAUGE) {
        Otlp__Gauge data = OTLP__GAUGE__INIT;
        data.points = source.points;
        data.n_points = source.count;
        metric->data_case = OTLP__METRIC__DATA_GAUGE;
        metric->gauge = otlp_builder_copy(builder, &data, sizeof data);
    } else if (source.type == METRIC_HISTOGRAM) {
        Otlp__Histogram data = OTLP__HISTOGRAM__INIT;
        data.points = source.points;
        data.n_points = source.count;
        data.temporality = source.temporality;
        metric->data_case = OTLP__METRIC__DATA_HISTOGRAM;
        metric->histogram = otlp_builder_copy(builder, &data, sizeof data);
    } else if (source.type == METRIC_EXP_HISTOGRAM) {
        Otlp__ExpHistogram data = OTLP__EXP_HISTOGRAM__INIT;
        data.points = source.points;
        data.n_points = source.count;
        data.temporality = source.temporality;
        metric->data_case = OTLP__METRIC__DATA_EXP_HISTOGRAM;
        metric->exp_histogram = otlp_builder_copy(builder, &data, sizeof data);
    } else {
        Otlp__Sum data = OTLP__SUM__INIT;
        data.points = source.points;
        data.n_points = source.count;
        data.temporality = source.temporality;
        data.is_monotonic = source.type == METRIC_COUNTER;
        metric->data_case = OTLP__METRIC__DATA_SUM;
        metric->sum = otlp_builder_copy(builder, &data, sizeof data);
    }
}

/* The inverse of set_data. */
static struct metric_data get_data(const Otlp__Metric *metric)
{
    switch (metric->data_case) {
    case OTLP__METRIC__DATA_GAUGE:
        return (struct metric_data){METRIC_GAUGE, OTLP__TEMPORALITY__UNSPECIFIED,
                                    metric->gauge->points, metric->gauge->n_points};
    case OTLP__METRIC__DATA_HISTOGRAM:
        return (struct metric_data){METRIC_HISTOGRAM, metric->histogram->temporality,
                                    metric->histogram->points, metric->histogram->n_points};
    case OTLP__METRIC__DATA_EXP_HISTOGRAM:
        return (struct metric_data){METRIC_EXP_HISTOGRAM, metric->exp_histogram->temporality,
                                    metric->exp_histogram->points, metric->exp_histogram->n_points};
    case OTLP__METRIC__DATA_SUM:
        return (struct metric_data){metric->sum->is_monotonic ? METRIC_COUNTER : METRIC_UPDOWN,
                                    metric->sum->temporality, metric->sum->points,
                                    metric->sum->n_points};
    default:
        return (struct metric_data){0};
    }
}

static const ProtobufCMessage *wrap(struct otlp_builder *builder, Otlp__Resource *resource,
                                    Otlp__Metric **metrics, size_t count)
{
    Otlp__ScopeMetrics scope = OTLP__SCOPE_METRICS__INIT;
    scope.scope = otlp_builder_scope(builder);
    scope.metrics = metrics;
    scope.n_metrics = count;
    void *only_scope = otlp_builder_copy(builder, &scope, sizeof scope);

    Otlp__ResourceMetrics group = OTLP__RESOURCE_METRICS__INIT;
    group.resource = resource;
    group.scope_metrics = otlp_builder_copy(builder, &only_scope, sizeof only_scope);
    group.n_scope_metrics = 1;
    void *only_group = otlp_builder_copy(builder, &group, sizeof group);

    Otlp__MetricsRequest request = OTLP__METRICS_REQUEST__INIT;
    request.resource_metrics = otlp_builder_copy(builder, &only_group, sizeof only_group);
    request.n_resource_metrics = 1;
    return otlp_builder_copy(builder, &request, sizeof request);
}

size_t otlp_metrics_count(const struct snapshot *snapshot)
{
    size_t count = 0;
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        count += metric->point_count;
    }
    return count;
}

const ProtobufCMessage *otlp_metrics_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                           const struct snapshot *snapshot, size_t first,
                                           size_t count)
{
    struct range wanted = {first, count};
    Otlp__Metric **metrics = otlp_builder_pointers(builder, count);
    size_t used = 0;
    for (const struct snapshot_metric *source = snapshot->metrics;
         source != NULL && metrics != NULL; source = source->next) {
        struct range range = take_range(&wanted, source->point_count);
        if (range.count > 0) {
            Otlp__Metric metric = OTLP__METRIC__INIT;
            metric.name = (char *)source->info.name;
            metric.description = (char *)source->info.help;
            metric.unit = (char *)source->info.unit;
            bool is_delta = snapshot->is_delta && metric_type_accumulates(source->info.type);
            struct metric_data data = {
                source->info.type,
                is_delta ? OTLP__TEMPORALITY__DELTA : OTLP__TEMPORALITY__CUMULATIVE,
                build_points(builder, source, range, snapshot->time_unix_ns),
                range.count,
            };
            set_data(builder, &metric, data);
            metrics[used++] = otlp_builder_copy(builder, &metric, sizeof metric);
        }
    }
    return wrap(builder, resource, metrics, used);
}

static size_t count_items(const ProtobufCMessage *message)
{
    const Otlp__MetricsRequest *request = (const Otlp__MetricsRequest *)message;
    if (request->n_resource_metrics != 1 || request->resource_metrics[0]->n_scope_metrics != 1) {
        return 0;
    }
    const Otlp__ScopeMetrics *scope = request->resource_metrics[0]->scope_metrics[0];
    size_t count = 0;
    for (size_t i = 0; i < scope->n_metrics; i++) {
        count += get_data(scope->metrics[i]).count;
    }
    return count;
}

static const ProtobufCMessage *slice(struct otlp_builder *builder, const ProtobufCMessage *request,
                                     size_t first, size_t count)
{
    const Otlp__ResourceMetrics *group =
        ((const Otlp__MetricsRequest *)request)->resource_metrics[0];
    const Otlp__ScopeMetrics *scope = group->scope_metrics[0];
    struct range wanted = {first, count};
    Otlp__Metric **metrics = otlp_builder_pointers(builder, scope->n_metrics);
    size_t used = 0;
    for (size_t i = 0; i < scope->n_metrics && metrics != NULL; i++) {
        Otlp__Metric metric = *scope->metrics[i];
        struct metric_data data = get_data(&metric);
        struct range range = take_range(&wanted, data.count);
        if (range.count > 0) {
            data.points = (void **)data.points + range.first;
            data.count = range.count;
            set_data(builder, &metric, data);
            metrics[used++] = otlp_builder_copy(builder, &metric, sizeof metric);
        }
    }
    return wrap(builder, group->resource, metrics, used);
}

const struct otlp_codec otlp_metrics_codec = {
    .items = "data points",
    .request = &otlp__metrics_request__descriptor,
    .count = count_items,
    .slice = slice,
};
