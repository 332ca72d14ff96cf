#include "packtest/packtest.h"

#include "base/file.h"
#include "base/log.h"
#include "support/sweep.h"

static const char pack[] =
    "pack: p\n"
    "params: {factor: 1}\n"
    "providers: {a: My.App}\n"
    "spans: {s: {start: {from: a/Go}, stop: {from: a/2}, timeout: 1m, trace: {}}}\n"
    "metrics: [{counter: n, from: a/2, value: N * param.factor, labels: {s: S}}]\n"
    "logs: [{log: l, from: a/Go}]\n"
    "tests:\n"
    "- name: passes\n"
    "  params: {factor: 2}\n"
    "  events: [{from: a/Go, $activity: 1, $related: 2}, {from: a/2, $activity: 1, N: 3, S: x}]\n"
    "  expect: ['n_total{s=\"x\"} 6', 'span:s 1', 'log:l 1']\n"
    "- {name: fails, events: [{from: a/2, N: 3, S: x}], expect: [n_total 0]}\n";

/* Each of the thousands of runs warns that My.App has no schema. */
static void discard(enum log_level level, const char *message)
{
    (void)level, (void)message;
}

/* Whatever the engine loses for want of memory, a wrong expectation must not come to pass, nor a
 * right one to fail. */
static void no_lack_of_memory_changes_a_verdict(void **state)
{
    (void)state;
    static struct config config;
    struct error err;
    log_divert(discard);
    config_init(&config);
    assert_true(file_write_all("p.yaml", pack, strlen(pack), &err));
    assert_true(config_apply_flag(&config, "--pack", "p.yaml", &err));
    struct catalog *catalog = catalog_create(&err);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer report = {0};
        struct packtest_totals totals;
        sweep_begin(&sweep);
        bool ok = packtest_run(&config, catalog, &report, &totals, &err);
        bool was_refused = sweep_end(&sweep);
        assert_true(ok || (was_refused && err.kind == ERROR_KIND_MEMORY));
        assert_true(totals.passed <= 1 && totals.failed <= 1);
        assert_true(!ok || (totals.passed == 1 && totals.failed == 1 && totals.errors == 0));
        buffer_deinit(&report);
    }
    catalog_destroy(catalog);
    config_deinit(&config);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(no_lack_of_memory_changes_a_verdict)};
    return UNIT_RUN(tests);
}
