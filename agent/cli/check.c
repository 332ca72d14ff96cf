/* check.c: the `check` command. */
#include "cli/command.h"
#include "cli/output.h"
#include "runtime/setup.h"

static void write_count(struct buffer *out, size_t count, const char *thing, const char *after)
{
    buffer_printf(out, "%zu %s%s%s", count, thing, count == 1 ? "" : "s", after);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct setup setup;
    bool ok = setup_init(&setup, &invocation->config, SETUP_FOR_CHECK, err);
    if (ok) {
        struct ruleset_size size = ruleset_measure(setup.rules);
        struct buffer text = {0};
        buffer_append_text(&text, "OK: ");
        write_count(&text, size.packs, "pack", " with ");
        write_count(&text, size.metrics, "metric", ", ");
        write_count(&text, size.spans, "span", " and ");
        write_count(&text, size.tables, "table", "\n");
        ok = output_write(NULL, &text, err);
    }
    setup_deinit(&setup);
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command check_command = {
    .name = "check",
    .operands = "",
    .purpose = "Validate a configuration and its packs",
    .details = "Names and types are checked against every known schema. It opens no trace and no\n"
               "connection, and exits with 2 if something is wrong.\n"
               "\n"
               "Example: etwmeter check --config etwmeter.yaml --pack billing.yaml\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) | FLAG_BIT(FLAG_LISTEN) |
             FLAG_BIT(FLAG_OTLP),
    .run = run,
};
