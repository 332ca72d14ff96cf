#include "exporters/prometheus/protobuf.h"

#include <assert.h>
#include <math.h>
#include <prometheus/exposition.pb-c.h>
#include <string.h>

#include "base/timestamp.h"
#include "exporters/prometheus/family.h"

enum { MIN_SCHEMA = -4, MAX_SCHEMA = 8, MAX_VARINT_BYTES = 10 };

struct label {
    Prom__Label message;
    struct prometheus_label name;
    char value[VALUE_TEXT_SIZE];
};

struct example {
    Prom__Exemplar message;
    Prom__Timestamp time;
    struct prometheus_ids ids;
    Prom__Label labels[2];
    Prom__Label *label_list[2];
};

/* The parts of one point's message. The next point uses them again, so a page of any size needs no
 * more memory than its bytes. */
struct parts {
    struct prometheus_family family;
    struct label *labels;
    Prom__Label **label_list;
    struct example *examples; /* One for each of the point's exemplars. */
    Prom__Exemplar **example_list;
    Prom__Bucket buckets[PROMETHEUS_MAX_BUCKETS];
    Prom__Bucket *bucket_list[PROMETHEUS_MAX_BUCKETS];
    Prom__Span spans[HISTOGRAM_EXP_BUCKETS];
    Prom__Span *span_list[HISTOGRAM_EXP_BUCKETS];
    int64_t deltas[HISTOGRAM_EXP_BUCKETS];
};

static struct parts *create_parts(struct arena *arena, const struct snapshot_metric *metric)
{
    size_t labels = 0;
    size_t examples = 0;
    for (size_t i = 0; i < metric->point_count; i++) {
        const struct snapshot_point *point = &metric->points[i];
        labels = point->attribute_count > labels ? point->attribute_count : labels;
        examples = point->exemplar_count > examples ? point->exemplar_count : examples;
    }
    struct parts *parts = arena_alloc(arena, sizeof *parts);
    if (parts == NULL) {
        return NULL;
    }
    prometheus_family_init(&parts->family, &metric->info);
    parts->labels = arena_array(arena, labels, sizeof *parts->labels);
    parts->label_list = arena_array(arena, labels, sizeof(void *));
    parts->examples = arena_array(arena, examples, sizeof *parts->examples);
    parts->example_list = arena_array(arena, examples, sizeof(void *));
    bool is_whole = parts->labels != NULL && parts->label_list != NULL && parts->examples != NULL &&
                    parts->example_list != NULL;
    return is_whole ? parts : NULL;
}

static Prom__Timestamp timestamp_of(int64_t unix_ns)
{
    Prom__Timestamp time = PROM__TIMESTAMP__INIT;
    if (unix_ns > 0) {
        time.seconds = unix_ns / NS_PER_SECOND;
        time.nanos = (int32_t)(unix_ns % NS_PER_SECOND);
    }
    return time;
}

static Prom__Label label_of(const char *name, const char *value)
{
    Prom__Label label = PROM__LABEL__INIT;
    label.name = (char *)name;
    label.value = (char *)value;
    return label;
}

static size_t build_labels(struct parts *parts, const struct snapshot_point *point)
{
    size_t count = 0;
    for (size_t i = 0; i < point->attribute_count; i++) {
        struct label *label = &parts->labels[count];
        struct value text = value_to_text(point->attributes[i].value, label->value);
        if (text.length > 0) {
            label->message =
                label_of(prometheus_label_name(&label->name, point->attributes[i].key), text.text);
            parts->label_list[count++] = &label->message;
        }
    }
    return count;
}

