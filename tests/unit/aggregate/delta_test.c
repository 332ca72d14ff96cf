#include "aggregate/delta.h"

#include <math.h>

#include "aggregate/metric.h"
#include "support/unit.h"

static const struct timeline timeline;
static const double bounds[] = {1, 10, 100};

struct rig {
    struct series_budget budget;
    struct metric_label label;
    struct metric *metric;
    struct snapshot *totals;
    struct snapshot *delta;
};

static void rig_init(struct rig *rig, enum metric_type type, size_t top, size_t max_series)
{
    *rig = (struct rig){
        .budget = {.limit = SIZE_MAX, .export_limit_bytes = SIZE_MAX, .interval = 1},
        .label = {"key", VALUE_STR, top},
    };
    struct metric_options options = {
        .info = {"m", "", "", type, bounds, type == METRIC_HISTOGRAM ? UNIT_COUNT(bounds) : 0},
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
    assert_true(metric_record(rig->metric, &label, value_uint(amount), now_ns));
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

static uint64_t draw(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *seed >> 33;
}

static const struct churn_case {
    const char *name;
    enum metric_type type;
    size_t top;
    size_t max_series;
} churn_cases[] = {
    {"a counter under top-K", METRIC_COUNTER, 3, 1000},
    {"a counter that overflows", METRIC_COUNTER, 0, 8},
    {"explicit buckets under top-K", METRIC_HISTOGRAM, 3, 1000},
    {"exponential buckets under top-K", METRIC_EXP_HISTOGRAM, 3, 1000},
    {"exponential buckets that overflow", METRIC_EXP_HISTOGRAM, 0, 8},
};

struct tally {
    uint64_t sum;
    uint64_t count;
    uint64_t up_to_bound; /* 100 for explicit buckets, and 1024 for exponential ones. */
};

static void tally_point(struct tally *tally, const struct snapshot_point *point, bool is_explicit)
{
    const struct histogram_point *histogram = point->histogram;
    if (histogram == NULL) {
        tally->sum += point->number.u;
        return;
    }
    uint64_t in_buckets = histogram->zero_count;
    tally->up_to_bound += histogram->zero_count;
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        double log_bound = ldexp(histogram->offset + (double)i + 1, -histogram->scale);
        in_buckets += histogram->buckets[i];
        tally->up_to_bound += (is_explicit ? i < 3 : log_bound <= 10) ? histogram->buckets[i] : 0;
    }
    assert_int_equal(in_buckets, histogram->count);
    tally->count += histogram->count;
    tally->sum += (uint64_t)histogram->sum;
}

/* Keys come and go within minutes, while readings are up to three hours apart. */
static void deltas_add_up_through_churn(void **state)
{
    const struct churn_case *row = *state;
    bool is_explicit = row->type == METRIC_HISTOGRAM;
    struct rig rig;
    struct tally given = {0};
    struct tally read = {0};
    uint64_t seed = 1;
    rig_init(&rig, row->type, row->top, row->max_series);
    for (int64_t minute = 1, due = 1; minute <= 3000; minute++) {
        int64_t now_ns = minute * NS_PER_MINUTE;
        for (int i = 0; i < 10; i++) {
            uint64_t amount = draw(&seed);
            amount >>= 8 + draw(&seed) % 24;
            record(&rig, (uint64_t)minute / 7 % 30 + draw(&seed) % 4, amount, now_ns);
            given.sum += amount;
            given.count += row->type != METRIC_COUNTER;
            given.up_to_bound +=
                row->type != METRIC_COUNTER && amount <= (is_explicit ? 100 : 1024);
        }
        metric_rank(rig.metric);
        metric_expire(rig.metric, now_ns);
        if (minute == due || minute == 3000) {
            const struct snapshot_metric *metric = read_delta(&rig, now_ns);
            for (size_t i = 0; i < metric->point_count; i++) {
                tally_point(&read, &metric->points[i], is_explicit);
            }
            assert_memory_equal(&read, &given, sizeof read);
            due += 1 + (int64_t)(draw(&seed) % 180);
        }
    }
    struct metric_stats stats = metric_read_stats(rig.metric);
    assert_true(stats.expired > 20);
    assert_true(row->top > 0 ? stats.weight_of_other > 0 : stats.overflowed > 0);
    rig_deinit(&rig);
}

static void a_delta_starts_where_the_last_ended_and_skips_idle_series(void **state)
{
    (void)state;
    struct rig rig;
    rig_init(&rig, METRIC_COUNTER, 0, 10);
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
    rig_init(&rig, METRIC_UPDOWN, 0, 10);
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
    rig_init(&rig, METRIC_EXP_HISTOGRAM, 0, 10);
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
    rig_init(&rig, METRIC_EXP_HISTOGRAM, 0, 1000);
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
        UNIT_ROWS(deltas_add_up_through_churn, churn_cases),
        UNIT_TEST(a_delta_starts_where_the_last_ended_and_skips_idle_series),
        UNIT_TEST(a_level_is_not_subtracted),
        UNIT_TEST(only_a_new_extreme_is_known),
        UNIT_TEST(reports_running_out_of_memory),
    };
    return UNIT_RUN(tests);
}
