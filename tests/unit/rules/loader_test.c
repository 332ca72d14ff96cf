#include "support/unit.h"

#include "rig.h"
#include "support/sweep.h"

#define METRIC(rest) "metrics: [{counter: m, from: t/1" rest "}]"
#define LOG(rest) "logs: [{log: l, from: t/1" rest "}]"
#define TWO(first, second) "metrics:\n- {from: t/1, " first "}\n- {from: t/1, " second "}"
#define SPAN(rest) "spans: {s: {start: {from: t/1, set: {a: N}}, stop: {from: t/2}" rest "}}\n"

static const struct wrong_pack {
    const char *name;
    const char *text;
    const char *message;
} wrong_packs[] = {
    {"section", "metric: []", "p.yaml:3:1: unknown key 'metric'; did you mean 'metrics'?"},
    {"key", METRIC(", lables: {}"), "unknown key 'lables'; did you mean 'labels'?"},
    {"one key in two cases", METRIC(", From: t/2"), "duplicate key 'From'"},
    {"provider", "providers: {h: Microsoft-Windows-HttpServce}",
     "did you mean 'Microsoft-Windows-HttpService'?"},
    {"kernel class", "providers: {k: kernel/Disk}", "did you mean 'kernel/DiskIo'?"},
    {"short GUID", "providers: {k: 11111111-2222-3333-4444-5555}", "is not a GUID"},
    {"provider without a manifest", "providers: {t: Microsoft-Windows-Winlogon}\n" METRIC(""),
     "give its GUID, or its manifest"},
    {"reserved alias", "providers: {span: Test}", "choose another alias"},
    {"fallback of itself", "providers: {t: {name: Test, fallback: t}}", "a fallback stands in for"},
    {"alias", "metrics: [{counter: m, from: u/1}]", "'u' is not among the pack's providers"},
    {"selector", "metrics: [{counter: m, from: t}]", "expected a selector"},
    {"falling range", "metrics: [{counter: m, from: t/3-1}]", "'3-1' is not an event id"},
    {"large id", "metrics: [{counter: m, from: t/65536}]", "is not an event id"},
    {"event name", "metrics: [{counter: m, from: t/Start}]", "selected by number"},
    {"no source", "metrics: [{counter: m}]", "'from' is missing"},
    {"no type", "metrics: [{from: t/1}]", "one of 'counter'"},
    {"two types", METRIC(", gauge: g"), "an entry defines one metric"},
    {"no value", "metrics: [{histogram: m, from: t/1}]", "'value' is missing"},
    {"text as a value", METRIC(", value: S"), "a value is a number or a duration, not str"},
    {"a duration's unit", METRIC(", unit: ms, value: ticks(N)"), "needs 'unit: s'"},
    {"a bare unit in braces", METRIC(", unit: {request}"), "in quotes"},
    {"condition", METRIC(", if: N"), "a condition is true or false, not int"},
    {"text without its quotes", METRIC(", labels: {a: 'read'}"), "is written \"'read'\""},
    {"field of one version", "metrics: [{counter: m, from: t/2, value: Extra}]",
     "'Extra' is missing from t/2 version 0; say with '?\?'"},
    {"array", "metrics: [{counter: m, from: t/3, value: Items}]", "is an array"},
    {"name", "metrics: [{counter: 'a b', from: t/1}]", "is not a metric, log or label name"},
    {"own name", "metrics: [{counter: etwmeter.events, from: t/1}]", "is reserved"},
    {"reserved label", METRIC(", labels: {le: N}"), "the label 'le' is reserved"},
    {"labels alike", METRIC(", labels: {a.b: N, a_b: N}"), "are both 'a_b' to Prometheus"},
    {"top", METRIC(", labels: {name: S}, top: {nmae: 3}"), "did you mean 'name'?"},
    {"max", METRIC(", max: 0"), "0 is outside the range of 1 to"},
    {"bounds", "metrics: [{histogram: m, from: t/1, value: N, buckets: [2, 1]}]",
     "'1' does not fit"},
    {"durations as bounds",
     "metrics: [{histogram: m, unit: ms, from: t/1, value: N, buckets: [1ms]}]", "needs 'unit: s'"},
    {"ticks of a span", SPAN("") "metrics: [{counter: m, unit: s, from: span/s, value: ticks(a)}]",
     "ticks needs an event's clock"},
    {"a slip beside a field", METRIC(", value: 'N ?? Extar'"), "unknown field 'Extar'"},
    {"types differ", TWO("counter: m", "updown: m"),
     "p.yaml:5:23: metric m conflicts with m at p.yaml:4 in its type"},
    {"a name in two cases", TWO("counter: m", "updown: M"), "in its type"},
    {"a counter's family", TWO("counter: requests", "updown: requests.created"), "Prometheus name"},
    {"units differ", TWO("counter: m", "counter: m, unit: By"), "in its unit"},
    {"labels differ", TWO("counter: m, labels: {a: N}", "counter: m"), "in its labels"},
    {"label types differ", TWO("counter: m, labels: {a: N}", "counter: m, labels: {a: S}"),
     "a is str here but int elsewhere"},
    {"names alike", TWO("counter: a.b", "counter: a_b.total"), "in its Prometheus name"},
    {"a histogram's sample", TWO("histogram: a, value: N", "updown: a.count"), "Prometheus name"},
    {"map of mixed keys", "maps: {m: {1: a, x: b}}",
     "'x' is str, but the entries before it are int"},
    {"map with a key twice", "maps: {m: {16: a, 0x10: b}}", "has the key 16 twice"},
    {"table without put", "tables: {a: {max: 1}}", "needs a 'put' step"},
    {"key sizes", "tables: {a: {put: {from: t/1, key: N}, delete: {from: t/1, key: [N, S]}}}",
     "this key has 2 parts, but an earlier one has 1"},
    {"key types", "tables: {a: {put: {from: t/1, key: N}, delete: {from: t/1, key: S}}}",
     "the key is str here but int elsewhere"},
    {"unread table", "tables: {a: {put: {from: t/1, key: Q}}}", "unknown field 'Q'"},
    {"span without stop", "spans: {s: {start: {from: t/1}}}", "needs a 'start' and a 'stop'"},
    {"timeout", SPAN(", timeout: 30"), "expected a duration such as"},
    {"overlap", SPAN(", overlap: stack"), "choose from replace, queue"},
    {"error", SPAN(", error: a"), "an error is null or text, not int"},
    {"variable", SPAN(", drop: {from: t/2, if: span.b == 1}"), "unknown variable 'b'"},
    {"span", SPAN("") "metrics: [{counter: m, from: span/z}]",
     "unknown span 'z'; did you mean 's'?"},
    {"counter of rows", SPAN("") "metrics: [{counter: m, from: rows/s}]",
     "takes 'updown' or 'gauge'"},
    {"rows and events", SPAN("") "metrics: [{updown: m, from: [rows/s, t/1]}]", "not both"},
    {"tier", "tier: sometimes", "choose from always, role, diagnostic"},
    {"list of mixed types", "params: {a: [1, x]}", "p.a takes a whole number, not 'x'"},
    {"log without a name", "logs: [{from: t/1}]", "'log' is missing"},
    {"severity", LOG(", severity: loud"), "choose from trace, debug, info, warn, error, fatal"},
    {"rate", LOG(", rate: 1s"), "expected a number per second"},
    {"body", LOG(", body: Q"), "unknown field 'Q'"},
    {"attribute of the header", LOG(", attributes: {etw.level: N}"), "kept for the event's header"},
    {"log of rows", SPAN("") "logs: [{log: l, from: rows/s}]", "only a metric can read 'rows/s'"},
    {"parent without a trace", SPAN("") LOG(", parent: {span: s}"), "s has no 'trace' to join"},
    {"child without a trace", SPAN(", parent: {span: s}"), "only of use to a span that has"},
    {"unknown parent", SPAN(", trace: {}, parent: {span: z}"), "unknown span 'z'"},
    {"parent's key", SPAN(", trace: {}, parent: {span: s, key: N}"), "types of span s's key"},
    {"no parent fits", SPAN(", trace: {}, parent: {key: N}"), "a key like the parent's"},
    {"size", "tables: {a: {put: {from: t/1, key: N, size: S}}}", "a size is a whole number"},
    {"range of text", "tables: {a: {put: {from: t/1, key: S, size: N}}}", "the range's start"},
    {"put without a size",
     "tables: {a: {put: [{from: t/1, key: N, size: N}, {from: t/2, key: N}]}}",
     "each 'put' needs a 'size'"},
    {"step from a span", SPAN(", drop: {from: span/s}"),
     "only a metric or a log can read 'span/s'"},
};

