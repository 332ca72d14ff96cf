#include "aggregate/metric.h"

#include <math.h>
#include <string.h>

#include "aggregate/exemplars.h"
#include "aggregate/histogram.h"
#include "aggregate/prometheus_name.h"
#include "aggregate/top.h"
#include "base/map.h"
#include "base/mem.h"

#define IDLE_NS (60 * NS_PER_MINUTE)
#define FROZEN_NS (5 * NS_PER_MINUTE)

enum { LINE_EXTRA_BYTES = 64 }; /* Suffixes, a bound and a number. */

static const struct value other = {.type = VALUE_STR, .length = 5, .text = "other"};

/* Integers and durations add up exactly for as long as they fit. */
struct sum {
    int64_t whole;
    int64_t ns;
    double rest;
};

/* A struct histogram follows if the metric is one, and then a struct exemplars if it keeps any. */
struct series {
    struct sum sum;
    int64_t start_unix_ns; /* Fixed once, since a receiver takes any change for a reset. */
    int64_t last_ns;
    uint64_t serial;
    uint64_t interval; /* The budget's, at the last measurement. */
};

struct metric {
    struct metric_options options;
    struct series_budget *budget;
    const struct timeline *timeline;
    struct map series; /* By label values. */
    struct series *overflow;
    struct top *tops[METRIC_MAX_LABELS];
    struct metric_stats stats;
    size_t exemplars_at; /* The offset in a series, or 0. */
    size_t line_bytes;   /* At most, on a page, without the values of the labels. */
};

static bool is_histogram(const struct metric *metric)
{
    enum metric_type type = metric->options.info.type;
    return type == METRIC_HISTOGRAM || type == METRIC_EXP_HISTOGRAM;
}

/* Escaping can double a label's length. */
static size_t export_bytes(const struct metric *metric, size_t key_length)
{
    enum { POINT_BYTES = 128, ATTRIBUTE_BYTES = 32, EXEMPLAR_BYTES = 128 };
    return prometheus_series_count(&metric->options.info) * (metric->line_bytes + 2 * key_length) +
           POINT_BYTES + metric->options.label_count * ATTRIBUTE_BYTES +
           (metric->exemplars_at > 0 ? EXEMPLARS_MAX * EXEMPLAR_BYTES : 0);
}

static void remove_series(struct metric *metric, struct series *series)
{
    size_t key_length = 0;
    map_key(&metric->series, series, &key_length);
    metric->budget->used -= prometheus_series_count(&metric->options.info);
    metric->budget->export_bytes -= export_bytes(metric, key_length);
    map_remove(&metric->series, series);
}

struct metric *metric_create(const struct metric_options *options, struct series_budget *budget,
                             const struct timeline *timeline)
{
    struct metric *metric = mem_zalloc(sizeof *metric);
    if (metric == NULL) {
        return NULL;
    }
    metric->options = *options;
    metric->budget = budget;
    metric->timeline = timeline;
    size_t size =
        sizeof(struct series) + (is_histogram(metric) ? histogram_size(&options->info) : 0);
    if (is_histogram(metric) && options->keeps_exemplars) {
        metric->exemplars_at = size;
        size += sizeof(struct exemplars);
    }
    map_init(&metric->series, size);
    /* Allocated now, so that it is there when memory has run out. */
    metric->overflow = mem_zalloc(size);
    bool ok = metric->overflow != NULL;
    metric->line_bytes = strlen(options->info.name) + strlen(options->info.unit) + LINE_EXTRA_BYTES;
    for (size_t i = 0; ok && i < options->label_count; i++) {
        metric->line_bytes += strlen(options->labels[i].key) + sizeof "=\"\",";
        if (options->labels[i].top > 0) {
            metric->tops[i] = top_create(options->labels[i].top);
            ok = metric->tops[i] != NULL;
        }
    }
    if (!ok) {
        metric_destroy(metric);
        return NULL;
    }
    return metric;
}

void metric_destroy(struct metric *metric)
{
    if (metric == NULL) {
        return;
    }
    for (size_t i = 0; i < metric->options.label_count; i++) {
        top_destroy(metric->tops[i]);
    }
    while (metric->series.count > 0) {
        remove_series(metric, map_oldest(&metric->series));
    }
    map_deinit(&metric->series);
    mem_free(metric->overflow);
    mem_free(metric);
}

void metric_inherit(struct metric *metric, struct metric *old)
{
    struct metric empty = *metric;
    *metric = *old;
    metric->options = empty.options;
    metric->budget = empty.budget;
    metric->timeline = empty.timeline;
    empty.options = old->options;
    empty.budget = old->budget;
    *old = empty;
    size_t cost = prometheus_series_count(&metric->options.info);
    for (const struct series *series = map_oldest(&metric->series); series != NULL;
         series = map_newer(series)) {
        size_t key_length = 0;
        map_key(&metric->series, series, &key_length);
        old->budget->used -= cost;
        old->budget->export_bytes -= export_bytes(metric, key_length);
        metric->budget->used += cost;
        metric->budget->export_bytes += export_bytes(metric, key_length);
    }
}

