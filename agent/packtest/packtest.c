#include "packtest/packtest.h"

#include "base/embedded.h"
#include "base/json.h"
#include "base/text.h"
#include "packtest/expectation.h"
#include "packtest/trial.h"
#include "setup/setup.h"

struct runner {
    const struct config *config;
    struct catalog *catalog;
    /* The pack under test, and then any files whose tables it needs. */
    struct pack_request requests[RULESET_MAX_PACKS];
    size_t request_count;
    struct buffer *report;
    struct packtest_totals *totals;
    struct error *err;
};

static struct ruleset *load(struct runner *runner, struct catalog *catalog,
                            const struct node *params)
{
    runner->requests[0].params = params;
    struct ruleset_request request = {
        .packs = runner->requests, .pack_count = runner->request_count, .reads_tests = true};
    return ruleset_load(&request, catalog, runner->err);
}

/* The other files come in only if the pack does not load alone, since their rules would show in
 * the self-metrics that its tests expect. */
static struct ruleset *load_pack(struct runner *runner, const struct pack_request *pack)
{
    const struct config *config = runner->config;
    runner->requests[0] = (struct pack_request){.name = pack->name, .path = pack->path};
    runner->request_count = 1;
    struct ruleset *set = load(runner, runner->catalog, NULL);
    if (set != NULL || pack->path == NULL || runner->err->kind != ERROR_KIND_USAGE) {
        return set;
    }
    struct error alone = *runner->err;
    for (const struct pack_request *other = config->packs;
         other < config->packs + config->pack_count; other++) {
        if (other != pack && other->path != NULL) {
            runner->requests[runner->request_count++] =
                (struct pack_request){.name = other->name, .path = other->path};
        }
    }
    set = runner->request_count == 1 ? NULL : load(runner, runner->catalog, NULL);
    if (set == NULL && runner->err->kind == ERROR_KIND_USAGE) {
        *runner->err = alone;
    }
    return set;
}

static void write_printable(struct buffer *out, const char *before, const char *text)
{
    buffer_append_text(out, before);
    json_append_escaped(out, text, strlen(text), false);
}

static void write_heading(struct buffer *out, const char *verdict, const char *pack,
                          const struct node *test)
{
    const struct node *name = node_get(test, "name");
    write_printable(out, verdict, pack);
    if (name != NULL) {
        write_printable(out, ": ", name->text);
    }
    buffer_append_char(out, '\n');
}

/* False if the error is one that the next test would meet too. */
static bool report_error(struct runner *runner, const char *pack, const struct node *test)
{
    const struct error *err = runner->err;
    runner->totals->errors++;
    write_heading(runner->report, "ERROR ", pack, test);
    write_printable(runner->report, "  ", err->message);
    buffer_printf(runner->report, "\n%s", err->place.excerpt);
    return err->kind != ERROR_KIND_MEMORY;
}

static bool check_form(const struct node *test, struct error *err)
{
    static const char *const keys[] = {"name",  "params", "events", "trace",
                                       "until", "expect", NULL};
    const char *name = NULL;
    if (!node_check_map(test, keys, err) || node_require(test, "name", err) == NULL ||
        !node_read_text(node_get(test, "name"), &name, err)) {
        return false;
    }
    if ((node_list_count(node_get(test, "events")) == 0) == (node_get(test, "trace") == NULL)) {
        return node_fail(test, err, "give either 'events' or 'trace'");
    }
    return node_list_count(node_get(test, "expect")) > 0 ||
           node_fail(test, err, "the test expects nothing, so it cannot fail; add 'expect'");
}

static bool check_expectations(const struct node *expect, const struct node *pack,
                               const struct outcome *outcome, struct buffer *misses,
                               struct error *err)
{
    static const char skipped[] = "etwmeter_rule_skipped_total";
    bool ok = true;
    for (size_t i = 0; ok && i < node_list_count(expect); i++) {
        ok = expectation_check(node_list_item(expect, i), pack, outcome, misses, err);
    }
    size_t length = misses->length;
    if (length > 0) {
        buffer_append_text(misses, "  The rules skipped:\n");
        size_t heading_end = misses->length;
        expectation_show_lines(outcome, skipped, misses);
        buffer_truncate(misses, misses->length == heading_end ? length : misses->length);
    }
    return ok && (!misses->failed || error_no_memory(err));
}

