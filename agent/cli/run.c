/* run.c: the `run` command. */
#include "cli/arguments.h"
#include "live/live.h"

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct reloader_options options = {arguments_read_config_again, invocation, SETUP_FOR_RUN};
    bool is_complete = false;
    if (!live_run(&options, &is_complete, err)) {
        return exit_code_for(err);
    }
    return is_complete ? EXIT_CODE_DONE : EXIT_CODE_INCOMPLETE;
}

const struct command run_command = {
    .name = "run",
    .operands = "",
    .purpose = "Run packs on this Windows host's live events, until interrupted",
    .details =
        "It needs an elevated prompt. With no pack named, it runs those of the tier always.\n"
        "With no exporter named, it serves http://" CONFIG_DEFAULT_LISTEN "/metrics.\n"
        "It reloads when its files change, and on 'etwmeter service reload'.\n"
        "\n"
        "Example: etwmeter run --pack httpsys --otlp http://localhost:4318\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) | FLAG_BIT(FLAG_LISTEN) |
             FLAG_BIT(FLAG_OTLP),
    .needs_windows = true,
    .run = run,
};
