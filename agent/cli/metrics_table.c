#include "cli/metrics_table.h"

#include <math.h>
#include <string.h>

#include "aggregate/histogram.h"
#include "aggregate/metric.h"
#include "aggregate/self_metric.h"
#include "base/text.h"
#include "cli/grid.h"

enum { MAX_ROWS = 10 };

struct view {
    const struct snapshot_metric *metric;
    const struct snapshot_point *rows[MAX_ROWS]; /* Largest first. */
    size_t row_count;
    const char *keys[METRIC_MAX_LABELS + 1]; /* The labels that those rows have. */
    size_t key_count;
};

static double size_of(const struct snapshot_point *point)
{
    return point->histogram != NULL ? (double)point->histogram->count
                                    : fabs(value_to_double(point->number));
}

static void choose_rows(struct view *view)
{
    for (size_t i = 0; i < view->metric->point_count; i++) {
        const struct snapshot_point *point = &view->metric->points[i];
        size_t at = view->row_count;
        view->row_count += view->row_count < MAX_ROWS;
        for (; at > 0 && size_of(view->rows[at - 1]) < size_of(point); at--) {
            if (at < MAX_ROWS) {
                view->rows[at] = view->rows[at - 1];
            }
        }
        if (at < MAX_ROWS) {
            view->rows[at] = point;
        }
    }
}

static void choose_keys(struct view *view)
{
    for (size_t row = 0; row < view->row_count; row++) {
        for (size_t i = 0; i < view->rows[row]->attribute_count; i++) {
            const char *key = view->rows[row]->attributes[i].key;
            size_t at = 0;
            while (at < view->key_count && strcmp(view->keys[at], key) != 0) {
                at++;
            }
            view->keys[at] = key;
            view->key_count += at == view->key_count;
        }
    }
}

/* The key's last word, or more where that is as vague as "id" or "name". */
static const char *heading_of(const char *key)
{
    size_t length = strlen(key);
    size_t start = length > 5 ? length - 5 : 0;
    while (start > 0 && key[start - 1] != '.') {
        start--;
    }
    return key + start;
}

static void add_label(struct grid *grid, const struct snapshot_point *point, const char *key)
{
    char room[VALUE_TEXT_SIZE];
    const char *text = "-";
    for (size_t i = 0; i < point->attribute_count; i++) {
        if (strcmp(point->attributes[i].key, key) == 0) {
            text = value_to_text(point->attributes[i].value, room).text;
        }
    }
    grid_add_text(grid, text);
}

static void add_amount(struct grid *grid, double amount, const char *unit)
{
    static const struct scale {
        const char *unit;
        double size;
        const char *name;
    } scales[] = {
        {"s", 1, " s"},         {"s", 1e-3, " ms"},     {"s", 1e-6, " us"},     {"s", 1e-9, " ns"},
        {"By", 0x1p30, " GiB"}, {"By", 0x1p20, " MiB"}, {"By", 0x1p10, " KiB"}, {"By", 1, " B"},
    };
    struct scale scale = {.size = 1, .name = ""};
    for (size_t i = COUNT_OF(scales); i-- > 0;) {
        if (strcmp(scales[i].unit, unit) == 0 && fabs(amount) >= scales[i].size) {
            scale = scales[i];
        }
    }
    amount /= scale.size;
    char text[VALUE_TEXT_SIZE];
    (void)snprintf(text, sizeof text,
                   fabs(amount) >= 999.5 && fabs(amount) < 1e15 ? "%.0f%s" : "%.3g%s", amount,
                   scale.name);
    grid_add_figure(grid, text);
}

static void add_number(struct grid *grid, struct value number, const char *unit)
{
    if (number.type == VALUE_INT && !number.negative && strcmp(unit, "By") != 0) {
        grid_add_count(grid, number.u);
    } else {
        add_amount(grid, value_to_double(number), unit);
    }
}

static void add_figures(struct grid *grid, const struct metric_info *info,
                        const struct snapshot_point *point)
{
    const struct histogram_point *histogram = point->histogram;
    if (histogram == NULL) {
        add_number(grid, point->number, info->unit);
        return;
    }
    grid_add_count(grid, histogram->count);
    add_amount(grid, histogram->sum / (double)histogram->count, info->unit);
    if (info->type == METRIC_EXP_HISTOGRAM) { /* A few explicit buckets would only mislead. */
        add_amount(grid, histogram_quantile(histogram, 0.5), info->unit);
        add_amount(grid, histogram_quantile(histogram, 0.99), info->unit);
    }
    add_amount(grid, histogram->max, info->unit);
}

static void write_metric(const struct snapshot_metric *metric, struct buffer *out)
{
    static const char *const figures[][6] = {
        [METRIC_COUNTER] = {"total"},
        [METRIC_UPDOWN] = {"value"},
        [METRIC_GAUGE] = {"value"},
        [METRIC_HISTOGRAM] = {"count", "mean", "max"},
        [METRIC_EXP_HISTOGRAM] = {"count", "mean", "p50", "p99", "max"},
    };
    struct view view = {.metric = metric};
    struct grid grid = {0};
    choose_rows(&view);
    choose_keys(&view);
    for (size_t i = 0; i < view.key_count; i++) {
        grid_add_text(&grid, heading_of(view.keys[i]));
    }
    for (const char *const *headings = figures[metric->info.type]; *headings != NULL; headings++) {
        grid_add_figure(&grid, *headings);
    }
    grid_end_row(&grid);
    for (size_t row = 0; row < view.row_count; row++) {
        for (size_t i = 0; i < view.key_count; i++) {
            add_label(&grid, view.rows[row], view.keys[i]);
        }
        add_figures(&grid, &metric->info, view.rows[row]);
        grid_end_row(&grid);
    }
    buffer_printf(out, "%s\n", metric->info.name);
    grid_write(&grid, out);
    if (metric->point_count > view.row_count) {
        buffer_printf(out, "  and %zu smaller; --format prometheus shows all\n",
                      metric->point_count - view.row_count);
    }
    buffer_append_char(out, '\n');
}

/* Only the counters that have counted something. */
static void add_self_metric(struct grid *grid, const struct snapshot_metric *metric)
{
    for (size_t i = 0; metric->info.type == METRIC_COUNTER && i < metric->point_count; i++) {
        const struct snapshot_point *point = &metric->points[i];
        char labels[256] = "";
        for (size_t j = 0; j < point->attribute_count; j++) {
            size_t length = strlen(labels);
            (void)snprintf(labels + length, sizeof labels - length, "%s%s", j == 0 ? "" : " ",
                           point->attributes[j].value.text);
        }
        if (size_of(point) > 0) {
            grid_add_text(grid, metric->info.name + strlen(SELF_METRIC_PREFIX));
            grid_add_text(grid, labels);
            add_number(grid, point->number, metric->info.unit);
            grid_end_row(grid);
        }
    }
}

void metrics_table_write(const struct snapshot *snapshot, struct buffer *out)
{
    struct grid own = {0};
    size_t length_before = out->length;
    for (const struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        if (text_starts_with(metric->info.name, SELF_METRIC_PREFIX)) {
            add_self_metric(&own, metric);
        } else {
            write_metric(metric, out);
        }
    }
    if (out->length == length_before) {
        buffer_append_text(out, "No pack found anything to measure. 'etwmeter summary' shows what "
                                "the trace holds.\n\n");
    }
    buffer_append_text(out, "etwmeter itself\n");
    grid_write(&own, out);
}
