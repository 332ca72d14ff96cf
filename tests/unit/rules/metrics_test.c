#include "support/unit.h"

#include "base/file.h"
#include "rig.h"

#define SKIPPED "etwmeter.rule.skipped"
#define BY_TEXT(rest) "metrics: [{counter: m, from: t/1, value: N, labels: {s: S}" rest "}]"

static void send_numbered(uint32_t amount, int number)
{
    char text[32];
    (void)snprintf(text, sizeof text, "v%d", number);
    rig_send_test(amount, text);
}

static void each_type_takes_its_values(void **state)
{
    (void)state;
    rig_open("metrics:\n"
             "- {counter: c, from: t/1, value: N - 5}\n"
             "- {updown: u, from: t/1, value: N - 5}\n"
             "- {gauge: g, from: t/1, value: N}\n"
             "- {histogram: h, from: t/1, value: N - 5}");
    rig.now_ns = NS_PER_SECOND;
    rig_send_test(9, "");
    rig_send_test(2, "");
    rig.now_ns = 0;
    rig_send_test(6, "");
    assert_metric("c", "", 5);
    assert_metric("u", "", 2);
    assert_metric("g", "", 2);
    assert_metric("h", "", 2);
    assert_metric("h:sum", "", 5);
    assert_metric(SKIPPED, "reason=invalid_value", 2);
    rig_close();
}

static void fields_are_found_by_name_and_never_guessed(void **state)
{
    (void)state;
    rig_open("metrics:\n- {counter: m, from: t/2, value: N + (Extra ?? 0) * 100}\n"
             "- {counter: all, from: t/2}");
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(1)));
    rig_send((struct event){.id = 2, .version = 1}, PAYLOAD(PUT_U32(3), PUT_U32(20)));
    rig_send((struct event){.id = 2, .version = 1}, PAYLOAD(PUT_U32(3), PUT_U16(20)));
    rig_send((struct event){.id = 2, .version = 2}, PAYLOAD(PUT_U32(3), PUT_U32(20)));
    assert_metric("m", "", 321);
    assert_metric("all", "", 4);
    assert_metric(SKIPPED, "rule=m reason=malformed", 1);
    assert_metric(SKIPPED, "rule=m reason=no_schema", 1);
    rig_close();
}

/* An event with one field and the id 0. */
static void send_tracelogging(const char *name, uint8_t type, struct payload payload)
{
    struct guid provider = catalog_guid_from_name("Shop.Billing");
    struct buffer item = {0};
    size_t size = strlen(name) + 7;
    payload_append(&item,
                   PAYLOAD(PUT_U16(size + 8), PUT_U16(11), PUT_U16(0), PUT_U16(size), PUT_U16(size),
                           PUT_U8(0), PUT_ANSI(name), PUT_ANSI("A"), PUT_U8(type)),
                   8);
    rig_send((struct event){.provider = &provider,
                            .kind = EVENT_KIND_TRACELOGGING,
                            .extended = (const uint8_t *)item.data,
                            .extended_size = (uint32_t)item.length},
             payload);
    buffer_deinit(&item);
}

static void a_schema_that_does_not_fit_disables_the_rule_only_for_itself(void **state)
{
    (void)state;
    enum { ANSI = 2, U16 = 6, U32 = 8 };
    rig_open("providers: {b: Shop.Billing}\nmetrics:\n"
             "- {counter: m, from: b/Paid, value: A}\n"
             "- {counter: seen, from: b/Paid|Sent, labels: {a: A}}");
    send_tracelogging("Paid", U32, PAYLOAD(PUT_U32(5)));
    send_tracelogging("Paid", ANSI, PAYLOAD(PUT_ANSI("5")));
    send_tracelogging("Paid", U16, PAYLOAD(PUT_U16(5)));
    send_tracelogging("Sent", U32, PAYLOAD(PUT_U32(5)));
    send_tracelogging("Lost", U32, PAYLOAD(PUT_U32(5)));
    assert_metric("m", "", 10);
    assert_metric(SKIPPED, "rule=m reason=schema_mismatch", 1);
    assert_metric("seen", "a=5", 4);
    assert_int_equal(rig_count_series("seen"), 1);
    rig_close();
}

static void labels_that_would_look_alike_are_one_series(void **state)
{
    (void)state;
    rig_open("metrics: [{counter: m, from: t/1, labels: {s: 'N == 0 ? null : S'}}]");
    char text[300] = "";
    memset(text, 'x', 255);
    rig_send_test(0, "a");
    rig_send_test(1, "");
    for (int i = 0; i < 2; i++) {
        (void)snprintf(text + 255, 16, "\xC3\xA9%d", i);
        rig_send_test(1, text);
    }
    assert_int_equal(rig_count_series("m"), 2);
    const struct snapshot_point *points = rig.snapshot->metrics->points;
    assert_true(points[0].attribute_count == 0 && points[0].number.i == 2);
    assert_true(points[1].attributes[0].value.length == 255 && points[1].number.i == 2);
    rig_close();
}

