#include "samples.h"

#include "support/unit.h"

static void add(struct snapshot *snapshot, struct metric_info info, struct snapshot_point point)
{
    point.start_unix_ns = 1000;
    snapshot_add_metric(snapshot, &info, 2);
    snapshot_add_point(snapshot, &point);
}

struct snapshot *sample_snapshot(void)
{
    const struct attribute labels[] = {{"disk.name", TEXT_VALUE("C:")},
                                       {"code", value_int(-5)},
                                       {"ok", value_bool(false)},
                                       {"share", value_float(0.5)}};
    static const double bounds[] = {0.005, 1};
    static const uint64_t counts[] = {2, 0, 1};
    const struct histogram_point fixed = {
        .count = 3, .sum = 2.5, .min = 0, .max = 2.5, .buckets = counts, .bucket_count = 3};
    /* One zero, two in (0.5, 0.71], and one in (1, 1.41]. */
    const struct histogram_point scaled = {4, 2.625, 0, 1.25, counts, 3, 1, -2, 1};

    struct snapshot *snapshot = snapshot_create(2000);
    add(snapshot, (struct metric_info){"disk.io", "By", "Bytes moved.", METRIC_COUNTER, NULL, 0},
        (struct snapshot_point){labels, 4, .number = value_int(INT64_MAX)});
    snapshot_add_point(snapshot,
                       &(struct snapshot_point){.start_unix_ns = 1000, .number = value_int(0)});
    add(snapshot, (struct metric_info){"open", "{file}", "", METRIC_UPDOWN, NULL, 0},
        (struct snapshot_point){.number = value_int(-3)});
    add(snapshot, (struct metric_info){"load", "1", "Load.", METRIC_GAUGE, NULL, 0},
        (struct snapshot_point){.number = value_float(0.1)});
    add(snapshot, (struct metric_info){"wait", "s", "Waits.", METRIC_HISTOGRAM, bounds, 2},
        (struct snapshot_point){labels, 1, .histogram = &fixed});
    add(snapshot, (struct metric_info){"pause", "s", "Pauses.", METRIC_EXP_HISTOGRAM, NULL, 0},
        (struct snapshot_point){labels, 1, .histogram = &scaled});
    snapshot = snapshot_finish(snapshot);
    assert_non_null(snapshot);
    return snapshot;
}

struct span_batch sample_spans(size_t count, size_t padding)
{
    char *text = mem_alloc(padding);
    assert_non_null(text);
    memset(text, 'x', padding);
    const struct attribute attribute = {"pad", value_str(text, padding)};
    struct span_batch batch = {0};
    for (size_t i = 0; i < count; i++) {
        const struct span_record span = {.trace_id = "0123456789abcdef",
                                         .span_id = "ABCDEFGH",
                                         .name = TEXT_VALUE("GET"),
                                         .kind = SPAN_KIND_SERVER,
                                         .failed = i == 1,
                                         .start_unix_ns = (int64_t)i,
                                         .end_unix_ns = (int64_t)i + 10,
                                         .attributes = &attribute,
                                         .attribute_count = 1};
        assert_true(span_batch_add(&batch, &span));
    }
    mem_free(text);
    return batch;
}

void assert_balanced(struct otlp_stats stats)
{
    assert_int_equal(stats.accepted,
                     stats.delivered + otlp_stats_lost(&stats) + stats.superseded + stats.queued);
    assert_int_equal(stats.queued == 0, stats.queued_bytes + stats.disk_bytes == 0);
}
