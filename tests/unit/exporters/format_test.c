#include "exporters/prometheus/format.h"

#include "aggregate/prometheus_name.h"
#include "exporters/prometheus/protobuf.h"
#include "exporters/prometheus/target.h"
#include "exporters/prometheus/text.h"
#include "samples.h"
#include "support/sweep.h"

#define OPENMETRICS "application/openmetrics-text"
#define PROTOBUF "application/vnd.google.protobuf"
#define DELIMITED PROTOBUF ";proto=io.prometheus.client.MetricFamily;encoding=delimited"
#define USUAL                                                                                    \
    OPENMETRICS ";version=1.0.0;escaping=allow-utf-8;q=0.5," OPENMETRICS ";version=0.0.1;q=0.4," \
                "text/plain;version=1.0.0;q=0.3,text/plain;version=0.0.4;q=0.2,*/*;q=0.1"

static const struct accept_case {
    const char *accept;
    const char *type;
} accept_cases[] = {
    {"", "text/plain"},
    {"text/html,*/*;q=0.8", "text/plain"},
    {USUAL, OPENMETRICS},
    {USUAL ", " DELIMITED ";q=0.6", PROTOBUF},
    {DELIMITED "; q=0.1, text/plain", "text/plain"},
    {"Application/OpenMetrics-Text; Version=\"1.0.0\", text/plain", OPENMETRICS},
    {OPENMETRICS ";q=0", "text/plain"},
    {OPENMETRICS ";q=nan", "text/plain"},
    {OPENMETRICS ";version=2.0.0", "text/plain"},
    {OPENMETRICS "-2", "text/plain"},
    {"a/b;c=\"," OPENMETRICS ",\"", "text/plain"},
    {PROTOBUF ";proto=io.prometheus.client.MetricFamily;encoding=text", "text/plain"},
    {PROTOBUF ",a/b;proto=io.prometheus.client.MetricFamily;encoding=delimited", "text/plain"},
    {";;,=,\"", "text/plain"},
};

static void negotiates(void **state)
{
    const struct accept_case *row = *state;
    assert_memory_equal(prometheus_format_choose(row->accept)->content_type, row->type,
                        strlen(row->type));
}

static struct buffer page_of(void (*write)(const struct snapshot *, struct buffer *),
                             struct metric_info info, struct snapshot_point point)
{
    struct snapshot *snapshot = snapshot_create(INT64_MAX);
    snapshot_add_metric(snapshot, &info, 1);
    snapshot_add_point(snapshot, &point);
    snapshot = snapshot_finish(snapshot);
    struct buffer page = {0};
    write(snapshot, &page);
    snapshot_release(snapshot);
    assert_false(page.failed);
    return page;
}

static void assert_page(struct buffer page, const char *expected)
{
    assert_string_equal(page.data, expected);
    buffer_deinit(&page);
}

static void names_openmetrics_families(void **state)
{
    (void)state;
    const struct metric_info counter = {"io", "By", "\"a\"\\", METRIC_COUNTER, NULL, 0};
    const struct metric_info gauge = {"cpu.count", "{cpu}", "N.", METRIC_UPDOWN, NULL, 0};
    const struct snapshot_point point = {.number = value_int(8)};
    assert_page(page_of(prometheus_write_openmetrics, counter, point),
                "# HELP io_bytes \\\"a\\\"\\\\\n# TYPE io_bytes counter\n# UNIT io_bytes bytes\n"
                "io_bytes_total 8\n");
    assert_page(page_of(prometheus_write_openmetrics, gauge, point),
                "# HELP cpu_count N.\n# TYPE cpu_count gauge\ncpu_count 8\n");
    assert_page(page_of(prometheus_write_text, gauge, point),
                "# HELP cpu_count N.\n# TYPE cpu_count untyped\ncpu_count 8\n");
}