static void refuses(void **state)
{
    const struct wrong_pack *row = *state;
    assert_false(rig_try_open(row->text));
    assert_int_equal(rig.err.kind, ERROR_KIND_USAGE);
    assert_memory_equal(rig.err.message, "p.yaml:", 7);
    unit_assert_contains(rig.err.message, row->message);
    rig_close();
}

static const struct spelling {
    const char *provider;
} spellings[] = {
    {"TEST"},
    {"11111111-2222-3333-4444-555555555555"},
    {"'{11111111-2222-3333-4444-555555555555}'"},
    {"{11111111-2222-3333-4444-555555555555}"},
    {"{Name: {11111111-2222-3333-4444-555555555555}}"},
};

static void finds_a_provider(void **state)
{
    char text[200];
    (void)snprintf(text, sizeof text, "providers: {t: %s}\n" METRIC(", value: N"),
                   ((const struct spelling *)*state)->provider);
    rig_open(text);
    rig_send_test(5, "");
    assert_metric("m", "", 5);
    rig_close();
}

static void an_alternative_may_be_another_events_field(void **state)
{
    (void)state;
    rig_open(METRIC(", value: 'Extra ?? N'"));
    rig_send_test(5, "");
    assert_metric("m", "", 5);
    rig_close();
}

static void reading_a_table_pulls_in_only_that(void **state)
{
    (void)state;
    rig_open(METRIC(", labels: {exe: 'proc[N].name'}"));
    struct ruleset_size size = ruleset_measure(rig.rules);
    assert_true(size.packs == 1 && size.tables == 1 && size.metrics == 1);
    rig_close();

    rig_open(
        "params: {on: false}\n" METRIC(", if: param.on && N > 0, labels: {exe: 'proc[N].name'}"));
    assert_int_equal(ruleset_measure(rig.rules).tables, 0);
    rig_close();
}

