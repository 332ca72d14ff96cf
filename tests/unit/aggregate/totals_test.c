/* A metric with random options lives through random measurements, rankings, idle times, reloads,
 * readings, steps of the clock and failed allocations. A plain table of all that it was given says
 * what must come out. */
#include <math.h>

#include "aggregate/delta.h"
#include "aggregate/metric.h"
#include "support/random.h"
#include "support/unit.h"

enum { SEEDS = 25, STEPS = 4000, NAMES = 200, CODES = 3, OTHER = NAMES, OVERFLOWED, SLOTS };

static struct timeline timeline;
static const double bounds[] = {1, 10, 1024};

struct total {
    uint64_t sum;
    uint64_t count;
    uint64_t up_to_1024;
};

/* By the two labels. The overflow series has the code 0. */
struct table {
    struct total cells[SLOTS][CODES];
};

struct world {
    uint64_t seed;
    int64_t now_ns;
    struct metric_label labels[2];
    struct metric_options options;
    struct series_budget budgets[2];
    struct series_budget *budget;
    struct metric *metric;
    struct snapshot *last_reading;
    uint64_t serials[SLOTS][CODES];
    struct table given;
    struct table deltas;
    struct table standing; /* The last value of each series, */
    struct table ended;    /* and of those that had its labels before. */
};

static void add_total(struct total *total, struct total more)
{
    total->sum += more.sum;
    total->count += more.count;
    total->up_to_1024 += more.up_to_1024;
}

static struct total total_of(const struct snapshot_point *point, enum metric_type type)
{
    const struct histogram_point *histogram = point->histogram;
    if (histogram == NULL) {
        return (struct total){.sum = point->number.u};
    }
    struct total total = {(uint64_t)histogram->sum, histogram->zero_count, histogram->zero_count};
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        bool is_low = type == METRIC_HISTOGRAM
                          ? i < UNIT_COUNT(bounds)
                          : ldexp(histogram->offset + (double)i + 1, -histogram->scale) <= 10;
        total.count += histogram->buckets[i];
        total.up_to_1024 += is_low ? histogram->buckets[i] : 0;
    }
    assert_int_equal(total.count, histogram->count);
    return total;
}

static size_t name_of(const struct snapshot_point *point)
{
    if (strcmp(point->attributes[0].key, METRIC_OVERFLOW_LABEL) == 0) {
        return OVERFLOWED;
    }
    const char *text = point->attributes[0].value.text;
    return strcmp(text, "other") == 0 ? OTHER : strtoul(text, NULL, 10);
}

static size_t code_of(const struct snapshot_point *point)
{
    return point->attribute_count == 2 ? point->attributes[1].value.u : 0;
}

static void measure(struct world *world)
{
    /* A few names are heavy, and which ones they are changes each hour. */
    uint64_t spread = random_below(&world->seed, 2) == 0 ? 4 : NAMES;
    uint64_t hour = (uint64_t)(world->now_ns / (60 * NS_PER_MINUTE));
    uint64_t name = (hour + random_below(&world->seed, spread)) % NAMES;
    uint64_t code = random_below(&world->seed, CODES);
    uint64_t amount = random_next(&world->seed);
    amount >>= 41 + random_below(&world->seed, 23);
    const struct value labels[] = {value_uint(name), value_uint(code)};
    mem_fail_at(random_below(&world->seed, 50) == 0, random_below(&world->seed, 2) == 0);
    assert_true(metric_record(world->metric, labels, value_uint(amount), world->now_ns, NULL));
    mem_fail_at(0, false);
    bool has_buckets = world->options.info.type != METRIC_COUNTER;
    add_total(&world->given.cells[name][code],
              (struct total){amount, has_buckets, has_buckets && amount <= 1024});
}

static struct metric *create_metric(struct world *world)
{
    world->budget = &world->budgets[world->budget == &world->budgets[0]];
    world->options.max_series += random_below(&world->seed, 3);
    struct metric *metric = metric_create(&world->options, world->budget, &timeline);
    assert_non_null(metric);
    return metric;
}

static void reload(struct world *world)
{
    struct metric *old = world->metric;
    const struct series_budget *old_budget = world->budget;
    world->metric = create_metric(world);
    *world->budget = *old_budget;
    world->budget->used = world->budget->export_bytes = 0;
    metric_inherit(world->metric, old);
    metric_destroy(old);
    assert_int_equal(old_budget->used + old_budget->export_bytes, 0);
}

static void note_series(struct world *world, const struct snapshot_metric *metric)
{
    for (size_t i = 0; metric != NULL && i < metric->point_count; i++) {
        const struct snapshot_point *point = &metric->points[i];
        size_t name = name_of(point);
        size_t code = code_of(point);
        assert_true(i == 0 || snapshot_compare_points(point - 1, point) < 0);
        if (world->serials[name][code] != point->serial) {
            world->serials[name][code] = point->serial;
            add_total(&world->ended.cells[name][code], world->standing.cells[name][code]);
        }
        world->standing.cells[name][code] = total_of(point, metric->info.type);
    }
}