static void puts_the_newest_exemplar_on_its_bucket(void **state)
{
    (void)state;
    const struct exemplar exemplars[] = {{0.75, 2000000000, {1}, {1}},
                                         {1, 1700000005500999999, {0xAB, [15] = 1}, {[7] = 0xA1}},
                                         {9, -5, {2}, {3}}};
    const struct histogram_point histogram = {
        .count = 3, .sum = 10.75, .buckets = (uint64_t[]){0, 2, 1}, .bucket_count = 3};
    const struct metric_info info = {"m", "", "M.", METRIC_HISTOGRAM, (double[]){0.5, 1}, 2};
    const struct snapshot_point point = {
        .histogram = &histogram, .exemplars = exemplars, .exemplar_count = 3};
    assert_page(page_of(prometheus_write_openmetrics, info, point),
                "# HELP m M.\n# TYPE m histogram\n"
                "m_bucket{le=\"0.5\"} 0\n"
                "m_bucket{le=\"1.0\"} 2 # {trace_id=\"ab000000000000000000000000000001\","
                "span_id=\"00000000000000a1\"} 1 1700000005.5\n"
                "m_bucket{le=\"+Inf\"} 3 # {trace_id=\"02000000000000000000000000000000\","
                "span_id=\"0300000000000000\"} 9 0\n"
                "m_sum 10.75\nm_count 3\n");
    struct buffer text = page_of(prometheus_write_text, info, point);
    assert_null(strstr(text.data, "trace_id"));
    buffer_deinit(&text);
}

static void writes_durations_as_printf_does(void **state)
{
    (void)state;
    const struct metric_info info = {"m", "", "M.", METRIC_GAUGE, NULL, 0};
    for (int64_t ns = 7; ns < INT64_C(1000000000000000); ns += ns / 50 + 1) {
        char expected[96];
        double seconds = (double)ns / 1e9;
        (void)snprintf(expected, sizeof expected, "# HELP m M.\n# TYPE m gauge\nm %.15g\n",
                       seconds);
        assert_page(page_of(prometheus_write_text, info,
                            (struct snapshot_point){.number = value_float(seconds)}),
                    expected);
    }
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define ZERO_THRESHOLD "\x31\0\0\0\0\0\0\0\0"

static void writes_a_delimited_family(void **state)
{
    (void)state;
    static const char expected[] = "\x32"
                                   "\x0A\x07m_total\x12\x02M.\x18\0"
                                   "\x22\x21\x0A\x08\x0A\x03k_1\x12\x01\x37"
                                   "\x1A\x15\x09\0\0\0\0\0\0\0\x40"
                                   "\x1A\x0A\x08\x80\xE2\xCF\xAA\x06\x10\x80\xE8\x07";
    const struct attribute labels[] = {{"empty", TEXT_VALUE("")}, {"k.1", value_int(7)}};
    const struct snapshot_point point = {labels, 2, 1700000000000128000, .number = value_int(2)};
    struct buffer page =
        page_of(prometheus_write_protobuf,
                (struct metric_info){"m", "", "M.", METRIC_COUNTER, NULL, 0}, point);
    assert_int_equal(page.length, sizeof expected - 1);
    assert_memory_equal(page.data, expected, page.length);
    buffer_deinit(&page);
}

/* The bytes are the fields schema, zero threshold, zero count, spans and deltas, in zigzag. */
static const struct native_case {
    const char *name;
    int32_t scale;
    int32_t offset;
    uint64_t counts[5];
    const char *bytes;
    size_t length;
} native_cases[] = {
    {"spans (3, 2), (2, 1) and deltas 4, 2, -5",
     0,
     2,
     {4, 6, 0, 0, 1},
     BYTES("\x28\0" ZERO_THRESHOLD "\x38\x09\x62\x04\x08\x06\x10\x02\x62\x04\x08\x04\x10\x01"
           "\x68\x08\x68\x04\x68\x09")},
    {"scale 9 merges -3 to 1 into span (-1, 3) and deltas 1, 4, 4",
     9,
     -3,
     {1, 2, 3, 4, 5},
     BYTES("\x28\x10" ZERO_THRESHOLD "\x38\x09\x62\x04\x08\x01\x10\x03\x68\x02\x68\x08\x68\x08")},
    {"only zeros give span (0, 0)",
     20,
     0,
     {0},
     BYTES("\x28\x10" ZERO_THRESHOLD "\x38\x09\x62\x04\x08\0\x10\0")},
};

static void writes_native_buckets(void **state)
{
    const struct native_case *row = *state;
    const struct histogram_point histogram = {.buckets = row->counts,
                                              .bucket_count = UNIT_COUNT(row->counts),
                                              .scale = row->scale,
                                              .offset = row->offset,
                                              .zero_count = 9};
    struct buffer page = page_of(prometheus_write_protobuf,
                                 (struct metric_info){"m", "", "", METRIC_EXP_HISTOGRAM, NULL, 0},
                                 (struct snapshot_point){.histogram = &histogram});
    size_t start_time_length = 6; /* It is the last field. */
    assert_memory_equal(page.data + page.length - start_time_length - row->length, row->bytes,
                        row->length);
    buffer_deinit(&page);
}

static void shows_any_resource_or_fails_whole(void **state)
{
    (void)state;
    const struct attribute resource[] = {{"a_b", TEXT_VALUE("2")},   {"z", value_bool(true)},
                                         {"a.b", TEXT_VALUE("1\n")}, {"1st", TEXT_VALUE("x")},
                                         {"...", TEXT_VALUE("y")},   {"__name__", TEXT_VALUE("n")}};
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer binary = {0};
        sweep_begin(&sweep);
        struct snapshot *target = prometheus_target_create(resource, UNIT_COUNT(resource));
        if (target != NULL) {
            prometheus_write_protobuf(target, &binary);
        }
        assert_int_equal(target == NULL || binary.failed, sweep_end(&sweep));
        if (target != NULL) {
            struct buffer page = {0};
            prometheus_write_openmetrics(target, &page);
            assert_page(page, "# HELP target The attributes of the host and the agent.\n"
                              "# TYPE target info\n"
                              "target_info{a_b=\"1\\n;2\",key=\"y\",key_1st=\"x\",name=\"n\","
                              "z=\"true\"} 1\n");
        }
        buffer_deinit(&binary);
        snapshot_release(target);
    }
}