static void build_examples(struct parts *parts, const struct snapshot_point *point)
{
    for (size_t i = 0; i < point->exemplar_count; i++) {
        struct example *example = &parts->examples[i];
        *example = (struct example){
            .message = PROM__EXEMPLAR__INIT,
            .time = timestamp_of(point->exemplars[i].time_unix_ns),
            .ids = prometheus_ids_of(&point->exemplars[i]),
            .labels = {label_of("trace_id", example->ids.trace),
                       label_of("span_id", example->ids.span)},
            .label_list = {&example->labels[0], &example->labels[1]},
        };
        example->message.labels = example->label_list;
        example->message.n_labels = COUNT_OF(example->label_list);
        example->message.value = point->exemplars[i].value;
        example->message.timestamp = &example->time;
        parts->example_list[i] = &example->message;
    }
}

static Prom__Exemplar *find_example(const struct parts *parts, const struct snapshot_point *point,
                                    const struct exemplar *exemplar)
{
    return exemplar == NULL ? NULL : parts->example_list[exemplar - point->exemplars];
}

static void add_classic(struct parts *parts, const struct snapshot_point *point, bool has_exemplars,
                        Prom__Histogram *message)
{
    struct prometheus_bucket buckets[PROMETHEUS_MAX_BUCKETS];
    prometheus_family_buckets(&parts->family, point, buckets);
    for (size_t i = 0; i < parts->family.bucket_count; i++) {
        Prom__Bucket *bucket = &parts->buckets[i];
        *bucket = (Prom__Bucket)PROM__BUCKET__INIT;
        bucket->cumulative_count = buckets[i].count;
        bucket->upper_bound = parts->family.bounds[i];
        bucket->exemplar = has_exemplars ? find_example(parts, point, buckets[i].exemplar) : NULL;
        parts->bucket_list[i] = bucket;
    }
    message->count = point->histogram->count;
    message->sum = point->histogram->sum;
    message->buckets = parts->bucket_list;
    message->n_buckets = parts->family.bucket_count;
}

static void start_span(struct parts *parts, Prom__Histogram *message, int32_t gap)
{
    Prom__Span *span = &parts->spans[message->n_positive_spans];
    *span = (Prom__Span)PROM__SPAN__INIT;
    span->offset = gap;
    parts->span_list[message->n_positive_spans++] = span;
}

/* A span is a run of buckets that are not empty, and each count is given as its difference from the
 * one before. Prometheus numbers a bucket by its upper edge, OpenTelemetry by its lower one. */
static void add_native_buckets(struct parts *parts, const struct histogram_point *histogram,
                               Prom__Histogram *message)
{
    assert(histogram->bucket_count <= HISTOGRAM_EXP_BUCKETS);
    double shrink = ldexp(1, message->schema - histogram->scale);
    int32_t next = 0;  /* The index after the last bucket that is listed, */
    int64_t count = 0; /* and that bucket's count. */
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        int64_t added = (int64_t)histogram->buckets[i];
        if (added == 0) {
            continue;
        }
        int32_t index = (int32_t)floor((histogram->offset + (double)i) * shrink) + 1;
        if (message->n_positive_spans == 0 || index > next) {
            start_span(parts, message, index - next);
        } else if (index < next) { /* The lower resolution merges it with the last. */
            parts->deltas[message->n_positive_deltas - 1] += added;
            count += added;
            continue;
        }
        parts->spans[message->n_positive_spans - 1].length++;
        parts->deltas[message->n_positive_deltas++] = added - count;
        count = added;
        next = index + 1;
    }
    if (message->n_positive_spans == 0) {
        start_span(parts, message, 0); /* Without one it would pass for a classic histogram. */
    }
}

static void add_native(struct parts *parts, const struct snapshot_point *point,
                       Prom__Histogram *message)
{
    const struct histogram_point *histogram = point->histogram;
    message->has_schema = true;
    message->schema = histogram->scale < MAX_SCHEMA ? histogram->scale : MAX_SCHEMA;
    message->has_zero_threshold = true;
    message->has_zero_count = true;
    message->zero_count = histogram->zero_count;
    message->positive_spans = parts->span_list;
    message->positive_deltas = parts->deltas;
    message->exemplars = parts->example_list;
    message->n_exemplars = point->exemplar_count;
    add_native_buckets(parts, histogram, message);
}

