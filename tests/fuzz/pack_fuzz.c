/* pack_fuzz.c: a pack file. It is checked, planned for live sessions and tested, and then runs on
 * events that are cut from its own bytes, with a reload and a shedding between them. */
#include "base/embedded.h"
#include "fuzz/fuzz.h"
#include "fuzz/rules_checks.h"
#include "packtest/packtest.h"
#include "rules/engine.h"
#include "rules/program.h"

enum { MAX_EMBEDDED_SEED_BYTES = 3300, MAX_EVENTS = 24 };

static const struct event_clock clock = {0, 1704067200 * NS_PER_SECOND, 10000000, 10000000};
static struct config config;
static struct catalog *catalog;

static const char *const seeds[] = {
    "pack: a\nparams: {slow: 1s, on: true, l: [1, 2]}\nproviders: {a: {name: My.App, level: 4}}\n"
    "spans:\n  s:\n    overlap: queue\n    timeout: param.slow\n"
    "    start: {from: a/Go, set: {n: N}}\n    update: {from: a/Up, set: {n: span.n + 1}}\n"
    "    stop: {from: a/End}\n    drop: {from: a/Off}\n    error: \"n in param.l ? 'e' : null\"\n"
    "    trace: {kind: server, attributes: {n: n}}\n    parent: {span: s}\n"
    "metrics:\n- {histogram: h, unit: s, from: [span/s, timeout/s], value: $duration}\n"
    "- {updown: u, from: rows/s}\nlogs: [{log: l, from: a/Go, if: param.on, parent: {}}]\n"
    "tests:\n- name: t\n  until: 2s\n  events: [{from: a/Go, $activity: 1, N: 1}, lost,\n"
    "    {from: a/Go, $activity: 2, N: 2}, {from: a/End, $activity: 2, $time: 5ms}]\n"
    "  expect: ['span:s{$failed=\"true\"} 1', h_seconds_sum > 0, log:l 2]\n",

    "pack: b\nproviders: {i: {name: kernel/Image, stacks: true, fallback: p},\n"
    "  p: {name: Microsoft-Windows-Kernel-Process, any: 0x40, ids: [5], rundown: true}}\n"
    "maps: {m: {1: a}}\ntables:\n  t:\n    max: 2\n    ttl: 1m\n    linger: 1s\n"
    "    put: {from: i/10|3-4, key: &k [$pid, ImageBase], size: ImageSize, set: {f: FileName}}\n"
    "    delete: {from: i/2, key: *k}\nmetrics:\n"
    "- {counter: c, from: [i/10, p/5], once: {key: $tid, within: 1s}, max: 2, top: {f: 1},\n"
    "   labels: {f: 't[$pid, ImageBase].f ?? m[$cpu]'}}\n- {gauge: g, from: rows/t}\n"
    "tests: [{name: t, events: [{from: i/10, ImageSize: 4, FileName: a}], expect: [g 1]}]\n",

    "pack: c\nproviders: {a: {name: '{11111111-2222-3333-4444-555555555555}', any: 1}}\n"
    "metrics: [{histogram: h, buckets: [1, 2], from: a/1, value: u32(0)}]\n"
    "logs: [{log: l, from: a/2, severity: warn, rate: 1, body: ip(P.A), attributes: {t: 'T[0]'}}]\n"
    "tests:\n- name: t\n  events:\n"
    "  - {from: a/1, $payload: [u32: 2, sid: S-1-5-18, f32: 1.5, wstr: x, guid: 1], $size: 9}\n"
    "  - {from: a/2, P: {'A:sockaddr': '[::1]:80'}, 'T:time': [5s], $sid: S-1-5-18}\n"
    "  expect: ['h_bucket{le=\"2\"} 1', 'log:l{$body!=\"\"} 1']\n",
};

void fuzz_start(void)
{
    static const char *const readable[] = {"p.yaml", NULL};
    struct error err;
    rules_checks_start(readable);
    fuzz_write_file("p.yaml", "", 0);
    config_init(&config);
    catalog = catalog_create(&err);
    FUZZ_CHECK(catalog != NULL && config_apply_flag(&config, "--pack", "p.yaml", &err));
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        fuzz_seed_text(seeds[i]);
    }
    for (const struct embedded_file *file = embedded_packs; file->name != NULL; file++) {
        if (file->length <= MAX_EMBEDDED_SEED_BYTES) {
            fuzz_seed(file->text, file->length);
        }
    }
}

