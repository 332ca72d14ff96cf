#include "support/unit.h"

#include <float.h>
#include <math.h>

#include "aggregate/histogram.h"
#include "aggregate/prometheus_name.h"
#include "support/random.h"

/* From the definition: bucket i covers (base^i, base^(i+1)], with base = 2^(2^-scale). */
static const struct index_case {
    const char *name;
    int32_t scale;
    double value;
    int32_t index;
} index_cases[] = {
    {"one", 0, 1, -1},
    {"an upper edge", 0, 2, 0},
    {"inside", 0, 3, 1},
    {"an edge at a fine scale", 3, 2, 7},
    {"ten", 3, 10, 26},
    {"a thousandth", 3, 0.001, -80},
    {"an edge at a coarse scale", -1, 4, 0},
    {"past it", -1, 5, 1},
    {"below one at a coarse scale", -1, 0.3, -1},
    {"just above a power of two", 20, 1024 * (1 + DBL_EPSILON), 10 << 20},
};

static void finds_exponential_buckets(void **state)
{
    const struct index_case *row = *state;
    assert_int_equal(histogram_exp_index(row->value, row->scale), row->index);
}

static void a_value_on_a_bound_belongs_below_it(void **state)
{
    (void)state;
    const struct metric_info info = {
        .type = METRIC_HISTOGRAM, .bounds = (const double[]){1, 5}, .bound_count = 2};
    struct histogram *histogram = mem_zalloc(histogram_size(&info));
    const double values[] = {1, 0, 1.5, 5, 4, 5.5};
    for (size_t i = 0; i < UNIT_COUNT(values); i++) {
        histogram_record(histogram, &info, values[i]);
    }
    struct histogram_point point = histogram_view(histogram, &info);
    assert_int_equal(point.bucket_count, 3);
    assert_memory_equal(point.buckets, ((const uint64_t[]){2, 3, 1}), 3 * sizeof(uint64_t));
    assert_true(point.min == 0 && point.max == 5.5);
    mem_free(histogram);
}

/* At 16 buckets to a doubling, 1 to 1000 would take 161 of them, one more than there are. */
static void lowers_the_scale_and_keeps_every_count(void **state)
{
    (void)state;
    const struct metric_info info = {.type = METRIC_EXP_HISTOGRAM};
    struct histogram *histogram = mem_zalloc(histogram_size(&info));
    for (int i = 0; i <= 1000; i++) {
        histogram_record(histogram, &info, (i * 389 + 500) % 1001);
    }
    struct histogram_point point = histogram_view(histogram, &info);
    assert_int_equal(point.scale, 3);
    assert_int_equal(point.offset, -1);
    assert_int_equal(point.zero_count, 1);
    uint64_t below = 0;
    for (size_t i = 0; i < point.bucket_count; i++) {
        below += point.buckets[i];
        assert_int_equal(below, (uint64_t)fmin(1000, pow(2, (double)i / 8)));
    }
    assert_int_equal(below, 1000);
    assert_true(fabs(histogram_quantile(&point, 0.5) / 500 - 1) < 0.01);

    histogram_record(histogram, &info, DBL_MAX);
    histogram_record(histogram, &info, DBL_TRUE_MIN);
    assert_int_equal(histogram_view(histogram, &info).scale, -4);
    mem_free(histogram);
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The finest scale at which the values fit, and each bucket's count, from the definition. */
static void check_buckets(const struct histogram_point *point, const double *sorted, size_t count)
{
    size_t below = point->zero_count;
    assert_true((below == 0 || sorted[below - 1] == 0) && sorted[below] > 0);
    double octaves = log2(sorted[count - 1]) - log2(sorted[below]);
    assert_true(point->scale == HISTOGRAM_MAX_SCALE ||
                ldexp(octaves, point->scale + 1) > HISTOGRAM_EXP_BUCKETS - 1.001);
    assert_true(point->bucket_count <= HISTOGRAM_EXP_BUCKETS);
    for (size_t i = 0; i < point->bucket_count; i++) {
        double edge = exp2(ldexp(point->offset + (double)i + 1, -point->scale));
        below += point->buckets[i];
        assert_true(sorted[below - 1] <= edge * (1 + 1e-12));
        assert_true(below == count || sorted[below] > edge * (1 - 1e-12));
    }
    assert_int_equal(below, count);
}

static void quantiles_stay_within_a_bucket_of_the_true_ones(void **state)
{
    (void)state;
    enum { MAX_VALUES = 1000 };
    const struct metric_info info = {.type = METRIC_EXP_HISTOGRAM};
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        double values[MAX_VALUES];
        size_t count = 1 + random_below(&seed, round % 2 == 0 ? 10 : MAX_VALUES);
        double lowest = (double)random_below(&seed, 80) - 40;
        double octaves = ldexp(1, (int)random_below(&seed, 24) - 14);
        struct histogram *histogram = mem_zalloc(histogram_size(&info));
        for (size_t i = 0; i < count; i++) {
            /* Skewed, with zeros and powers of two among them. */
            double place = lowest + octaves * pow(ldexp((double)random_next(&seed), -64), 3);
            uint64_t kind = random_below(&seed, 20);
            values[i] = kind == 0 && i > 0 ? 0 : exp2(kind == 1 ? floor(place) : place);
            histogram_record(histogram, &info, values[i]);
        }
        qsort(values, count, sizeof *values, ascending);
        struct histogram_point point = histogram_view(histogram, &info);
        assert_true(point.min == values[0] && point.max == values[count - 1]);
        check_buckets(&point, values, count);
        double width = exp2(ldexp(1, -point.scale)) * (1 + 1e-12);
        for (size_t part = 0; part <= 128; part++) {
            double truth = values[part == 0 ? 0 : (part * count + 127) / 128 - 1];
            double estimate = histogram_quantile(&point, (double)part / 128);
            assert_true(estimate <= truth * width && estimate >= truth / width);
        }
        mem_free(histogram);
    }
}

static const struct name_case {
    const char *expected;
    const char *name;
    const char *unit;
    enum metric_type type;
} name_cases[] = {
    {"system_disk_io_bytes_total", "system.disk.io", "By", METRIC_COUNTER},
    {"a_b_seconds", "a.-/b", "s", METRIC_HISTOGRAM},
    {"wait_seconds_total", "wait.seconds.total", "s", METRIC_COUNTER},
    {"requests_total", "requests", "{request}", METRIC_COUNTER},
    {"flow_bytes_per_second", "flow", "By/s", METRIC_GAUGE},
    {"flow_per_second", "flow", "{packet}/s", METRIC_GAUGE},
    {"hit_ratio", "hit", "1", METRIC_GAUGE},
    {"hits_total", "hits", "1", METRIC_COUNTER},
    {"kilobytes_bytes", "kilobytes", "By", METRIC_UPDOWN},
};

static void translates_names(void **state)
{
    const struct name_case *row = *state;
    char name[PROMETHEUS_NAME_SIZE];
    const struct metric_info info = {.name = row->name, .unit = row->unit, .type = row->type};
    assert_string_equal(prometheus_name_of_metric(&info, name), row->expected);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(finds_exponential_buckets, index_cases),
        UNIT_TEST(a_value_on_a_bound_belongs_below_it),
        UNIT_TEST(lowers_the_scale_and_keeps_every_count),
        UNIT_TEST(quantiles_stay_within_a_bucket_of_the_true_ones),
        UNIT_ROWS(translates_names, name_cases),
    };
    return UNIT_RUN(tests);
}
