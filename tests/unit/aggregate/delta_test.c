#include "aggregate/delta.h"

#include <math.h>

#include "aggregate/metric.h"
#include "support/unit.h"

static const struct timeline timeline;

struct rig {
    struct series_budget budget;
    struct metric_label label;
    struct metric *metric;
    struct snapshot *totals;
    struct snapshot *delta;
};

static void rig_init(struct rig *rig, enum metric_type type, size_t max_series)
{
    *rig = (struct rig){
        .budget = {.limit = SIZE_MAX, .export_limit_bytes = SIZE_MAX, .interval = 1},
        .label = {"key", VALUE_STR, 0},
    };
    struct metric_options options = {
        .info = {"m", "", "", type, NULL, 0},
        .labels = &rig->label,
        .label_count = 1,
        .max_series = max_series,
        .is_integral = true,
    };
    rig->metric = metric_create(&options, &rig->budget, &timeline);
    assert_non_null(rig->metric);
}

static void rig_deinit(struct rig *rig)
{
    metric_destroy(rig->metric);
    snapshot_release(rig->totals);
    snapshot_release(rig->delta);
}

static void record(struct rig *rig, uint64_t key, uint64_t amount, int64_t now_ns)
{
    struct value label = value_uint(key);
    assert_true(metric_record(rig->metric, &label, value_uint(amount), now_ns, NULL));
}

static struct snapshot *collect(const struct rig *rig, int64_t now_ns)
{
    struct snapshot *totals = snapshot_create(now_ns);
    metric_collect(rig->metric, totals);
    totals = snapshot_finish(totals);
    assert_non_null(totals);
    return totals;
}

/* NULL if nothing is new. */
static const struct snapshot_metric *read_delta(struct rig *rig, int64_t now_ns)
{
    struct snapshot *totals = collect(rig, now_ns);
    snapshot_release(rig->delta);
    rig->delta = delta_between(rig->totals, totals);
    assert_non_null(rig->delta);
    snapshot_release(rig->totals);
    rig->totals = totals;
    rig->budget.interval++;
    return rig->delta->metrics;
}

static void a_delta_starts_where_the_last_ended_and_skips_idle_series(void **state)
{
    (void)state;
    struct rig rig;
    rig_init(&rig, METRIC_COUNTER, 10);
    record(&rig, 1, 5, 10);
    record(&rig, 2, 7, 10);
    assert_int_equal(read_delta(&rig, 20)->points[0].start_unix_ns, 10);
    record(&rig, 2, 3, 25);
    const struct snapshot_metric *metric = read_delta(&rig, 30);
    assert_int_equal(metric->point_count, 1);
    assert_int_equal(metric->points[0].number.i, 3);
    assert_int_equal(metric->points[0].start_unix_ns, 20);
    assert_null(read_delta(&rig, 40));
    rig_deinit(&rig);
}

static void a_level_is_not_subtracted(void **state)
{
    (void)state;
    struct rig rig;
    rig_init(&rig, METRIC_UPDOWN, 10);
    record(&rig, 1, 5, 10);
    read_delta(&rig, 20);
    const struct snapshot_point *point = read_delta(&rig, 30)->points;
    assert_int_equal(point->number.i, 5);
    assert_int_equal(point->start_unix_ns, 10);
    rig_deinit(&rig);
}

static void only_a_new_extreme_is_known(void **state)
{
    (void)state;
    struct rig rig;
    rig_init(&rig, METRIC_EXP_HISTOGRAM, 10);
    record(&rig, 1, 5, 10);
    read_delta(&rig, 20);
    record(&rig, 1, 900, 25);
    const struct histogram_point *histogram = read_delta(&rig, 30)->points[0].histogram;
    assert_true(isnan(histogram->min) && histogram->max == 900);
    assert_int_equal(histogram->bucket_count, 1);
    rig_deinit(&rig);
}

static void reports_running_out_of_memory(void **state)
{
    (void)state;
    struct rig rig;
    rig_init(&rig, METRIC_EXP_HISTOGRAM, 1000);
    for (uint64_t key = 0; key < 500; key++) {
        record(&rig, key, key, 10);
    }
    rig.totals = collect(&rig, 20);
    uint64_t nth = 0;
    while (rig.delta == NULL) {
        mem_fail_at(++nth, false);
        rig.delta = delta_between(NULL, rig.totals);
        mem_fail_at(0, false);
    }
    assert_true(nth > 2);
    assert_int_equal(rig.delta->metrics->point_count, 500);
    rig_deinit(&rig);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_delta_starts_where_the_last_ended_and_skips_idle_series),
        UNIT_TEST(a_level_is_not_subtracted),
        UNIT_TEST(only_a_new_extreme_is_known),
        UNIT_TEST(reports_running_out_of_memory),
    };
    return UNIT_RUN(tests);
}
