#include "pages/figures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "aggregate/slow_spans.h"
#include "base/json.h"
#include "base/text.h"

static void write_number(const char *before, double number, struct buffer *out)
{
    char room[VALUE_TEXT_SIZE];
    buffer_append_text(out, before);
    buffer_append_text(out,
                       isfinite(number) ? value_to_text(value_float(number), room).text : "null");
}

static void write_histogram(const struct histogram_point *histogram, struct buffer *out)
{
    buffer_printf(out,
                  ",\"count\":%" PRIu64 ",\"zeros\":%" PRIu64 ",\"scale\":%" PRId32
                  ",\"offset\":%" PRId32,
                  histogram->count, histogram->zero_count, histogram->scale, histogram->offset);
    write_number(",\"sum\":", histogram->sum, out);
    write_number(",\"min\":", histogram->min, out);
    write_number(",\"max\":", histogram->max, out);
    buffer_append_text(out, ",\"buckets\":[");
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        buffer_printf(out, "%s%" PRIu64, i == 0 ? "" : ",", histogram->buckets[i]);
    }
    buffer_append_char(out, ']');
}

/* Pairs in a list, since a key such as "__proto__" has a meaning in an object. */
static void write_point(const struct snapshot_point *point, struct buffer *out)
{
    buffer_append_text(out, "{\"labels\":[");
    for (size_t i = 0; i < point->attribute_count; i++) {
        char room[VALUE_TEXT_SIZE];
        struct value text = value_to_text(point->attributes[i].value, room);
        buffer_append_text(out, i == 0 ? "[" : ",[");
        json_append_string(out, point->attributes[i].key);
        buffer_append_char(out, ',');
        json_append_text(out, text.text, text.length);
        buffer_append_char(out, ']');
    }
    buffer_append_char(out, ']');
    if (point->histogram != NULL) {
        write_histogram(point->histogram, out);
    } else {
        write_number(",\"value\":", value_to_double(point->number), out);
    }
    buffer_append_char(out, '}');
}

static void write_metric(const struct snapshot_metric *metric, struct buffer *out)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter",
        [METRIC_UPDOWN] = "updown",
        [METRIC_GAUGE] = "gauge",
        [METRIC_HISTOGRAM] = "histogram",
        [METRIC_EXP_HISTOGRAM] = "histogram",
    };
    const struct metric_info *info = &metric->info;
    buffer_printf(out, "{\"type\":\"%s\",\"name\":", types[info->type]);
    json_append_string(out, info->name);
    buffer_append_text(out, ",\"unit\":");
    json_append_string(out, info->unit);
    buffer_append_text(out, ",\"help\":");
    json_append_string(out, info->help);
    buffer_append_text(out, ",\"points\":[");
    for (size_t i = 0; i < metric->point_count; i++) {
        buffer_append_text(out, i == 0 ? "" : ",");
        write_point(&metric->points[i], out);
    }
    buffer_append_text(out, "]}");
}

void figures_write_metrics(const struct snapshot *snapshot, const char *prefix, struct buffer *out)
{
    const char *separator = "";
    buffer_append_char(out, '[');
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        if (text_starts_with(metric->info.name, prefix)) {
            buffer_append_text(out, separator);
            write_metric(metric, out);
            separator = ",\n";
        }
    }
    buffer_append_char(out, ']');
}

static void write_span(const struct slow_span *span, struct buffer *out)
{
    buffer_printf(out, "{\"end_ms\":%" PRId64 ",\"failed\":%s", span->end_unix_ns / NS_PER_MS,
                  span->failed ? "true" : "false");
    write_number(",\"seconds\":", value_to_double(value_dur(span->duration_ns)), out);
    buffer_append_text(out, ",\"texts\":[");
    const char *text = span->texts;
    for (size_t i = 0; i < span->text_count; i++, text += strlen(text) + 1) {
        buffer_append_text(out, i == 0 ? "" : ",");
        json_append_string(out, text);
    }
    buffer_append_text(out, "]}");
}

void figures_write_spans(const struct snapshot *snapshot, struct buffer *out)
{
    const struct slow_spans *slow = snapshot->slow_spans;
    const char *separator = "";
    buffer_append_char(out, '[');
    for (size_t i = 0; slow != NULL && i < slow->count; i++) {
        if (slow_spans_is_current(slow, &slow->spans[i], snapshot->time_unix_ns)) {
            buffer_append_text(out, separator);
            write_span(&slow->spans[i], out);
            separator = ",\n";
        }
    }
    buffer_append_char(out, ']');
}