static void once_counts_a_key_once_for_a_while(void **state)
{
    (void)state;
    rig_open("metrics: [{counter: m, from: [t/1, t/2], once: {key: N}}]");
    rig_send_test(1, "");
    rig_send_test(2, "");
    rig.now_ns = NS_PER_SECOND;
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(1)));
    assert_metric("m", "", 2);
    rig.now_ns += 100;
    rig_send_test(1, "");
    assert_metric("m", "", 3);
    assert_metric(SKIPPED, "reason=repeated", 1);

    for (uint32_t n = 10; n < 10 + 16384; n++) {
        rig_send_test(n, "");
    }
    assert_metric("etwmeter.once.evictions", "", 1);
    rig_close();
}

static void a_providers_filters_apply_as_in_etw(void **state)
{
    (void)state;
    rig_open("providers: {t: {name: Test, level: 4, any: 0x6, all: 0x1, pids: [8, 12]}}\n"
             "metrics: [{counter: m, from: t/1, value: N}]");
    const struct event events[] = {
        {.pid = 8, .level = 4, .keywords = 0x3},
        {.pid = 12},
        {.pid = 8, .level = 5, .keywords = 0x3},
        {.pid = 8, .keywords = 0x9},
        {.pid = 8, .keywords = 0x6},
        {.pid = 4},
    };
    for (size_t i = 0; i < UNIT_COUNT(events); i++) {
        struct event event = events[i];
        event.id = 1;
        rig_send(event, PAYLOAD(PUT_U32(1U << i)));
    }
    assert_metric("m", "", 3);
    rig_close();
}

static void top_promotes_the_heavy_and_keeps_the_total(void **state)
{
    (void)state;
    rig_open(BY_TEXT(", top: {s: 2}"));
    rig_send_test(1, "early");
    rig_send_test(500, "steady");
    for (int i = 0; i < 1000; i++) {
        send_numbered(1, i);
        rig_send_test(2, "heavy");
    }
    assert_metric("m", "s=other", 3000);
    assert_int_equal(rig_count_series("m"), 3);

    rig.now_ns = NS_PER_MINUTE;
    rig_send_test(7, "heavy");
    rig_send_test(10, "early");
    rig_send_test(1, "steady");
    assert_metric("m", "s=heavy", 7);
    assert_metric("m", "s=early", 1);
    assert_metric("m", "s=steady", 501);
    assert_metric("m", "", 3519);

    rig.now_ns = 4 * NS_PER_MINUTE;
    assert_metric("m", "s=early", 1);
    rig.now_ns = 5 * NS_PER_MINUTE;
    assert_metric("m", "s=early", 0);
    assert_metric("m", "s=heavy", 7);
    rig_close();
}

static void series_past_a_limit_overflow(void **state)
{
    (void)state;
    rig.options.series_limit = 12;
    rig_open("metrics:\n- {counter: m, from: t/1, value: N, labels: {s: S}, max: 2}\n"
             "- {histogram: h, from: t/1, value: N, labels: {s: S}, buckets: [1, 2]}");
    for (int i = 0; i < 10; i++) {
        send_numbered(3, i % 5);
    }
    assert_metric("m", "s=v1", 6);
    assert_metric("m", "otel.metric.overflow=true", 18);
    assert_metric("h", "otel.metric.overflow=true", 6);
    assert_metric("etwmeter.series", "", 2 + 2 * 5);
    assert_metric("etwmeter.series.overflows", "metric=m", 6);
    rig_close();
}

static void idle_series_expire_unless_totals_are_wanted(void **state)
{
    (void)state;
    for (int keeps = 0; keeps < 2; keeps++) {
        rig.options.keeps_idle_series = keeps == 1;
        rig_open(BY_TEXT(""));
        rig_send_test(1, "a");
        rig.now_ns = 59 * NS_PER_MINUTE;
        rig_send_test(2, "b");
        assert_metric("m", "", 3);
        rig.now_ns = 60 * NS_PER_MINUTE;
        rig_send_test(4, "a");
        assert_metric("m", "s=a", 4 + keeps);
        assert_int_equal(rig.snapshot->metrics->points[0].start_unix_ns,
                         RIG_START_NS + (keeps == 1 ? 0 : rig.now_ns));
        assert_metric("etwmeter.series.expired", "", 1 - keeps);
        rig_close();
    }
}

