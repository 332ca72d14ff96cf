#include "exporters/prometheus/text.h"

#include <math.h>
#include <string.h>

#include "base/timestamp.h"
#include "exporters/prometheus/family.h"

/* Text that many lines share is rendered once. */
struct writer {
    struct buffer *out;
    bool is_openmetrics;
    struct prometheus_family family;
    struct buffer bounds; /* The family's `le` values, each NUL-ended. */
    struct buffer labels; /* The point's, each followed by a comma. */
    struct prometheus_label names[16];
};

static void append_value(struct buffer *out, struct value value)
{
    char storage[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, storage);
    buffer_append(out, text.text, text.length);
}

/* Writes a number of billionths as a decimal, without trailing zeros. */
static void append_billionths(struct buffer *out, uint64_t number)
{
    char fraction[] = ".000000000";
    size_t length = 0;
    for (size_t i = strlen(fraction) - 1; i > 0; i--, number /= 10) {
        fraction[i] = (char)('0' + number % 10);
        length = length == 0 && fraction[i] != '0' ? i + 1 : length;
    }
    append_value(out, value_uint(number));
    buffer_append(out, fraction, length);
}

/* Most floats are whole, or are whole nanoseconds in seconds. Integer arithmetic gives those the
 * digits that printf would, many times faster. */