static void add_to_sum(struct sum *sum, struct value amount)
{
    int64_t *exact = amount.type == VALUE_DUR ? &sum->ns : &sum->whole;
    bool fits = amount.type == VALUE_DUR ||
                (amount.type == VALUE_INT && (amount.negative || amount.u <= INT64_MAX));
    int64_t total = 0;
    if (fits && !__builtin_add_overflow(*exact, amount.i, &total)) {
        *exact = total;
    } else {
        sum->rest += value_to_double(amount);
    }
}

static double sum_to_double(const struct sum *sum)
{
    return (double)sum->whole + value_to_double(value_dur(sum->ns)) + sum->rest;
}

/* `number` is the amount as a double, here and below. */
static inline bool accepts(const struct metric *metric, struct value amount, double number)
{
    if (amount.type != VALUE_INT && amount.type != VALUE_FLOAT && amount.type != VALUE_DUR) {
        return false;
    }
    enum metric_type type = metric->options.info.type;
    return isfinite(number) && (number >= 0 || type == METRIC_UPDOWN || type == METRIC_GAUGE);
}

/* Makes values equal here that would be equal once exported. */
static inline struct value normal_form(const struct metric_label *label, struct value value,
                                       char room[VALUE_TEXT_SIZE])
{
    if (value.type == VALUE_NULL || label->type == VALUE_INT || label->type == VALUE_BOOL) {
        return value.type == label->type ? value : value_null();
    }
    value = value.type == VALUE_STR ? stored_form(value) : value_to_text(value, room);
    return value.length == 0 ? value_null() : value;
}

static double weight_of(const struct metric *metric, double number)
{
    bool counts_events = is_histogram(metric) ||
                         (metric->options.info.type == METRIC_GAUGE && !metric->options.is_level);
    return counts_events ? 1 : fabs(number);
}

static struct series *find_series(struct metric *metric, const struct tuple *key, int64_t now_ns)
{
    struct series *series = map_find(&metric->series, key->bytes, key->length);
    if (series != NULL) {
        return series;
    }
    struct series_budget *budget = metric->budget;
    size_t cost = prometheus_series_count(&metric->options.info);
    size_t bytes = export_bytes(metric, key->length);
    if (metric->series.count < metric->options.max_series && budget->used + cost <= budget->limit &&
        budget->export_bytes + bytes <= budget->export_limit_bytes && mem_state_may_grow()) {
        series = map_insert(&metric->series, key->bytes, key->length);
    }
    if (series != NULL) {
        budget->used += cost;
        budget->export_bytes += bytes;
    } else if (metric->stats.overflowed++ == 0) {
        series = metric->overflow;
    } else {
        return metric->overflow;
    }
    series->start_unix_ns = timeline_export(metric->timeline, now_ns);
    if (budget->reloaded_unix_ns != 0 && series->start_unix_ns < budget->reloaded_unix_ns) {
        series->start_unix_ns = budget->reloaded_unix_ns;
    }
    series->last_ns = now_ns;
    series->serial = ++budget->last_serial;
    return series;
}

/* Whether a label's value goes into the key as it is, as most do. */
static inline bool is_plain(const struct metric_label *label, struct value value)
{
    if (value.type != label->type || label->top > 0) {
        return value.type == VALUE_NULL;
    }
    return value.type == VALUE_STR ? value.length > 0 && value.length <= STORED_TEXT_MAX_BYTES
                                   : value.type <= VALUE_INT;
}

/* Adds any label to a key. False if it counts as "other". */
NOT_INLINED static bool append_label(struct metric *metric, size_t index, struct value value,
                                     double weight, struct tuple *key)
{
    char room[VALUE_TEXT_SIZE];
    value = normal_form(&metric->options.labels[index], value, room);
    struct top *top = value.type == VALUE_NULL ? NULL : metric->tops[index];
    bool has_place = top == NULL || (metric->options.is_level ? top_has_place(top, value)
                                                              : top_offer(top, value, weight));
    tuple_append(key, has_place ? value : other);
    return has_place;
}

bool metric_record(struct metric *metric, const struct value *labels, struct value amount,
                   int64_t now_ns, const struct span_record *span)
{
    const struct metric_options *options = &metric->options;
    double number = value_to_double(amount);
    if (!accepts(metric, amount, number)) {
        return false;
    }
    struct tuple key;
    key.length = 0;
    double weight = weight_of(metric, number);
    bool has_all_places = true;
    for (size_t i = 0; i < options->label_count; i++) {
        if (is_plain(&options->labels[i], labels[i])) {
            tuple_append(&key, labels[i]);
        } else if (!append_label(metric, i, labels[i], weight, &key)) {
            has_all_places = false;
        }
    }
    metric->stats.weight += weight;
    metric->stats.weight_of_other += has_all_places ? 0 : weight;
    struct series *series = find_series(metric, &key, now_ns);
    if (options->info.type == METRIC_GAUGE && !options->is_level) {
        if (now_ns < series->last_ns) {
            return true; /* A newer value stands. */
        }
        series->sum = (struct sum){0};
    }
    series->last_ns = now_ns > series->last_ns ? now_ns : series->last_ns;
    series->interval = metric->budget->interval;
    add_to_sum(&series->sum, amount);
    if (is_histogram(metric)) {
        histogram_record((struct histogram *)(series + 1), &options->info, number);
    }
    if (span != NULL && metric->exemplars_at > 0) {
        exemplars_offer((void *)((char *)series + metric->exemplars_at), &options->info, number,
                        span);
    }
    return true;
}

