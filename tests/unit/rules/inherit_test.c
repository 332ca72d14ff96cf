/* What an engine takes over from the one before it. */
#include "support/unit.h"

#include "aggregate/delta.h"
#include "rig.h"

#define COUNTER(rest) "metrics: [{counter: n, from: t/1" rest "}]\n"
#define PARAMS(a, b) "params: {a: " a ", b: " b "}\n"
#define MAPS(x, y) "maps: {x: {1: " x "}, y: {1: " y "}}\n"
#define TABLE(options, column)                                                   \
    "tables: {a: {" options "put: {from: t/1, key: N, set: {s: " column "}}}}\n" \
    "metrics: [{counter: seen, from: t/2, labels: {s: \"a[N].s ?? 'none'\"}}]\n"
#define SPAN(options, stop)                                                         \
    "spans: {s: {" options "key: N, start: {from: t/1}, stop: {from: " stop "}}}\n" \
    "metrics: [{histogram: d, unit: s, from: span/s, value: $duration}]\n"

static struct placement placements[1];

static struct engine_heritage reload(const char *text)
{
    struct rig old = rig;
    rig = (struct rig){.options = old.options, .now_ns = old.now_ns};
    rig_open(text);
    placements[0] = (struct placement){0};
    struct engine_heritage heritage =
        engine_inherit(rig.engine, old.engine, placements, RIG_START_NS + rig.now_ns);
    struct rig heir = rig;
    rig = old;
    rig_close();
    rig = heir;
    return heritage;
}

static void send_second(uint32_t n)
{
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(n)));
}

static const struct edit {
    const char *name;
    const char *before;
    const char *after;
    bool keeps;
} edits[] = {
    {"nothing", COUNTER(""), COUNTER(""), true},
    {"layout", COUNTER(""), "metrics:\n  # Why.\n  - from: t/1\n    counter: n\n", true},
    {"help and max", COUNTER(""), COUNTER(", help: Events., max: 5"), true},
    {"a metric before it", COUNTER(""),
     "metrics: [{counter: m, from: t/1}, {counter: n, from: t/1}]", true},
    {"an unused param", PARAMS("0", "0") COUNTER(", if: N > param.a"),
     PARAMS("0", "9") COUNTER(", if: N > param.a"), true},
    {"an unused map", MAPS("a", "a") COUNTER(", labels: {l: 'x[N]'}"),
     MAPS("a", "b") COUNTER(", labels: {l: 'x[N]'}"), true},
    {"its param", PARAMS("5", "0") COUNTER(", if: N < param.a"),
     PARAMS("6", "0") COUNTER(", if: N < param.a"), false},
    {"its map", MAPS("a", "a") COUNTER(", labels: {l: 'x[N]'}"),
     MAPS("b", "a") COUNTER(", labels: {l: 'x[N]'}"), false},
    {"its condition", COUNTER(", if: N > 0"), COUNTER(", if: N < 9"), false},
    {"its labels", COUNTER(""), COUNTER(", labels: {s: S}"), false},
    {"its type", COUNTER(""), "metrics: [{updown: n, from: t/1}]", false},
    {"its buckets", "metrics: [{histogram: n, from: t/1, value: N, buckets: [1]}]",
     "metrics: [{histogram: n, from: t/1, value: N, buckets: [1, 2]}]", false},
};

static void a_metric_survives_an_edit_of(void **state)
{
    const struct edit *edit = *state;
    rig_open(edit->before);
    rig_send_test(1, "a");
    rig_send_test(1, "a");
    assert_metric("n", "", 2);
    assert_int_equal(reload(edit->after).kept, edit->keeps);
    rig_send_test(1, "a");
    assert_metric("n", "", edit->keeps ? 3 : 1);
    rig_close();
}