static void append_number(struct buffer *out, struct value number)
{
    if (number.type == VALUE_FLOAT && fabs(number.f) < 1e15 && number.f == floor(number.f)) {
        append_value(out, value_int((int64_t)number.f));
    } else if (number.type == VALUE_FLOAT && number.f >= 1e-4 && number.f < 1e6 &&
               round(number.f * 1e9) / 1e9 == number.f) {
        append_billionths(out, (uint64_t)round(number.f * 1e9));
    } else {
        append_value(out, number);
    }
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

static void render_labels(struct writer *writer, const struct snapshot_point *point)
{
    struct buffer *labels = &writer->labels;
    buffer_truncate(labels, 0);
    for (size_t i = 0; i < point->attribute_count; i++) {
        struct prometheus_label *name = &writer->names[i % COUNT_OF(writer->names)];
        char storage[VALUE_TEXT_SIZE];
        struct value text = value_to_text(point->attributes[i].value, storage);
        if (text.length > 0) {
            buffer_append_text(labels, prometheus_label_name(name, point->attributes[i].key));
            buffer_append_text(labels, "=\"");
            append_escaped(labels, text.text, "\\\n\"");
            buffer_append_text(labels, "\",");
        }
    }
}

static void render_bounds(struct writer *writer)
{
    struct buffer *bounds = &writer->bounds;
    buffer_truncate(bounds, 0);
    for (size_t i = 0; i < writer->family.bucket_count; i++) {
        double bound = writer->family.bounds[i];
        append_number(bounds, value_float(bound));
        if (writer->is_openmetrics && fabs(bound) < 1e15 && bound == floor(bound)) {
            buffer_append_text(bounds, ".0");
        }
        buffer_append_char(bounds, '\0');
    }
}

static void end_sample(struct writer *writer, struct value number, const struct exemplar *exemplar)
{
    struct buffer *out = writer->out;
    buffer_append_char(out, ' ');
    append_number(out, number);
    if (writer->is_openmetrics && exemplar != NULL) {
        struct prometheus_ids ids = prometheus_ids_of(exemplar);
        buffer_append_text(out, " # {trace_id=\"");
        buffer_append_text(out, ids.trace);
        buffer_append_text(out, "\",span_id=\"");
        buffer_append_text(out, ids.span);
        buffer_append_text(out, "\"} ");
        append_number(out, value_float(exemplar->value));
        buffer_append_char(out, ' ');
        int64_t time_ns = exemplar->time_unix_ns;
        append_billionths(out, time_ns > 0 ? (uint64_t)(time_ns - time_ns % NS_PER_MS) : 0);
    }
    buffer_append_char(out, '\n');
}

static void write_sample(struct writer *writer, const char *suffix, struct value number,
                         const struct exemplar *exemplar)
{
    struct buffer *out = writer->out;
    buffer_append_text(out, writer->family.name);
    buffer_append_text(out, suffix);
    if (writer->labels.length > 0) {
        buffer_append_char(out, '{');
        buffer_append(out, writer->labels.data, writer->labels.length - 1);
        buffer_append_char(out, '}');
    }
    end_sample(writer, number, exemplar);
}

static void write_histogram(struct writer *writer, const struct snapshot_point *point)
{
    struct buffer *out = writer->out;
    struct prometheus_bucket buckets[PROMETHEUS_MAX_BUCKETS];
    prometheus_family_buckets(&writer->family, point, buckets);
    const char *bound = writer->bounds.data;
    for (size_t i = 0; i < writer->family.bucket_count; i++, bound += strlen(bound) + 1) {
        buffer_append_text(out, writer->family.name);
        buffer_append_text(out, "_bucket{");
        buffer_append(out, writer->labels.data, writer->labels.length);
        buffer_append_text(out, "le=\"");
        buffer_append_text(out, bound);
        buffer_append_text(out, "\"}");
        end_sample(writer, value_uint(buckets[i].count), buckets[i].exemplar);
    }
    write_sample(writer, "_sum", value_float(point->histogram->sum), NULL);
    write_sample(writer, "_count", value_uint(point->histogram->count), NULL);
}

static const char *type_name(const struct writer *writer)
{
    const struct prometheus_family *family = &writer->family;
    if (family->bucket_count > 0) {
        return "histogram";
    }
    if (family->info->type == METRIC_COUNTER) {
        return "counter";
    }
    /* In the older format, tools take these endings on a gauge for a stray part of a histogram. */
    const char *last = strrchr(family->name, '_');
    bool is_mistakable =
        last != NULL &&
        (strcmp(last, "_count") == 0 || strcmp(last, "_sum") == 0 || strcmp(last, "_bucket") == 0);
    return is_mistakable && !writer->is_openmetrics ? "untyped" : "gauge";
}

static void write_metadata(struct writer *writer)
{
    const struct prometheus_family *family = &writer->family;
    char storage[PROMETHEUS_NAME_SIZE];
    const char *name = family->name;
    const char *type = type_name(writer);
    if (writer->is_openmetrics && strcmp(name, "target_info") == 0) {
        name = "target";
        type = "info";
    } else if (writer->is_openmetrics) {
        name = prometheus_name_of_family(family->info, storage);
    }
    buffer_printf(writer->out, "# HELP %s ", name);
    append_escaped(writer->out, family->help, writer->is_openmetrics ? "\\\n\"" : "\\\n");
    buffer_printf(writer->out, "\n# TYPE %s %s\n", name, type);
    if (writer->is_openmetrics && family->unit[0] != '\0') {
        buffer_printf(writer->out, "# UNIT %s %s\n", name, family->unit);
    }
}

static void write_family(struct writer *writer, const struct snapshot_metric *metric)
{
    prometheus_family_init(&writer->family, &metric->info);
    write_metadata(writer);
    render_bounds(writer);
    writer->out->failed |= writer->bounds.failed;
    for (size_t i = 0; i < metric->point_count && !writer->out->failed; i++) {
        const struct snapshot_point *point = &metric->points[i];
        render_labels(writer, point);
        if (writer->family.bucket_count > 0) {
            write_histogram(writer, point);
        } else {
            write_sample(writer, "", point->number,
                         prometheus_family_exemplar(&writer->family, point));
        }
    }
}

static void write_all(const struct snapshot *snapshot, bool is_openmetrics, struct buffer *out)
{
    struct writer writer = {.out = out, .is_openmetrics = is_openmetrics};
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        write_family(&writer, metric);
    }
    out->failed |= writer.labels.failed;
    buffer_deinit(&writer.bounds);
    buffer_deinit(&writer.labels);
}

void prometheus_write_text(const struct snapshot *snapshot, struct buffer *out)
{
    write_all(snapshot, false, out);
}

void prometheus_write_openmetrics(const struct snapshot *snapshot, struct buffer *out)
{
    write_all(snapshot, true, out);
}
