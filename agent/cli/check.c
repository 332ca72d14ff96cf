/* check.c: the `check` command. */
#include "base/log.h"
#include "cli/command.h"
#include "cli/output.h"
#include "rules/program.h"
#include "setup/setup.h"

static void write_count(struct buffer *out, size_t count, const char *thing, const char *after)
{
    buffer_printf(out, "%zu %s%s%s", count, thing, count == 1 ? "" : "s", after);
}

static void write_pack_names(struct buffer *out, const struct ruleset *rules)
{
    const char *before = "(";
    for (const struct pack *pack = rules->packs; pack != NULL; pack = pack->next) {
        if (pack->is_selected) {
            buffer_printf(out, "%s%s", before, pack->name);
            before = ", ";
        }
    }
    buffer_append_text(out, ") with ");
}

static void write_recorder(struct buffer *out, const struct setup *setup)
{
    size_t count = 0;
    for (const struct rule *rule = setup->rules->rules; rule != NULL; rule = rule->next) {
        bool asks = rule->is_active && rule_can_capture(rule);
        count += asks;
        if (asks && setup->flight == NULL) {
            log_info("%s of pack %s asks for captures, in vain without a 'recorder' section",
                     rule->ledger->name, rule->pack->name);
        }
    }
    if (setup->flight != NULL) {
        buffer_append_text(out, "The flight recorder saves on command, and for ");
        write_count(out, count, "rule", "\n");
    }
}

static bool print_summary(const struct setup *setup, struct error *err)
{
    struct ruleset_size size = ruleset_measure(setup->rules);
    struct buffer text = {0};
    buffer_append_text(&text, "OK: ");
    write_count(&text, size.packs, "pack", " ");
    write_pack_names(&text, setup->rules);
    write_count(&text, size.metrics, "metric", ", ");
    write_count(&text, size.logs, "log", ", ");
    write_count(&text, size.spans, "span", " and ");
    write_count(&text, size.tables, "table", "\n");
    write_recorder(&text, setup);
    return output_write(NULL, &text, err);
}

static bool print_findings(const struct findings *findings, struct error *err)
{
    struct buffer text = {0};
    findings_write(findings, &text);
    bool ok = !text.failed || error_no_memory(err);
    if (ok && text.length > 0) {
        (void)fputs(text.data, stderr);
    }
    buffer_deinit(&text);
    return ok;
}

static bool check_count(const struct findings *findings, struct error *err)
{
    if (findings->is_cut) {
        return error_set(err, ERROR_KIND_USAGE, "stopped after %zu mistakes", findings->count);
    }
    return findings->count == 0 || error_set(err, ERROR_KIND_USAGE, "found %zu mistake%s",
                                             findings->count, findings->count == 1 ? "" : "s");
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct findings *findings = invocation->config.findings;
    struct setup setup;
    bool is_done =
        findings_keep(findings, setup_init(&setup, &invocation->config, SETUP_FOR_CHECK, err),
                      err) &&
        setup_check_outputs(&invocation->config, err);
    bool ok = print_findings(findings, err) && (is_done || findings->is_cut) &&
              check_count(findings, err) && print_summary(&setup, err);
    setup_deinit(&setup);
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command check_command = {
    .name = "check",
    .operands = "",
    .purpose = "Validate a configuration and its packs",
    .details =
        "Names and types are checked against every known schema. It opens no trace and no\n"
        "connection. It shows every mistake with its line, and exits with 2 if there is one.\n"
        "With no pack named, it checks those that run would use: the tier always.\n"
        "A pack's 'tests' are left to 'etwmeter test'.\n"
        "\n"
        "Example: etwmeter check --config etwmeter.yaml --pack billing.yaml\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) | FLAG_BIT(FLAG_LISTEN) |
             FLAG_BIT(FLAG_OTLP),
    .collects_findings = true,
    .run = run,
};