/* A trace gets a catalog of its own, so that no later test sees the schemas in it. */
static bool try_test(struct runner *runner, const struct ruleset *usual, const struct node *test,
                     struct buffer *misses)
{
    const struct node *params = node_get(test, "params");
    bool has_trace = node_get(test, "trace") != NULL;
    struct catalog *own_catalog =
        has_trace ? setup_load_catalog(runner->config, runner->err) : NULL;
    struct catalog *catalog = has_trace ? own_catalog : runner->catalog;
    bool needs_own_set = has_trace || params != NULL;
    struct ruleset *own_set =
        needs_own_set && catalog != NULL ? load(runner, catalog, params) : NULL;
    const struct ruleset *set = needs_own_set ? own_set : usual;
    struct outcome outcome = {0};
    bool ok = set != NULL && trial_run(test, set, catalog, runner->config, &outcome, runner->err) &&
              check_expectations(node_get(test, "expect"), has_trace ? NULL : set->packs->root,
                                 &outcome, misses, runner->err);
    outcome_deinit(&outcome);
    ruleset_destroy(own_set);
    catalog_destroy(own_catalog);
    return ok;
}

static bool run_test(struct runner *runner, const struct ruleset *set, const struct node *test)
{
    struct buffer misses = {0};
    bool ok = true;
    if (!check_form(test, runner->err) || !try_test(runner, set, test, &misses)) {
        ok = report_error(runner, set->packs->name, test);
    } else if (misses.length > 0) {
        runner->totals->failed++;
        write_heading(runner->report, "FAIL  ", set->packs->name, test);
        buffer_append(runner->report, misses.data, misses.length);
    } else {
        runner->totals->passed++;
    }
    buffer_deinit(&misses);
    return ok;
}

static bool run_pack(struct runner *runner, const struct pack_request *request)
{
    runner->totals->packs++;
    struct ruleset *set = load_pack(runner, request);
    if (set == NULL) {
        return report_error(runner, request->name->text, NULL);
    }
    const struct pack *pack = set->packs;
    const struct node *tests = node_get(pack->root, "tests");
    size_t count = node_list_count(tests);
    size_t passed_before = runner->totals->passed;
    bool ok = count > 0 || node_fail(pack->root, runner->err, "the pack has no 'tests'") ||
              report_error(runner, pack->name, NULL);
    for (size_t i = 0; ok && i < count; i++) {
        ok = run_test(runner, set, node_list_item(tests, i));
    }
    if (count > 0 && runner->totals->passed - passed_before == count) {
        buffer_printf(runner->report, "ok    %s: %zu test%s\n", pack->name, count,
                      count == 1 ? "" : "s");
    }
    ruleset_destroy(set);
    return ok;
}

static bool run_built_in_packs(struct runner *runner)
{
    bool ok = true;
    for (const struct embedded_file *file = embedded_packs; ok && file->name != NULL; file++) {
        struct node name = {.file = "test", .text = file->name};
        ok = run_pack(runner, &(struct pack_request){.name = &name});
    }
    return ok;
}

bool packtest_run(const struct config *config, struct catalog *catalog, struct buffer *report,
                  struct packtest_totals *totals, struct error *err)
{
    struct runner runner = {
        .config = config, .catalog = catalog, .report = report, .totals = totals, .err = err};
    *totals = (struct packtest_totals){0};
    bool ok = config->pack_count > 0 || run_built_in_packs(&runner);
    for (size_t i = 0; ok && i < config->pack_count; i++) {
        const struct pack_request *pack = &config->packs[i];
        bool is_all = pack->path == NULL && text_equal_nocase(pack->name->text, "all");
        ok = is_all ? run_built_in_packs(&runner) : run_pack(&runner, pack);
    }
    return ok && (!report->failed || error_no_memory(err));
}