#define BUSY_PACK                                                                              \
    "tables: {a: {max: 1000000, put: {from: t/1, key: N, set: {s: S}}}}\n"                     \
    "spans: {s: {max: 1000000, overlap: queue, key: N, start: {from: t/1, set: {s: S}},"       \
    " stop: {from: t/2}}}\n"                                                                   \
    "metrics:\n- {counter: m, from: t/1, max: 1000000, labels: {s: 'a[N].s', n: N}, top: {n: " \
    "9}}\n"                                                                                    \
    "- {histogram: h, unit: s, from: span/s, value: $duration, once: {key: s, within: 1ms}}"

static void the_memory_limit_holds_and_so_do_the_totals(void **state)
{
    (void)state;
    enum { LIMIT = 4 * 1024 * 1024, EVENTS = 50000 };
    mem_set_limit(LIMIT);
    rig_open(BUSY_PACK);
    uint64_t refusals = mem_refusal_count();
    for (int i = 0; i < EVENTS; i++) {
        send_numbered((uint32_t)i, i);
    }
    assert_in_range(mem_used(), LIMIT / 4, LIMIT * 6 / 10);
    assert_metric("m", "", EVENTS);
    assert_int_equal(rig_read("etwmeter.table.rows", "") + rig_read("etwmeter.table.evictions", ""),
                     EVENTS);
    assert_int_equal(rig_read("etwmeter.spans.open", "") + rig_read("etwmeter.spans.ended", ""),
                     EVENTS);
    assert_int_equal(mem_refusal_count(), refusals);
    mem_set_limit(SIZE_MAX);
    rig_close();
}

static void any_allocation_may_fail_and_every_event_is_accounted_for(void **state)
{
    (void)state;
    for (uint64_t nth = 1; nth < 120; nth++) {
        rig_open(BUSY_PACK);
        rig_send_test(0, "bind");
        mem_fail_at(nth / 2 + 1, nth % 2 == 0);
        for (int i = 1; i < 20; i++) {
            send_numbered((uint32_t)i % 7, i);
        }
        mem_fail_at(0, false);
        assert_metric("m", "", 20);
        assert_int_equal(rig_read("etwmeter.spans.open", "") + rig_read("etwmeter.spans.ended", ""),
                         20);
        rig_close();
    }
}

static void steady_events_allocate_nothing(void **state)
{
    (void)state;
    rig_open(BUSY_PACK);
    uint64_t allocations = 0;
    for (int i = 0; i < 5000; i++) {
        allocations = i == 1000 ? mem_allocation_count() : allocations;
        rig.now_ns += NS_PER_MS;
        send_numbered((uint32_t)i % 50, i % 50);
        rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(i % 50)));
    }
    assert_int_equal(mem_allocation_count(), allocations);
    assert_metric("h", "", 5000);
    rig_close();
}

static void a_schema_that_comes_later_is_used_at_once(void **state)
{
    (void)state;
    static const char later[] =
        "<instrumentationManifest><instrumentation><events>"
        "<provider name='Test' guid='{11111111-2222-3333-4444-555555555555}'>"
        "<events><event value='2' template='a'/></events><templates><template tid='a'>"
        "<data name='Before' inType='win:UInt32'/><data name='N' inType='win:UInt32'/>"
        "</template></templates></provider></events></instrumentation></instrumentationManifest>";
    rig_open("metrics: [{counter: m, from: t/2, value: N}]");
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(1), PUT_U32(20)));
    assert_true(file_write_all("later.man", later, strlen(later), &rig.err));
    assert_true(catalog_load_manifests(rig.catalog, "later.man", &rig.err));
    rig_send((struct event){.id = 2}, PAYLOAD(PUT_U32(1), PUT_U32(20)));
    assert_metric("m", "", 21);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(each_type_takes_its_values),
        UNIT_TEST(fields_are_found_by_name_and_never_guessed),
        UNIT_TEST(a_schema_that_does_not_fit_disables_the_rule_only_for_itself),
        UNIT_TEST(labels_that_would_look_alike_are_one_series),
        UNIT_TEST(once_counts_a_key_once_for_a_while),
        UNIT_TEST(a_providers_filters_apply_as_in_etw),
        UNIT_TEST(top_promotes_the_heavy_and_keeps_the_total),
        UNIT_TEST(series_past_a_limit_overflow),
        UNIT_TEST(idle_series_expire_unless_totals_are_wanted),
        UNIT_TEST(the_memory_limit_holds_and_so_do_the_totals),
        UNIT_TEST(any_allocation_may_fail_and_every_event_is_accounted_for),
        UNIT_TEST(steady_events_allocate_nothing),
        UNIT_TEST(a_schema_that_comes_later_is_used_at_once),
    };
    return UNIT_RUN(tests);
}
