/* replay.c: the `replay` command. */
#include "runtime/replay.h"

#include <string.h>

#include "base/quantity.h"
#include "cli/command.h"
#include "cli/metrics_table.h"
#include "cli/output.h"
#include "exporters/prometheus/text.h"

static bool read_speed(const char *text, double *speed, struct error *err)
{
    struct value value;
    if (text == NULL) {
        return true;
    }
    *speed = quantity_parse(text, &value) && value.type != VALUE_DUR ? value_to_double(value) : 0;
    return (*speed >= 0.001 && *speed <= 1e9) ||
           error_set(err, ERROR_KIND_USAGE,
                     "--speed: expected a number from 0.001 to 1000000000, found '%.80s'", text);
}

static bool write_result(const struct invocation *invocation, const struct snapshot *metrics,
                         struct error *err)
{
    const char *format = invocation->values[FLAG_FORMAT];
    const char *path = invocation->values[FLAG_OUTPUT];
    struct buffer text = {0};
    if (format == NULL ? output_is_terminal(path) : strcmp(format, "table") == 0) {
        metrics_table_write(metrics, &text);
    } else {
        prometheus_write_text(metrics, &text);
    }
    return output_write(path, &text, err);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct replay_options options = {
        .paths = invocation->files,
        .path_count = invocation->file_count,
        .wants_result = invocation->config.prometheus.listen == NULL ||
                        invocation->values[FLAG_FORMAT] != NULL ||
                        invocation->values[FLAG_OUTPUT] != NULL,
    };
    if (!read_speed(invocation->values[FLAG_SPEED], &options.speed, err)) {
        return EXIT_CODE_USAGE;
    }
    struct setup setup;
    struct replay_result result = {0};
    bool ok = setup_init(&setup, &invocation->config, SETUP_FOR_REPLAY, err) &&
              replay_run(&setup, &options, &result, err) &&
              (result.metrics == NULL || write_result(invocation, result.metrics, err));
    snapshot_release(result.metrics);
    setup_deinit(&setup);
    if (!ok) {
        return exit_code_for(err);
    }
    return result.is_complete ? EXIT_CODE_DONE : EXIT_CODE_INCOMPLETE;
}

const struct command replay_command = {
    .name = "replay",
    .operands = " FILE...",
    .purpose = "Run packs on .etl traces, and print or export what they measure",
    .details =
        "Several files are merged by time. With no pack named, those of the tiers always and\n"
        "role run; --pack all adds the diagnostic ones. The result is a table on a terminal,\n"
        "and otherwise Prometheus text. The exit code is 3 if a trace was damaged or\n"
        "something was not delivered.\n"
        "\n"
        "Example: etwmeter replay web.etl --set httpsys.slow=250ms --otlp http://localhost:4318\n",
    .flags = FLAG_BIT(FLAG_COUNT) - 1,
    .takes_operands = true,
    .needs_traces = true,
    .formats = (const char *const[]){"table", "prometheus", NULL},
    .run = run,
};
