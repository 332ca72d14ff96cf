#include "runtime/cpu_budget.h"

#include "support/unit.h"

enum { CHEAP, DEAR, DEARER, PACKS, NEVER = -1 };

/* An agent with a limit of 0.25. A running pack uses its cores, a tenth of them in its rules. */
static struct world {
    struct cpu_budget budget;
    struct cpu_reading now;
    struct pack_account packs[PACKS];
    double cores[PACKS];
    double other_cores;
    struct cpu_verdict verdict;
} world;

static void start(double limit, double cheap, double dear, double dearer)
{
    world = (struct world){.cores = {cheap, dear, dearer}};
    world.now = (struct cpu_reading){.packs = world.packs, .pack_count = PACKS};
    cpu_budget_init(&world.budget, limit, &world.now);
}

/* Returns the seconds until the next verdict, which it carries out, or NEVER. */
static int run(int seconds)
{
    for (int second = 1; second <= seconds; second++) {
        world.now.time_ns += NS_PER_SECOND;
        world.now.cpu_ns += (int64_t)(world.other_cores * 1e9);
        for (size_t i = 0; i < PACKS; i++) {
            double cores = world.packs[i].is_shed ? 0 : world.cores[i];
            world.now.cpu_ns += (int64_t)(cores * 1e9);
            world.packs[i].cost_ns += (uint64_t)(cores * 1e8);
        }
        if (!cpu_budget_is_due(&world.budget, world.now.time_ns)) {
            continue;
        }
        world.verdict = cpu_budget_review(&world.budget, &world.now);
        if (world.verdict.action == CPU_SHED || world.verdict.action == CPU_RESTORE) {
            world.packs[world.verdict.pack].is_shed = world.verdict.action == CPU_SHED;
        }
        if (world.verdict.action != CPU_CARRY_ON) {
            return second;
        }
    }
    return NEVER;
}

#define assert_next(seconds, expected_action, expected_pack)     \
    do {                                                         \
        assert_int_equal(run(100000), seconds);                  \
        assert_int_equal(world.verdict.action, expected_action); \
        assert_int_equal(world.verdict.pack, expected_pack);     \
    } while (0)

static void sheds_the_costliest_until_the_rest_fits(void **state)
{
    (void)state;
    start(0.25, 0.1, 0.3, 0.4);
    assert_next(15, CPU_SHED, DEARER);
    assert_float_equal(world.verdict.cores, 0.8, 1e-6);
    assert_float_equal(world.verdict.pack_cores, 0.04, 1e-6);
    assert_next(15, CPU_SHED, DEAR);
    world.cores[DEAR] = world.cores[DEARER] = 0.01;
    assert_next(45, CPU_RESTORE, DEARER);
    assert_next(15, CPU_RESTORE, DEAR);
    assert_int_equal(run(10000), NEVER);
}

static void bursts_shed_nothing(void **state)
{
    (void)state;
    start(0.25, 0.24, 0, 0);
    for (int i = 0; i < 100; i++) {
        world.cores[DEAR] = 2;
        assert_int_equal(run(10), NEVER);
        world.cores[DEAR] = 0;
        assert_int_equal(run(5), NEVER);
    }
}

static void only_the_time_above_the_limit_counts(void **state)
{
    (void)state;
    start(0.25, 0.2, 0, 0);
    assert_int_equal(run(1000), NEVER);
    world.cores[DEAR] = 0.3;
    assert_next(15, CPU_SHED, DEAR);
}

static void the_wait_doubles_up_to_an_hour_and_is_forgiven(void **state)
{
    (void)state;
    static const int minutes[] = {1, 2, 4, 8, 16, 32, 60, 60};
    start(0.25, 0.1, 0.5, 0);
    for (size_t i = 0; i < UNIT_COUNT(minutes); i++) {
        assert_next(15, CPU_SHED, DEAR);
        assert_next(60 * minutes[i], CPU_RESTORE, DEAR);
    }
    world.cores[DEAR] = 0;
    assert_int_equal(run(3600), NEVER);
    world.cores[DEAR] = 0.5;
    assert_next(15, CPU_SHED, DEAR);
    assert_next(60, CPU_RESTORE, DEAR);
}

static void nothing_is_restored_close_to_the_limit(void **state)
{
    (void)state;
    start(0.25, 0.21, 0.5, 0);
    assert_next(15, CPU_SHED, DEAR);
    assert_int_equal(run(10000), NEVER);
    world.cores[CHEAP] = 0.19;
    assert_next(15, CPU_RESTORE, DEAR);
}

static void packs_are_not_blamed_for_other_work(void **state)
{
    (void)state;
    start(0.25, 0.01, 0, 0);
    for (int i = 0; i < 2; i++) {
        world.other_cores = 1;
        assert_int_equal(run(1000), 15);
        assert_int_equal(world.verdict.action, CPU_NO_CULPRIT);
        assert_int_equal(run(1500), NEVER);
        world.other_cores = 0;
        assert_int_equal(run(15), NEVER);
    }
}

static void zero_is_no_limit(void **state)
{
    (void)state;
    start(0, 1, 1, 1);
    assert_int_equal(run(1000), NEVER);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(sheds_the_costliest_until_the_rest_fits),
        UNIT_TEST(bursts_shed_nothing),
        UNIT_TEST(only_the_time_above_the_limit_counts),
        UNIT_TEST(the_wait_doubles_up_to_an_hour_and_is_forgiven),
        UNIT_TEST(nothing_is_restored_close_to_the_limit),
        UNIT_TEST(packs_are_not_blamed_for_other_work),
        UNIT_TEST(zero_is_no_limit),
    };
    return UNIT_RUN(tests);
}
