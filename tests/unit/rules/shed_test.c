#include "support/unit.h"

#include "rig.h"

static const char pack[] =
    "tables: {rows: {put: {from: t/1, if: S == 'put', key: N, set: {n: N}}}}\n"
    "spans: {s: {start: {from: t/1, if: S == 'start', key: N},\n"
    "            stop: {from: t/1, if: S == 'stop', key: N}}}\n"
    "metrics:\n"
    "- {counter: events, from: t/1}\n"
    "- {counter: stopped, from: span/s}\n"
    "- {counter: found, from: t/1, if: \"S == 'find' && rows[N].n == N\"}\n"
    "- {gauge: level, from: rows/rows, value: n}";

static void a_shed_pack_stands_still_and_joins_nothing_stale(void **state)
{
    (void)state;
    rig_open(pack);
    rig_send_test(7, "put");
    rig_send_test(7, "find");
    rig_send_test(7, "start");
    assert_metric("level", "", 7);

    engine_shed(rig.engine, 0, true, NULL);
    rig_send_test(7, "stop");
    rig_send_test(7, "start");
    assert_metric("events", "", 3);
    assert_int_equal(rig_count_series("level"), 0);
    assert_metric("etwmeter.pack.up", "", 0);
    assert_metric("etwmeter.pack.shed", "", 1);
    assert_metric("etwmeter.spans.ended", "outcome=lost", 1);

    engine_shed(rig.engine, 0, false, NULL);
    rig_send_test(7, "stop");
    rig_send_test(7, "find");
    rig_send_test(9, "put");
    assert_metric("events", "", 6);
    assert_metric("stopped", "", 0);
    assert_metric("found", "", 1);
    assert_metric("level", "", 9);
    assert_metric("etwmeter.pack.up", "", 1);
    assert_metric("etwmeter.pack.shed", "", 0);
    rig_close();
}

static void a_lent_table_rests_with_its_last_reader(void **state)
{
    (void)state;
    struct placement placements[32] = {{0}};
    rig_open("metrics: [{counter: n, from: t/1, labels: {name: 'proc[N].name'}}]");
    engine_shed(rig.engine, 0, true, placements);
    engine_shed(rig.engine, 0, false, placements);
    size_t rundowns = 0;
    for (size_t i = 0; i < UNIT_COUNT(placements); i++) {
        rundowns += placements[i].lacks_rundown;
    }
    assert_int_equal(rundowns, 2); /* Kernel-Process, and the kernel's class. */
    rig_close();
}

static uint64_t readings;

static uint64_t microsecond_a_reading(void)
{
    return 1000 * ++readings;
}

static void a_sample_of_the_events_gives_the_cost(void **state)
{
    (void)state;
    enum { EVENTS = 100000 };
    rig.options.stopwatch = microsecond_a_reading;
    rig_open("metrics: [{counter: a, from: t/1}, {counter: b, from: t/1}]");
    for (uint32_t i = 0; i < EVENTS; i++) {
        rig_send_test(i, "");
    }
    /* The events since the last timed one are still to be charged. */
    assert_in_range(llround(rig_read("etwmeter.pack.cpu", "pack=p") / 2e-6), EVENTS - 256, EVENTS);
    assert_in_range(readings, 1, EVENTS / 30);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_shed_pack_stands_still_and_joins_nothing_stale),
        UNIT_TEST(a_lent_table_rests_with_its_last_reader),
        UNIT_TEST(a_sample_of_the_events_gives_the_cost),
    };
    return UNIT_RUN(tests);
}