static void a_removed_metric_frees_its_series(void **state)
{
    (void)state;
    rig_open("metrics: [{counter: m, from: t/1}, {counter: n, from: t/1, labels: {s: S}}]");
    rig_send_test(1, "a");
    rig_send_test(1, "b");
    assert_metric("etwmeter.series", "", 3);
    assert_int_equal(reload(COUNTER(", labels: {s: S}")).removed, 1);
    assert_int_equal(rig_count_series("m"), 0);
    assert_metric("etwmeter.series", "", 2);
    rig_close();
}

static void a_restarted_metric_has_a_new_start_and_a_whole_delta(void **state)
{
    (void)state;
    rig_open("metrics: [{counter: m, from: t/1}, {counter: n, from: t/1}]");
    rig_send_test(1, "a");
    assert_metric("n", "", 1);
    struct snapshot *before = snapshot_retain(rig.snapshot);
    rig.now_ns = 10 * NS_PER_SECOND;
    reload("metrics: [{counter: m, from: t/1}, {counter: n, from: t/1, value: 5}]");
    rig.now_ns = 9 * NS_PER_SECOND; /* It was still on its way. */
    rig_send_test(1, "a");
    rig.now_ns = 11 * NS_PER_SECOND;
    assert_metric("n", "", 5);
    const struct snapshot_metric *totals = rig.snapshot->metrics;
    assert_int_equal(totals->points[0].start_unix_ns, RIG_START_NS);
    assert_int_equal(totals->next->points[0].start_unix_ns, RIG_START_NS + 10 * NS_PER_SECOND);
    struct snapshot *delta = delta_between(before, rig.snapshot);
    assert_int_equal(delta->metrics->points[0].number.i, 1);
    assert_int_equal(delta->metrics->next->points[0].number.i, 5);
    snapshot_release(delta);
    snapshot_release(before);
    rig_close();
}

static void rows_stay_until_their_steps_change(void **state)
{
    (void)state;
    rig_open(TABLE("", "S"));
    rig_send_test(7, "seven");
    reload(TABLE("max: 50, ", "S"));
    assert_false(placements[0].lacks_rundown);
    send_second(7);
    assert_metric("seen", "s=seven", 1);
    reload(TABLE("", "lower(S)"));
    assert_true(placements[0].lacks_rundown);
    send_second(7);
    assert_metric("seen", "s=seven", 1);
    assert_metric("seen", "s=none", 1);
    rig_close();
}

static void open_spans_stay_until_their_steps_change(void **state)
{
    (void)state;
    rig_open(SPAN("", "t/2"));
    rig_send_test(1, "");
    rig_send_test(2, "");
    reload(SPAN("timeout: 9s, ", "t/2"));
    rig.now_ns = 3 * NS_PER_SECOND;
    send_second(1);
    assert_metric("d:sum", "", 3);
    reload(SPAN("", "t/2, if: N > 0"));
    send_second(2);
    assert_metric("d", "", 1);
    assert_metric("etwmeter.spans.ended", "outcome=stopped", 1);
    assert_metric("etwmeter.spans.ended", "outcome=unfinished", 1);
    rig_close();
}

static void a_repeat_across_a_reload_counts_once(void **state)
{
    (void)state;
    rig_open(COUNTER(", once: {key: N, within: 1s}"));
    rig_send_test(1, "");
    rig_send_test(1, "");
    reload(COUNTER(", once: {key: N, within: 1s}"));
    rig_send_test(1, "");
    assert_metric("n", "", 1);
    assert_metric("etwmeter.rule.skipped", "reason=repeated", 2);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(a_metric_survives_an_edit_of, edits),
        UNIT_TEST(a_removed_metric_frees_its_series),
        UNIT_TEST(a_restarted_metric_has_a_new_start_and_a_whole_delta),
        UNIT_TEST(rows_stay_until_their_steps_change),
        UNIT_TEST(open_spans_stay_until_their_steps_change),
        UNIT_TEST(a_repeat_across_a_reload_counts_once),
    };
    return UNIT_RUN(tests);
}