static const struct clash_case {
    const char *gauge;
    enum metric_type other; /* Of a metric that is named "m". */
    bool clashes;
} clash_cases[] = {
    {"m", METRIC_COUNTER, true},         {"m.total", METRIC_COUNTER, true},
    {"m.created", METRIC_COUNTER, true}, {"m.count", METRIC_COUNTER, false},
    {"m.sum", METRIC_HISTOGRAM, true},   {"m.bucket", METRIC_EXP_HISTOGRAM, true},
    {"m.sums", METRIC_HISTOGRAM, false}, {"m_total", METRIC_GAUGE, false},
};

static void finds_clashing_names(void **state)
{
    const struct clash_case *row = *state;
    const struct metric_info gauge = {.name = row->gauge, .type = METRIC_GAUGE};
    const struct metric_info other = {.name = "m", .type = row->other};
    assert_int_equal(prometheus_names_clash(&gauge, &other), row->clashes);
    assert_int_equal(prometheus_names_clash(&other, &gauge), row->clashes);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(negotiates, accept_cases),
        UNIT_TEST(names_openmetrics_families),
        UNIT_TEST(puts_the_newest_exemplar_on_its_bucket),
        UNIT_TEST(writes_durations_as_printf_does),
        UNIT_TEST(writes_a_delimited_family),
        UNIT_ROWS(writes_native_buckets, native_cases),
        UNIT_TEST(shows_any_resource_or_fails_whole),
        UNIT_ROWS(finds_clashing_names, clash_cases),
    };
    return UNIT_RUN(tests);
}
