#include "exporters/prometheus/text.h"

#include <math.h>
#include <string.h>

#include "aggregate/prometheus_name.h"

/* Text that many lines share is rendered once. */
struct writer {
    struct buffer *out;
    char name[PROMETHEUS_NAME_SIZE]; /* The family's. */
    size_t name_length;
    struct buffer bounds; /* The family's `le` values, each NUL-ended. */
    struct buffer labels; /* The point's, each followed by a comma. */
};

static void append_number(struct buffer *out, struct value number)
{
    /* Whole numbers are common, and far cheaper to format as integers. */
    if (number.type == VALUE_FLOAT && fabs(number.f) < 1e15 && number.f == floor(number.f)) {
        number = value_int((int64_t)number.f);
    }
    char storage[VALUE_TEXT_SIZE];
    struct value text = value_to_text(number, storage);
    buffer_append(out, text.text, text.length);
}

static void append_escaped(struct buffer *out, const char *text, const char *special)
{
    for (;;) {
        size_t plain = strcspn(text, special);
        buffer_append(out, text, plain);
        text += plain;
        if (*text == '\0') {
            return;
        }
        buffer_append_char(out, '\\');
        buffer_append(out, *text == '\n' ? "n" : text, 1);
        text++;
    }
}

static void render_labels(struct buffer *labels, const struct snapshot_point *point)
{
    buffer_truncate(labels, 0);
    for (size_t i = 0; i < point->attribute_count; i++) {
        char name[PROMETHEUS_NAME_SIZE];
        char storage[VALUE_TEXT_SIZE];
        struct value text = value_to_text(point->attributes[i].value, storage);
        if (text.length > 0) {
            buffer_append_text(labels, prometheus_name_of_label(point->attributes[i].key, name));
            buffer_append_text(labels, "=\"");
            append_escaped(labels, text.text, "\\\n\"");
            buffer_append_text(labels, "\",");
        }
    }
}

static int ladder_exponent(const struct prometheus_ladder *ladder, size_t rung)
{
    return ladder->first + ladder->step * (int)rung;
}

static void render_bounds(struct buffer *bounds, const struct metric_info *info)
{
    buffer_truncate(bounds, 0);
    const struct prometheus_ladder *ladder =
        info->type == METRIC_EXP_HISTOGRAM ? prometheus_ladder_for(info) : NULL;
    size_t count = ladder != NULL ? ladder->count : info->bound_count;
    for (size_t i = 0; i < count; i++) {
        double bound = ladder != NULL ? ldexp(1, ladder_exponent(ladder, i)) : info->bounds[i];
        append_number(bounds, value_float(bound));
        buffer_append_char(bounds, '\0');
    }
}

static void write_sample(struct writer *writer, const char *suffix, struct value number)
{
    struct buffer *out = writer->out;
    buffer_append(out, writer->name, writer->name_length);
    buffer_append_text(out, suffix);
    if (writer->labels.length > 0) {
        buffer_append_char(out, '{');
        buffer_append(out, writer->labels.data, writer->labels.length - 1);
        buffer_append_char(out, '}');
    }
    buffer_append_char(out, ' ');
    append_number(out, number);
    buffer_append_char(out, '\n');
}

/* Returns what follows `bound` in the list of bounds. */
static const char *write_bucket(struct writer *writer, const char *bound, uint64_t count)
{
    struct buffer *out = writer->out;
    size_t bound_length = strlen(bound);
    buffer_append(out, writer->name, writer->name_length);
    buffer_append_text(out, "_bucket{");
    buffer_append(out, writer->labels.data, writer->labels.length);
    buffer_append_text(out, "le=\"");
    buffer_append(out, bound, bound_length);
    buffer_append_text(out, "\"} ");
    append_number(out, value_uint(count));
    buffer_append_char(out, '\n');
    return bound + bound_length + 1;
}

static void write_explicit_buckets(struct writer *writer, const struct metric_info *info,
                                   const struct histogram_point *histogram)
{
    const char *bound = writer->bounds.data;
    uint64_t total = 0;
    for (size_t i = 0; i < info->bound_count; i++) {
        total += histogram->buckets[i];
        bound = write_bucket(writer, bound, total);
    }
}

/* From scale 0 up, each power of two is the edge of a bucket, so the counts are exact. Below it, a
 * bucket that straddles a bound counts above that bound. */
static void write_ladder_buckets(struct writer *writer, const struct prometheus_ladder *ladder,
                                 const struct histogram_point *histogram)
{
    const char *bound = writer->bounds.data;
    double buckets_per_doubling = ldexp(1, histogram->scale);
    uint64_t total = histogram->zero_count;
    size_t next = 0;
    for (size_t i = 0; i < ladder->count; i++) {
        double buckets_below =
            ladder_exponent(ladder, i) * buckets_per_doubling - histogram->offset;
        while (next < histogram->bucket_count && (double)(next + 1) <= buckets_below) {
            total += histogram->buckets[next++];
        }
        bound = write_bucket(writer, bound, total);
    }
}

static void write_point(struct writer *writer, const struct metric_info *info,
                        const struct snapshot_point *point)
{
    render_labels(&writer->labels, point);
    if (info->type == METRIC_HISTOGRAM) {
        write_explicit_buckets(writer, info, point->histogram);
    } else if (info->type == METRIC_EXP_HISTOGRAM) {
        write_ladder_buckets(writer, prometheus_ladder_for(info), point->histogram);
    } else {
        write_sample(writer, "", point->number);
        return;
    }
    (void)write_bucket(writer, "+Inf", point->histogram->count);
    write_sample(writer, "_sum", value_float(point->histogram->sum));
    write_sample(writer, "_count", value_uint(point->histogram->count));
}

static void write_family(struct writer *writer, const struct snapshot_metric *metric)
{
    static const char *const type_names[] = {
        [METRIC_COUNTER] = "counter",
        [METRIC_UPDOWN] = "gauge",
        [METRIC_GAUGE] = "gauge",
        [METRIC_HISTOGRAM] = "histogram",
        [METRIC_EXP_HISTOGRAM] = "histogram",
    };
    const struct metric_info *info = &metric->info;
    writer->name_length = strlen(prometheus_name_of_metric(info, writer->name));
    const char *help = info->help + strspn(info->help, " \t\n");
    buffer_printf(writer->out, "# HELP %s ", writer->name);
    append_escaped(writer->out, *help != '\0' ? help : info->name, "\\\n");
    buffer_printf(writer->out, "\n# TYPE %s %s\n", writer->name, type_names[info->type]);

    render_bounds(&writer->bounds, info);
    writer->out->failed |= writer->bounds.failed;
    for (size_t i = 0; i < metric->point_count && !writer->out->failed; i++) {
        write_point(writer, info, &metric->points[i]);
    }
}

void prometheus_write_text(const struct snapshot *snapshot, struct buffer *out)
{
    struct writer writer = {.out = out};
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        write_family(&writer, metric);
    }
    out->failed |= writer.labels.failed;
    buffer_deinit(&writer.bounds);
    buffer_deinit(&writer.labels);
}