void metric_reset_levels(struct metric *metric)
{
    for (struct series *series = map_oldest(&metric->series); series != NULL;
         series = map_newer(series)) {
        series->sum = (struct sum){0};
    }
    metric->overflow->sum = (struct sum){0};
    for (size_t i = 0; i < metric->options.label_count; i++) {
        if (metric->tops[i] != NULL) {
            top_clear(metric->tops[i]);
        }
    }
}

void metric_weigh_level(struct metric *metric, const struct value *labels, struct value amount)
{
    double number = value_to_double(amount);
    for (size_t i = 0; i < metric->options.label_count; i++) {
        char room[VALUE_TEXT_SIZE];
        struct value label = normal_form(&metric->options.labels[i], labels[i], room);
        if (metric->tops[i] != NULL && label.type != VALUE_NULL &&
            accepts(metric, amount, number)) {
            top_offer(metric->tops[i], label, weight_of(metric, number));
        }
    }
}

void metric_rank(struct metric *metric)
{
    for (size_t i = 0; i < metric->options.label_count; i++) {
        if (metric->tops[i] != NULL) {
            top_rerank(metric->tops[i]);
        }
    }
}

static void read_labels(const struct metric *metric, const struct series *series,
                        struct attribute *labels)
{
    size_t length = 0;
    const uint8_t *key = map_key(&metric->series, series, &length);
    for (size_t i = 0; i < metric->options.label_count; i++) {
        labels[i].key = metric->options.labels[i].key;
        key = tuple_decode(key, &labels[i].value);
    }
}

static bool has_lost_its_place(const struct metric *metric, const struct series *series)
{
    struct attribute labels[METRIC_MAX_LABELS];
    read_labels(metric, series, labels);
    for (size_t i = 0; i < metric->options.label_count; i++) {
        struct value label = labels[i].value;
        if (metric->tops[i] != NULL && label.type != VALUE_NULL &&
            value_compare(label, other) != 0 && !top_has_place(metric->tops[i], label)) {
            return true;
        }
    }
    return false;
}

static bool awaits_reading(const struct metric *metric, const struct series *series)
{
    return metric->budget->interval > 0 && series->interval == metric->budget->interval &&
           metric_type_accumulates(metric->options.info.type);
}

void metric_expire(struct metric *metric, int64_t now_ns)
{
    for (struct series *series = map_oldest(&metric->series); series != NULL;) {
        struct series *next = map_newer(series);
        int64_t idle_ns = timestamp_subtract(now_ns, series->last_ns);
        if ((idle_ns >= IDLE_NS || (idle_ns >= FROZEN_NS && has_lost_its_place(metric, series))) &&
            !awaits_reading(metric, series)) {
            remove_series(metric, series);
            metric->stats.expired++;
        }
        series = next;
    }
}

static void collect_series(const struct metric *metric, const struct series *series,
                           struct snapshot_point point, struct snapshot *snapshot)
{
    const struct sum *sum = &series->sum;
    struct histogram_point histogram;
    point.start_unix_ns = series->start_unix_ns;
    point.serial = series->serial;
    if (metric->exemplars_at > 0) {
        const struct exemplars *kept = (const void *)((const char *)series + metric->exemplars_at);
        point.exemplars = kept->items;
        point.exemplar_count = kept->count;
    }
    if (is_histogram(metric)) {
        histogram = histogram_view((const struct histogram *)(series + 1), &metric->options.info);
        histogram.sum = sum_to_double(sum);
        point.histogram = &histogram;
    } else if (metric->options.is_integral && sum->ns == 0 && sum->rest == 0) {
        point.number = value_int(sum->whole);
    } else {
        point.number = value_float(sum_to_double(sum));
    }
    snapshot_add_point(snapshot, &point);
}

void metric_collect(const struct metric *metric, struct snapshot *snapshot)
{
    snapshot_add_metric(snapshot, &metric->options.info, metric->series.count + 1);
    struct attribute labels[METRIC_MAX_LABELS];
    struct snapshot_point point = {.attributes = labels,
                                   .attribute_count = metric->options.label_count};
    for (const struct series *series = map_oldest(&metric->series); series != NULL;
         series = map_newer(series)) {
        read_labels(metric, series, labels);
        collect_series(metric, series, point, snapshot);
    }
    if (metric->stats.overflowed > 0) {
        labels[0] = (struct attribute){METRIC_OVERFLOW_LABEL, value_bool(true)};
        point.attribute_count = 1;
        collect_series(metric, metric->overflow, point, snapshot);
    }
}

struct metric_stats metric_read_stats(const struct metric *metric)
{
    struct metric_stats stats = metric->stats;
    stats.series = metric->series.count;
    return stats;
}
