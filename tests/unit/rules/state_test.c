/* Tables and spans. Event 1 puts a row or starts a span, 2 deletes or stops, and 3 looks. */
#include "support/unit.h"

#include "rig.h"

#define SKIPPED "etwmeter.rule.skipped"
#define ENDED "etwmeter.spans.ended"

#define TABLE(options)                                                       \
    "tables: {a: {" options                                                  \
    "put: {from: t/1, key: N, set: {s: S}}, delete: {from: t/2, key: N}}}\n" \
    "metrics:\n- {counter: seen, from: t/3, labels: {s: \"a[Count].s ?? 'none'\"}}\n"

#define SPAN(options)                                                                  \
    "spans: {s: {" options "key: N, timeout: 10s, start: {from: t/1, set: {s: S}},"    \
    " stop: {from: t/2}}}\n"                                                           \
    "metrics:\n- {histogram: d, unit: s, from: [span/s, timeout/s], value: $duration," \
    " labels: {s: s, e: $error}}\n"

static void at(int64_t seconds)
{
    rig.now_ns = seconds * NS_PER_SECOND;
}

static void end(uint32_t key)
{
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(key)));
}

static void look(uint32_t key)
{
    rig_send((struct event){.id = 3}, PAYLOAD(PUT_U16(key)));
}

static void assert_row(uint32_t key, const char *label)
{
    double before = rig_read("seen", label);
    look(key);
    assert_metric("seen", label, before + 1);
}

static void a_reused_key_names_its_owner_at_the_events_time(void **state)
{
    (void)state;
    rig_open(TABLE("linger: 30s, "));
    at(10);
    rig_send_test(8, "old");
    at(20);
    end(8);
    at(21);
    rig_send_test(8, "new");
    assert_row(8, "s=new");
    at(15);
    assert_row(8, "s=old");
    rig_send_test(8, "late");
    end(8);
    at(5);
    assert_row(8, "s=none");
    at(22);
    assert_row(8, "s=new");
    assert_metric(SKIPPED, "rule=table/a reason=late", 2);

    end(8);
    at(51);
    assert_row(8, "s=new");
    at(52);
    assert_row(8, "s=none");
    assert_metric("etwmeter.table.rows", "", 0);
    rig_close();
}

static void a_full_table_gives_up_deleted_rows_and_then_unused_ones(void **state)
{
    (void)state;
    rig_open(TABLE("max: 3, linger: 1h, "));
    rig_send_test(1, "one");
    rig_send_test(2, "two");
    for (uint32_t key = 10; key < 20; key++) {
        rig_send_test(key, "brief");
        end(key);
    }
    assert_row(2, "s=two");
    assert_row(1, "s=one");
    rig_send_test(3, "three");
    rig_send_test(4, "four");
    assert_row(1, "s=one");
    assert_row(2, "s=none");
    assert_metric("etwmeter.table.evictions", "table=a", 11);
    rig_close();
}

static void use_renews_a_row_but_a_scrape_does_not(void **state)
{
    (void)state;
    rig_open(TABLE("ttl: 10s, ") "- {updown: level, from: rows/a, labels: {s: 'a[1].s ?? s'}}");
    rig_send_test(1, "one");
    rig_send_test(2, "two");
    at(9);
    assert_metric("level", "s=one", 2);
    look(2);
    at(10);
    assert_metric("level", "s=two", 1);
    assert_metric("level", "s=one", 0);
    assert_int_equal(rig_count_series("level"), 2);
    rig_close();
}

static void levels_keep_the_heaviest_whatever_came_first(void **state)
{
    (void)state;
    rig_open("tables: {a: {put: {from: t/1, key: N, set: {s: S, n: N}}}}\n"
             "metrics: [{gauge: level, from: rows/a, value: n, labels: {s: s}, top: {s: 1}}]");
    rig_send_test(7, "a");
    rig_send_test(4, "b");
    rig_send_test(5, "b");
    assert_metric("level", "s=b", 9);
    assert_metric("level", "s=other", 7);
    rig_close();
}

