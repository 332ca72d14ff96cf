#include "exporters/prometheus/text.h"

#include <math.h>

#include "samples.h"
#include "support/sweep.h"

static const char sample_page[] =
    "# HELP disk_io_bytes_total Bytes moved.\n"
    "# TYPE disk_io_bytes_total counter\n"
    "disk_io_bytes_total 0\n"
    "disk_io_bytes_total{disk_name=\"C:\",code=\"-5\",ok=\"false\",share=\"0.5\"} "
    "9223372036854775807\n"
    "# HELP open open\n"
    "# TYPE open gauge\n"
    "open -3\n"
    "# HELP load_ratio Load.\n"
    "# TYPE load_ratio gauge\n"
    "load_ratio 0.1\n"
    "# HELP wait_seconds Waits.\n"
    "# TYPE wait_seconds histogram\n"
    "wait_seconds_bucket{disk_name=\"C:\",le=\"0.005\"} 2\n"
    "wait_seconds_bucket{disk_name=\"C:\",le=\"1\"} 2\n"
    "wait_seconds_bucket{disk_name=\"C:\",le=\"+Inf\"} 3\n"
    "wait_seconds_sum{disk_name=\"C:\"} 2.5\n"
    "wait_seconds_count{disk_name=\"C:\"} 3\n"
    "# HELP pause_seconds Pauses.\n"
    "# TYPE pause_seconds histogram\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"6.103515625e-05\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.0001220703125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.000244140625\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.00048828125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.0009765625\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.001953125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.00390625\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.0078125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.015625\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.03125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.0625\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.125\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.25\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"0.5\"} 1\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"1\"} 3\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"2\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"4\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"8\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"16\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"32\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"64\"} 4\n"
    "pause_seconds_bucket{disk_name=\"C:\",le=\"+Inf\"} 4\n"
    "pause_seconds_sum{disk_name=\"C:\"} 2.625\n"
    "pause_seconds_count{disk_name=\"C:\"} 4\n";

static struct buffer page_of(struct metric_info info, struct snapshot_point point)
{
    struct snapshot *snapshot = snapshot_create(0);
    snapshot_add_metric(snapshot, &info, 1);
    snapshot_add_point(snapshot, &point);
    snapshot = snapshot_finish(snapshot);
    struct buffer page = {0};
    prometheus_write_text(snapshot, &page);
    snapshot_release(snapshot);
    assert_false(page.failed);
    return page;
}

static void writes_each_type(void **state)
{
    (void)state;
    struct snapshot *snapshot = sample_snapshot();
    struct buffer page = {0};
    prometheus_write_text(snapshot, &page);
    assert_string_equal(page.data, sample_page);
    buffer_deinit(&page);
    snapshot_release(snapshot);
}

static void escapes_text_and_omits_empty_labels(void **state)
{
    (void)state;
    const struct attribute labels[] = {
        {"a", TEXT_VALUE("")}, {"b", TEXT_VALUE("C:\\x\n\"\xC3\xA9\"} 1")}, {"c", TEXT_VALUE("")}};
    struct buffer page =
        page_of((struct metric_info){"m", "", "a\\b\n\"c\"", METRIC_GAUGE, NULL, 0},
                (struct snapshot_point){labels, 3, .number = value_int(1)});
    assert_string_equal(page.data, "# HELP m a\\\\b\\n\"c\"\n# TYPE m gauge\n"
                                   "m{b=\"C:\\\\x\\n\\\"\xC3\xA9\\\"} 1\"} 1\n");
    buffer_deinit(&page);
}

static const struct number_case {
    const char *name;
    double number;
    const char *line;
} number_cases[] = {
    {"whole", -1234567, "m -1234567\n"},
    {"too large for an integer", 1e300, "m 1e+300\n"},
    {"needs 17 digits", 0.30000000000000004, "m 0.30000000000000004\n"},
    {"infinite", -INFINITY, "m -Inf\n"},
    {"not a number", NAN, "m NaN\n"},
};

static void writes_numbers(void **state)
{
    const struct number_case *row = *state;
    struct buffer page = page_of((struct metric_info){"m", "", " ", METRIC_GAUGE, NULL, 0},
                                 (struct snapshot_point){.number = value_float(row->number)});
    assert_string_equal(page.data + strlen("# HELP m m\n# TYPE m gauge\n"), row->line);
    buffer_deinit(&page);
}

static const struct ladder_case {
    const char *name;
    int32_t scale;
    int32_t index; /* Of the bucket that holds the one measurement. */
    const char *lines;
} ladder_cases[] = {
    {"below the first bound", 0, -40, "histogram\nm_bucket{le=\"1\"} 1\n"},
    {"a bound is inclusive", 3, 15, "le=\"1\"} 0\nm_bucket{le=\"4\"} 1\n"},
    {"just above a bound", 3, 16, "le=\"4\"} 0\nm_bucket{le=\"16\"} 1\n"},
    {"finest scale", 20, 32 * 1048576 - 1, "le=\"1073741824\"} 0\nm_bucket{le=\"4294967296\"} 1\n"},
    {"above the last bound", 0, 32, "le=\"4294967296\"} 0\nm_bucket{le=\"+Inf\"} 1\n"},
    {"a bucket from 16 to 256", -2, 1, "le=\"64\"} 0\nm_bucket{le=\"256\"} 1\n"},
};

static void folds_exponential_buckets(void **state)
{
    const struct ladder_case *row = *state;
    const uint64_t one = 1;
    const struct histogram_point histogram = {
        .count = 1, .buckets = &one, .bucket_count = 1, .scale = row->scale, .offset = row->index};
    struct buffer page = page_of((struct metric_info){"m", "", "", METRIC_EXP_HISTOGRAM, NULL, 0},
                                 (struct snapshot_point){.histogram = &histogram});
    assert_non_null(strstr(page.data, row->lines));
    buffer_deinit(&page);
}

static void is_whole_or_marked_failed(void **state)
{
    (void)state;
    struct snapshot *snapshot = sample_snapshot();
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer page = {0};
        sweep_begin(&sweep);
        prometheus_write_text(snapshot, &page);
        prometheus_write_openmetrics(snapshot, &page);
        assert_int_equal(page.failed, sweep_end(&sweep));
        buffer_deinit(&page);
    }
    snapshot_release(snapshot);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(writes_each_type),
        UNIT_TEST(escapes_text_and_omits_empty_labels),
        UNIT_ROWS(writes_numbers, number_cases),
        UNIT_ROWS(folds_exponential_buckets, ladder_cases),
        UNIT_TEST(is_whole_or_marked_failed),
    };
    return UNIT_RUN(tests);
}
