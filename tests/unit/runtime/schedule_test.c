#include "runtime/schedule.h"

#include "support/unit.h"

static void first_exports_cover_the_interval_evenly(void **state)
{
    (void)state;
    unsigned hosts_at[60] = {0};
    for (uint64_t draw = 0; draw < 600; draw++) {
        int64_t first = schedule_first_ns(60, UINT64_MAX - draw);
        assert_in_range(first, 30, 89);
        hosts_at[first % 60]++;
    }
    for (size_t i = 0; i < UNIT_COUNT(hosts_at); i++) {
        assert_int_equal(hosts_at[i], 10);
    }
}

static void a_late_export_keeps_the_place(void **state)
{
    (void)state;
    assert_int_equal(schedule_next_ns(60, 37, 37), 97);
    assert_int_equal(schedule_next_ns(60, 37, 96), 97);
    assert_int_equal(schedule_next_ns(60, 37, 97), 157);
    assert_int_equal(schedule_next_ns(60, 37, 600), 637);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(first_exports_cover_the_interval_evenly),
        UNIT_TEST(a_late_export_keeps_the_place),
    };
    return UNIT_RUN(tests);
}
