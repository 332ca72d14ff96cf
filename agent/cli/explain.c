/* explain.c: the `explain` command. */
#include <uv.h>

#include "cli/command.h"
#include "cli/explain_plan.h"
#include "cli/output.h"

enum { MAX_CPUS = 4096 };

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    const struct node given = {.file = "--cpus", .text = invocation_value(invocation, "--cpus", 0)};
    uint64_t cpus = uv_available_parallelism();
    if (!node_read_uint(given.text == NULL ? NULL : &given, 1, MAX_CPUS, &cpus, err)) {
        return EXIT_CODE_USAGE;
    }
    struct setup setup;
    struct explain_plan plan = {0};
    bool ok = setup_init(&setup, &invocation->config, SETUP_FOR_CHECK, err) &&
              explain_plan_init(&plan, &setup, (uint32_t)cpus, err);
    if (ok) {
        const char *format = invocation->values[FLAG_FORMAT];
        struct buffer text = {0};
        if (format != NULL && strcmp(format, "json") == 0) {
            explain_write_json(&plan, &text);
        } else {
            explain_write_text(&plan, &text);
        }
        ok = output_write(invocation->values[FLAG_OUTPUT], &text, err);
    }
    explain_plan_deinit(&plan);
    setup_deinit(&setup);
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command explain_command = {
    .name = "explain",
    .operands = "",
    .purpose = "Show what a configuration asks of Windows, and the most that it can cost",
    .details =
        "It shows the sessions, provider settings and rights that 'run' would use, and upper\n"
        "bounds on series and memory. It changes nothing, and works on any system.\n"
        "\n"
        "Example: etwmeter explain --config etwmeter.yaml --cpus 64\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .own_flags =
        (const struct flag_spec[]){
            {"--cpus", "N", false, "the host's logical CPUs (default: this machine's)"}, {0}},
    .formats = (const char *const[]){"text", "json", NULL},
    .run = run,
};