static void long_keys_that_differ_at_the_end_stay_apart(void **state)
{
    (void)state;
    rig_open("tables: {a: {put: {from: t/1, key: S}}}\nmetrics: [{updown: rows, from: rows/a}]");
    char text[1000] = "";
    memset(text, 'x', sizeof text - 1);
    rig_send_test(0, text);
    text[998] = 'y';
    rig_send_test(0, text);
    rig_send_test(0, text);
    assert_metric("rows", "", 2);
    rig_close();
}

static void each_span_ends_in_one_way(void **state)
{
    (void)state;
    rig_open(SPAN("max: 2, drop: {from: t/3, key: Count}, "));
    rig_send_test(1, "replaced");
    at(1);
    rig_send_test(1, "stopped");
    at(4);
    end(1);
    end(1);
    rig_send_test(2, "evicted");
    rig_send_test(3, "slow");
    rig_send_test(4, "dropped");
    look(4);
    at(14);
    end(3);
    rig_send_test(5, "unfinished");
    engine_finish(rig.engine, RIG_START_NS + rig.now_ns);

    assert_metric("d:sum", "s=stopped", 3);
    assert_metric("d:sum", "s=slow e=timeout", 10);
    assert_metric("d", "", 2);
    const char *const outcomes[] = {"outcome=stopped",  "outcome=timeout", "outcome=dropped",
                                    "outcome=replaced", "outcome=evicted", "outcome=unfinished"};
    for (size_t i = 0; i < UNIT_COUNT(outcomes); i++) {
        assert_metric(ENDED, outcomes[i], 1);
    }
    assert_metric(SKIPPED, "rule=span/s reason=unmatched", 2);
    rig_close();
}

static void late_events_neither_reopen_nor_end_a_newer_span(void **state)
{
    (void)state;
    rig_open(SPAN(""));
    at(5);
    rig_send_test(1, "new");
    at(4);
    rig_send_test(1, "old");
    end(1);
    at(7);
    end(1);
    assert_metric("d:sum", "s=new", 2);
    assert_metric("d", "", 1);
    assert_metric(SKIPPED, "reason=late", 1);
    assert_metric(SKIPPED, "reason=unmatched", 1);
    rig_close();
}

static void queued_spans_pair_first_in_first_out(void **state)
{
    (void)state;
    rig_open(SPAN("overlap: queue, "));
    const char *const names[] = {"a", "b", "c"};
    for (int i = 0; i < 3; i++) {
        at(4 * i);
        rig_send_test(1, names[i]);
    }
    at(11);
    end(1);
    end(1);
    end(1);
    assert_metric("d:sum", "s=a e=timeout", 10);
    assert_metric("d:sum", "s=b", 7);
    assert_metric("d:sum", "s=c", 3);
    assert_metric(SKIPPED, "reason=unmatched", 1);
    rig_close();
}

static void one_event_puts_stops_starts_measures_and_then_deletes(void **state)
{
    (void)state;
    rig_open("metrics:\n- {counter: seen, from: t/1, labels: {s: 'a[0].s'}}\n"
             "- {counter: ran, unit: s, from: span/s, value: $duration, labels: {x: x, y: y}}\n"
             "spans: {s: {key: $cpu, start: {from: t/1, set: {x: S, y: str(N)}}, stop: {from: t/1},"
             " update: {from: t/1, set: {x: span.y, y: span.x}}}}\n"
             "tables: {a: {delete: {from: t/1, key: 0}, put: {from: t/1, key: 0, set: {s: S}}}}");
    rig_send_test(1, "a");
    at(2);
    rig_send_test(2, "b");
    assert_metric("seen", "s=b", 1);
    assert_metric("ran", "x=1 y=a", 2);
    assert_metric("etwmeter.spans.open", "", 1);
    assert_metric("etwmeter.table.rows", "", 0);
    rig_close();
}

#define TRACED                                                                            \
    SPAN("error: \"s == 'bad' ? 'oops' : null\", trace: {name: s, kind: client, rate: 2," \
         " if: $duration > 0s, attributes: {pid: $pid, none: null}}, ")