static void append_family(struct buffer *out, const Prom__Family *family)
{
    char *bytes = buffer_extend(out, prom__family__get_packed_size(family));
    if (bytes != NULL) {
        (void)prom__family__pack(family, (uint8_t *)bytes);
    }
}

/* Messages that follow each other merge, so a family with only this point adds it to the list. */
static void write_point(struct parts *parts, const struct snapshot_point *point, struct buffer *out)
{
    enum metric_type type = parts->family.info->type;
    Prom__Timestamp created = timestamp_of(point->start_unix_ns);
    Prom__Gauge gauge = PROM__GAUGE__INIT;
    Prom__Counter counter = PROM__COUNTER__INIT;
    Prom__Histogram histogram = PROM__HISTOGRAM__INIT;
    Prom__Metric metric = PROM__METRIC__INIT;
    metric.labels = parts->label_list;
    metric.n_labels = build_labels(parts, point);
    build_examples(parts, point);
    if (parts->family.bucket_count > 0) {
        metric.histogram = &histogram;
        histogram.created = &created;
        /* Exemplars are most of a histogram's bytes, so they are not sent in both forms. */
        bool is_native = type == METRIC_EXP_HISTOGRAM && point->histogram->scale >= MIN_SCHEMA;
        add_classic(parts, point, !is_native, &histogram);
        if (is_native) {
            add_native(parts, point, &histogram);
        }
    } else if (type == METRIC_COUNTER) {
        metric.counter = &counter;
        counter.value = value_to_double(point->number);
        counter.created = &created;
        counter.exemplar =
            find_example(parts, point, prometheus_family_exemplar(&parts->family, point));
    } else {
        metric.gauge = &gauge;
        gauge.value = value_to_double(point->number);
    }
    Prom__Family family = PROM__FAMILY__INIT;
    family.metrics = (Prom__Metric *[]){&metric};
    family.n_metrics = 1;
    append_family(out, &family);
}

static void write_metadata(const struct prometheus_family *family, struct buffer *out)
{
    Prom__Family message = PROM__FAMILY__INIT;
    message.name = (char *)family->name;
    message.help = (char *)family->help;
    message.unit = family->unit[0] != '\0' ? (char *)family->unit : NULL;
    message.has_type = true;
    message.type = family->info->type == METRIC_COUNTER ? PROM__TYPE__COUNTER : PROM__TYPE__GAUGE;
    if (family->bucket_count > 0) {
        message.type = PROM__TYPE__HISTOGRAM;
    }
    append_family(out, &message);
}

/* Puts the length of what follows `start` in front of it. */
static void delimit(struct buffer *out, size_t start)
{
    size_t length = out->length - start;
    uint8_t prefix[MAX_VARINT_BYTES];
    size_t count = 0;
    size_t rest = length;
    for (; rest >= 0x80; rest >>= 7) {
        prefix[count++] = (uint8_t)(rest | 0x80);
    }
    prefix[count++] = (uint8_t)rest;
    if (buffer_extend(out, count) != NULL) {
        memmove(out->data + start + count, out->data + start, length);
        memcpy(out->data + start, prefix, count);
    }
}

static void write_family(const struct snapshot_metric *metric, struct buffer *out)
{
    struct arena arena = {0};
    struct parts *parts = create_parts(&arena, metric);
    if (parts == NULL) {
        out->failed = true;
    } else {
        size_t start = out->length;
        write_metadata(&parts->family, out);
        for (size_t i = 0; i < metric->point_count && !out->failed; i++) {
            write_point(parts, &metric->points[i], out);
        }
        delimit(out, start);
    }
    arena_deinit(&arena);
}

void prometheus_write_protobuf(const struct snapshot *snapshot, struct buffer *out)
{
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        write_family(metric, out);
    }
}