static void a_span_that_nothing_reads_does_not_run(void **state)
{
    (void)state;
    rig_open("params: {on: false}\n" SPAN(
        ", trace: {if: param.on}") "metrics: [{counter: m, from: span/s, if: param.on}]");
    assert_int_equal(ruleset_measure(rig.rules).spans, 0);
    rig_send_test(1, "");
    assert_metric("etwmeter.rule.skipped", "", 0); /* Its null key would count here. */
    rig_close();
}

static const struct swept_pack {
    const char *name;
    const char *text;
    size_t mistakes;
} swept_packs[] = {
    {"each section",
     "providers: {t: {name: Test, ids: [1, 2], pids: [4]}}\nmaps: {w: {1: a}}\nparams: {v: [1]}\n"
     "tables: {r: {put: {from: t/1, key: N, set: {s: S}}}}\n" SPAN(", trace: {name: \"'x'\"}")
         LOG(", parent: {}, attributes: {n: N in param.v}") "\n" METRIC(
             ", once: {key: N}, labels: {e: 'r[N].s ?? w[N]'}, top: {e: 1}"),
     0},
    {"a borrowed table", "providers: {t: Test}\n" METRIC(", labels: {d: 'driver[N].name'}"), 0},
    {"mistakes", "providers: {t: Test}\n" METRIC(", max: 0, lables: {a: Q, b: '1 +'}"), 4},
};

static void every_allocation_of_loading_may_fail(void **state)
{
    const struct swept_pack *row = *state;
    char text[1024];
    (void)snprintf(text, sizeof text, "pack: p\n%s", row->text);
    const struct node name = {.file = "test", .text = "p.yaml"};
    const struct pack_request pack = {.name = &name, .path = name.text, .text = text};
    rig_open("");
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct findings findings = {0};
        const struct ruleset_request request = {
            .packs = &pack, .pack_count = 1, .findings = &findings};
        sweep_begin(&sweep);
        struct ruleset *set = ruleset_load(&request, rig.catalog, &rig.err);
        if (sweep_end(&sweep)) {
            assert_null(set);
            assert_true(rig.err.kind == ERROR_KIND_MEMORY || findings.is_cut);
            assert_in_range(findings.count, 0, row->mistakes);
        } else {
            assert_int_equal(findings.count, row->mistakes);
            assert_int_equal(set != NULL, row->mistakes == 0);
        }
        ruleset_destroy(set);
        findings_deinit(&findings);
    }
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(refuses, wrong_packs),
        UNIT_ROWS(finds_a_provider, spellings),
        UNIT_TEST(an_alternative_may_be_another_events_field),
        UNIT_TEST(reading_a_table_pulls_in_only_that),
        UNIT_TEST(a_span_that_nothing_reads_does_not_run),
        UNIT_ROWS(every_allocation_of_loading_may_fail, swept_packs),
    };
    return UNIT_RUN(tests);
}