static void run_span(uint32_t key, const char *name, int64_t ns)
{
    rig_send((struct event){.id = 1, .pid = 44}, PAYLOAD(PUT_U32(key), PUT_UTF16(name)));
    rig.now_ns += ns;
    end(key);
}

static void traces_are_sampled_but_metrics_see_every_span(void **state)
{
    (void)state;
    rig_open(TRACED);
    run_span(1, "instant", 0);
    run_span(1, "bad", 100);
    run_span(1, "", 100);
    run_span(1, "limited", 100);
    run_span(1, "later", NS_PER_SECOND / 2);
    assert_metric("d", "", 5);
    assert_metric(SKIPPED, "reason=rate_limit", 1);
    assert_int_equal(rig.spans.count, 3);

    const struct span_record *span = rig.spans.first;
    assert_string_equal(span->name.text, "bad");
    assert_true(span->failed && span->kind == SPAN_KIND_CLIENT);
    assert_true(span->start_unix_ns == RIG_START_NS && span->end_unix_ns == RIG_START_NS + 100);
    assert_int_equal(span->attribute_count, 2);
    assert_int_equal(span->attributes[0].value.u, 44);
    assert_string_equal(span->attributes[1].key, "error.type");
    assert_string_equal(span->attributes[1].value.text, "oops");
    assert_string_equal(span->next->name.text, "s");
    assert_false(span->next->failed);
    assert_memory_not_equal(span->trace_id, span->next->trace_id, sizeof span->trace_id);
    rig_close();
}

static void span_ids_repeat_on_one_host_only(void **state)
{
    (void)state;
    const char *const hosts[] = {"web1", "web1", "web2"};
    struct span_record spans[3];
    for (size_t i = 0; i < 3; i++) {
        rig.options.host = hosts[i];
        rig_open(TRACED);
        run_span(1, "x", 100);
        spans[i] = *rig.spans.first;
        rig_close();
    }
    assert_memory_equal(spans[0].trace_id, spans[1].trace_id, 16);
    assert_memory_not_equal(spans[0].trace_id, spans[2].trace_id, 16);
    assert_memory_not_equal(spans[0].span_id, spans[2].span_id, 8);
}

/* The texts outgrow the span's room again and again, and each is read from the cell beside it. */
static void updates_of_a_span_all_read_its_earlier_values(void **state)
{
    (void)state;
    rig_open(
        "spans: {s: {key: 1, timeout: 1m, start: {from: t/1, set: {a: S, b: \"'short'\", n: N}},"
        " update: {from: t/3, set: {a: span.b, b: span.a}}, stop: {from: t/2, set: {n: N}}}}\n"
        "metrics:\n- {counter: m, from: span/s, labels: {a: a, b: b, n: n}}\n");
    for (uint32_t swaps = 0; swaps < 12; swaps++) {
        rig_send_test(99, "a-text-of-some-forty-bytes-in-its-length");
        for (uint32_t i = 0; i < swaps; i++) {
            look(0);
        }
        end(swaps % 2);
    }
    assert_metric("m", "a=a-text-of-some-forty-bytes-in-its-length b=short n=0", 6);
    assert_metric("m", "a=short b=a-text-of-some-forty-bytes-in-its-length n=1", 6);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_reused_key_names_its_owner_at_the_events_time),
        UNIT_TEST(a_full_table_gives_up_deleted_rows_and_then_unused_ones),
        UNIT_TEST(use_renews_a_row_but_a_scrape_does_not),
        UNIT_TEST(levels_keep_the_heaviest_whatever_came_first),
        UNIT_TEST(long_keys_that_differ_at_the_end_stay_apart),
        UNIT_TEST(each_span_ends_in_one_way),
        UNIT_TEST(late_events_neither_reopen_nor_end_a_newer_span),
        UNIT_TEST(updates_of_a_span_all_read_its_earlier_values),
        UNIT_TEST(queued_spans_pair_first_in_first_out),
        UNIT_TEST(one_event_puts_stops_starts_measures_and_then_deletes),
        UNIT_TEST(traces_are_sampled_but_metrics_see_every_span),
        UNIT_TEST(span_ids_repeat_on_one_host_only),
    };
    return UNIT_RUN(tests);
}