static void send_events(struct engine *engine, const struct ruleset *set, struct cursor bytes,
                        int64_t *stamp)
{
    size_t count = 0;
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        const struct selector *from = rule->selectors;
        if (from->kind != SELECT_IDS || count++ >= MAX_EVENTS) {
            continue;
        }
        *stamp += cursor_u8(&bytes) * INT64_C(1000000);
        engine_handle(engine,
                      &(struct event){.provider = &from->provider->guid,
                                      .clock = &clock,
                                      .stamp = *stamp,
                                      .id = from->first_id,
                                      .version = cursor_u8(&bytes) % 4,
                                      .pointer_size = 8,
                                      .kind = from->provider->is_kernel_class ? EVENT_KIND_CLASSIC
                                                                              : EVENT_KIND_MANIFEST,
                                      .activity = &from->provider->guid,
                                      .payload = bytes.next,
                                      .payload_size = (uint32_t)bytes.left});
    }
}

static void run(const struct ruleset *set, struct cursor bytes)
{
    static const struct timeline timeline;
    struct span_batch spans = {0};
    struct log_batch logs = {0};
    struct error err;
    const struct engine_options options = {
        .series_limit = 500, .host = "", .timeline = &timeline, .spans = &spans, .logs = &logs};
    struct engine *old = engine_create(set, catalog, &options, &err);
    struct engine *engine = engine_create(set, catalog, &options, &err);
    int64_t stamp = 0;
    FUZZ_CHECK(old != NULL && engine != NULL);
    send_events(old, set, bytes, &stamp);
    struct engine_heritage heritage =
        engine_inherit(engine, old, NULL, event_clock_time(&clock, stamp));
    FUZZ_CHECK(heritage.kept == set->metric_count);
    engine_destroy(old);
    engine_shed(engine, 0, true, NULL);
    engine_shed(engine, 0, false, NULL);
    send_events(engine, set, bytes, &stamp);
    int64_t now_ns = event_clock_time(&clock, stamp);
    struct snapshot *snapshot = snapshot_create(now_ns);
    engine_collect(engine, now_ns, snapshot);
    engine_report(engine, clock.origin_unix_ns, snapshot);
    rules_checks_snapshot(snapshot);
    engine_destroy(engine);
    span_batch_deinit(&spans);
    log_batch_deinit(&logs);
}

static void plan_sessions(const struct ruleset *set)
{
    struct coverage coverage;
    struct error err = {0};
    if (!coverage_init(&coverage, set, catalog, 0, &err)) {
        rules_checks_refusal(&err, NULL);
    }
    coverage_deinit(&coverage);
}

static bool passes_its_tests(void)
{
    struct buffer report = {0};
    struct packtest_totals totals;
    struct error err = {0};
    FUZZ_CHECK(packtest_run(&config, catalog, &report, &totals, &err) && report.length > 0);
    FUZZ_CHECK(strchr(report.data, '\x1B') == NULL);
    buffer_deinit(&report);
    return totals.failed + totals.errors == 0;
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct findings findings = {0};
    struct error err = {0};
    const struct ruleset_request request = {
        .packs = config.packs, .pack_count = 1, .findings = &findings};
    fuzz_write_file("p.yaml", data, size);
    struct ruleset *set = ruleset_load(&request, catalog, &err);
    FUZZ_CHECK((set == NULL) == (findings.count > 0));
    rules_checks_findings(&findings, NULL);
    if (set != NULL) {
        plan_sessions(set);
        run(set, cursor_over(data, size));
    }
    /* This loads it again, and stops at the first mistake. */
    bool is_accepted = passes_its_tests();
    FUZZ_CHECK(set != NULL || !is_accepted);
    ruleset_destroy(set);
    findings_deinit(&findings);
    rules_checks_forget(catalog);
    return is_accepted;
}
