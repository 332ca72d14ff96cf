#include "event/clock.h"

#include "support/unit.h"

#define ORIGIN INT64_C(1295820397476858500)

static const struct time_case {
    const char *name;
    int64_t origin_stamp;
    int64_t hz;
    int64_t stamp;
    int64_t unix_ns;
} time_cases[] = {
    {"the origin itself", 500, 1818300, 500, ORIGIN},
    {"10 MHz", 500, 10000000, 512, ORIGIN + 1200},
    {"one second at an odd rate", 500, 1818300, 1818800, ORIGIN + 1000000000},
    {"549.96 ns rounds down", 500, 1818300, 501, ORIGIN + 500},
    {"-549.96 ns rounds down too", 500, 1818300, 499, ORIGIN - 600},
    {"299 cycles at 3 GHz are under 100 ns", 0, 3000000000, 299, ORIGIN},
    {"300 cycles at 3 GHz", 0, 3000000000, 300, ORIGIN + 100},
    {"a year of cycles does not overflow", 0, 3000000000, INT64_C(94608000000000300),
     ORIGIN + INT64_C(31536000000000100)},
    {"the highest rate", 0, EVENT_CLOCK_MAX_HZ, EVENT_CLOCK_MAX_HZ - 1, ORIGIN + 999999900},
    {"the far future stops at the end", -5, 1, INT64_MAX, INT64_MAX},
    {"the far past stays in the past", 5, 1, INT64_MIN, INT64_MIN + ORIGIN},
};

static void converts_stamps(void **state)
{
    const struct time_case *row = *state;
    struct event_clock clock = {row->origin_stamp, ORIGIN, row->hz, 7};
    assert_int_equal(event_clock_time(&clock, row->stamp), row->unix_ns);
}

static const struct ticks_case {
    const char *name;
    int64_t hz;
    int64_t ticks;
    int64_t ns;
} ticks_cases[] = {
    {"10 MHz", 10000000, 25, 2500},
    {"finer than 100 ns", 1818300, 1, 549},
    {"whole seconds and a rest", 1818300, 3636601, 2000000549},
    {"the highest rate", EVENT_CLOCK_MAX_HZ, EVENT_CLOCK_MAX_HZ - 1, 999999999},
    {"too long stops at the end", 1, INT64_MAX, INT64_MAX},
};

static void converts_counter_ticks(void **state)
{
    const struct ticks_case *row = *state;
    struct event_clock clock = {.stamp_hz = 7, .counter_hz = row->hz};
    assert_int_equal(event_clock_ticks(&clock, row->ticks), row->ns);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(converts_stamps, time_cases),
        UNIT_ROWS(converts_counter_ticks, ticks_cases),
    };
    return UNIT_RUN(tests);
}