static void note_deltas(struct world *world, const struct snapshot_metric *metric)
{
    for (size_t i = 0; metric != NULL && i < metric->point_count; i++) {
        const struct snapshot_point *point = &metric->points[i];
        add_total(&world->deltas.cells[name_of(point)][code_of(point)],
                  total_of(point, metric->info.type));
    }
}

/* What a name lacks is under "other" with the same code, or has overflowed. */
static void check_tables(const struct world *world)
{
    struct total all_given = {0};
    struct total all_read = {0};
    for (size_t code = 0; code < CODES; code++) {
        uint64_t lacking = 0;
        for (size_t name = 0; name < SLOTS; name++) {
            struct total given = world->given.cells[name][code];
            struct total read = world->ended.cells[name][code];
            add_total(&read, world->standing.cells[name][code]);
            assert_memory_equal(&read, &world->deltas.cells[name][code], sizeof read);
            assert_true(name >= NAMES || (read.sum <= given.sum && read.count <= given.count));
            lacking += name < NAMES ? given.sum - read.sum : 0;
            add_total(&all_given, given);
            add_total(&all_read, read);
        }
        assert_true(world->deltas.cells[OTHER][code].sum <=
                    (world->labels[0].top > 0 ? lacking : 0));
    }
    assert_memory_equal(&all_read, &all_given, sizeof all_read);
}

static void take_reading(struct world *world)
{
    struct snapshot *totals = snapshot_create(timeline_export(&timeline, world->now_ns));
    metric_collect(world->metric, totals);
    totals = snapshot_finish(totals);
    assert_non_null(totals);
    struct snapshot *delta = delta_between(world->last_reading, totals);
    assert_non_null(delta);
    note_series(world, totals->metrics);
    note_deltas(world, delta->metrics);
    snapshot_release(delta);
    snapshot_release(world->last_reading);
    world->last_reading = totals;
    world->budget->interval++;

    check_tables(world);
    assert_true(metric_read_stats(world->metric).series <= world->options.max_series);
    assert_true(world->budget->used <= world->budget->limit);
}

static void take_step(struct world *world)
{
    uint64_t choice = random_below(&world->seed, 200);
    if (choice == 0) {
        reload(world);
    } else if (choice == 1) {
        take_reading(world);
    } else if (choice == 2) {
        timeline.export_origin_ns = (int64_t)random_below(&world->seed, 1000) * NS_PER_MINUTE;
    } else if (choice < 9) {
        world->now_ns += (int64_t)random_below(&world->seed, 20) * NS_PER_MINUTE;
        metric_rank(world->metric);
        metric_expire(world->metric, world->now_ns);
    } else {
        measure(world);
    }
}

static struct metric_stats live(enum metric_type type, uint64_t seed)
{
    static struct world world;
    world = (struct world){.seed = seed,
                           .labels = {{"name", VALUE_STR, seed % 4 * 2}, {"code", VALUE_INT, 0}}};
    world.options = (struct metric_options){
        .info = {"m", "", "", type, bounds, type == METRIC_HISTOGRAM ? UNIT_COUNT(bounds) : 0},
        .labels = world.labels,
        .label_count = UNIT_COUNT(world.labels),
        .max_series = seed % 3 == 0 ? 10 : 1000,
        .is_integral = true};
    world.metric = create_metric(&world);
    *world.budget = (struct series_budget){
        .limit = seed % 5 == 0 ? 100 : SIZE_MAX, .export_limit_bytes = SIZE_MAX, .interval = 1};
    for (int step = 0; step < STEPS; step++) {
        take_step(&world);
    }
    take_reading(&world);
    struct metric_stats stats = metric_read_stats(world.metric);
    metric_destroy(world.metric);
    snapshot_release(world.last_reading);
    assert_int_equal(world.budget->used + world.budget->export_bytes, 0);
    return stats;
}

static const struct type_case {
    const char *name;
    enum metric_type type;
} type_cases[] = {
    {"a counter", METRIC_COUNTER},
    {"explicit buckets", METRIC_HISTOGRAM},
    {"exponential buckets", METRIC_EXP_HISTOGRAM},
};

static void totals_hold_and_deltas_add_up(void **state)
{
    const struct type_case *row = *state;
    unsigned expiring = 0;
    unsigned overflowing = 0;
    unsigned ranked = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct metric_stats stats = live(row->type, seed);
        expiring += stats.expired > 0;
        overflowing += stats.overflowed > 0;
        ranked += stats.weight_of_other > 0;
    }
    assert_true(expiring > SEEDS / 3 && overflowing > SEEDS / 3 && ranked > SEEDS / 3);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(totals_hold_and_deltas_add_up, type_cases),
    };
    return UNIT_RUN(tests);
}
