/* replay.c: the `replay` command. */
#include "runtime/replay.h"

#include <string.h>

#include "base/file.h"
#include "base/quantity.h"
#include "cli/arguments.h"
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

/* A pipe can be read only once. */
static bool reloads(const struct invocation *invocation, const struct replay_options *options)
{
    const char *path = invocation->values[FLAG_CONFIG];
    struct file file;
    struct error ignored;
    if (options->speed == 0 || options->wants_result || path == NULL ||
        !file_open_read(&file, path, &ignored)) {
        return false;
    }
    file_close(&file);
    return true;
}

static bool play(const struct invocation *invocation, struct replay_options *options,
                 struct replay_result *result, struct error *err)
{
    if (reloads(invocation, options)) {
        struct reloader_options source = {arguments_read_config_again, invocation,
                                          SETUP_FOR_REPLAY};
        options->reloader = reloader_open(&source, err);
        bool ok = options->reloader != NULL &&
                  replay_run(reloader_setup(options->reloader), options, result, err);
        reloader_close(options->reloader);
        return ok;
    }
    struct setup setup;
    bool ok = setup_init(&setup, &invocation->config, SETUP_FOR_REPLAY, err) &&
              replay_run(&setup, options, result, err);
    setup_deinit(&setup);
    return ok;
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
    struct replay_result result = {0};
    bool ok = play(invocation, &options, &result, err) &&
              (result.metrics == NULL || write_result(invocation, result.metrics, err));
    snapshot_release(result.metrics);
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
