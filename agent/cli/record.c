/* record.c: the `record` command. */
#include "base/timestamp.h"
#include "cli/capture.h"
#include "record/recording.h"

enum { DEFAULT_MAX_FILE_MIB = 1024 };

static bool read_options(const struct invocation *invocation, struct recording_options *options,
                         struct error *err)
{
    static const char *const modes[] = {[RECORDING_SEQUENTIAL] = "sequential",
                                        [RECORDING_CIRCULAR] = "circular",
                                        [RECORDING_ROLLING] = "rolling",
                                        NULL};
    struct node mode = {.file = "--mode", .text = invocation_value(invocation, "--mode", 0)};
    struct node duration = {.file = "--duration",
                            .text = invocation_value(invocation, "--duration", 0)};
    size_t index = RECORDING_SEQUENTIAL;
    options->path = invocation->values[FLAG_OUTPUT];
    if (options->path == NULL) {
        return error_set(err, ERROR_KIND_USAGE, "record needs -o FILE.etl");
    }
    bool ok = (mode.text == NULL || node_read_choice(&mode, modes, &index, err)) &&
              (duration.text == NULL ||
               node_read_duration(&duration, NS_PER_MS, INT64_MAX, &options->duration_ns, err)) &&
              capture_read_max_size(invocation, &options->max_file_mib, err);
    options->mode = (enum recording_mode)index;
    return ok;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct recording_options options = {.max_file_mib = DEFAULT_MAX_FILE_MIB};
    struct capture capture = {0};
    bool is_complete = false;
    bool ok = read_options(invocation, &options, err) && capture_init(&capture, invocation, err);
    options.user = capture.user;
    options.kernel = capture.kernel;
    ok = ok && recording_run(&options, capture.setup.catalog, &is_complete, err);
    capture_deinit(&capture);
    if (!ok) {
        return exit_code_for(err);
    }
    return is_complete ? EXIT_CODE_DONE : EXIT_CODE_INCOMPLETE;
}

static const struct flag_spec own_flags[] = {
    CAPTURE_OWN_FLAGS,
    {"--mode", "NAME", false, "sequential (the default), circular or rolling"},
    {"--max-size", "SIZE", false, "of each file; 1GiB by default"},
    {"--duration", "TIME", false, "end after so long, as in 30s"},
    {0},
};

const struct command record_command = {
    .name = "record",
    .operands = " -o FILE.etl",
    .purpose = "Record this Windows host's events to a trace file",
    .details =
        "It needs an elevated prompt, and ends on Ctrl-C, at the duration, or when a sequential\n"
        "file is full. With --pack it records what those packs read. Beside providers, kernel\n"
        "events go to FILE.kernel.etl. The exit code is 3 if events were lost.\n"
        "\n"
        "Example: etwmeter record --pack httpsys --duration 1m -o web.etl\n",
    .flags = CAPTURE_FLAGS,
    .own_flags = own_flags,
    .writes_traces = true,
    .needs_windows = true,
    .run = run,
};
