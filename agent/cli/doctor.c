/* doctor.c: the `doctor` command. */
#include "doctor/doctor.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "config/otlp_environment.h"
#include "etw/api.h"
#include "live/service.h"
#include "service/manager.h"

static bool find_service(struct service_paths *paths)
{
    struct manager_status status;
    struct error ignored; /* The check of the service meets it again. */
    return etw_is_available() && service_find_paths(paths, &ignored) &&
           (file_exists(paths->config) ||
            (manager_query(&status, &ignored) && status.state != MANAGER_ABSENT));
}

static bool apply_flags(const struct invocation *invocation, struct config *config,
                        struct error *err)
{
    static const char *const flags[] = {"--pack", "--set",    "--manifest",
                                        "--tmf",  "--listen", "--otlp"};
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *value = NULL;
        for (size_t nth = 0; ok && (value = invocation_value(invocation, flags[i], nth)) != NULL;
             nth++) {
            ok = config_apply_flag(config, flags[i], value, err);
        }
    }
    return ok;
}

/* Like the service, it reads no file that strangers can change. */
static void examine_service(const struct invocation *invocation, const char *path,
                            struct config *config, struct verdicts *verdicts)
{
    struct findings findings = {0};
    struct error err;
    config_init(config);
    config->findings = &findings;
    file_set_guard(trust_check);
    bool ok = config_load(config, path, &err) && apply_flags(invocation, config, &err) &&
              otlp_environment_apply(config, &err);
    if (!ok) {
        err.kind = ERROR_KIND_USAGE;
        findings_keep(&findings, false, &err);
    }
    doctor_examine(&(struct doctor_request){config, path, true}, verdicts);
    file_set_guard(NULL);
    config_deinit(config);
    findings_deinit(&findings);
}

static bool examine(const struct invocation *invocation, struct verdicts *verdicts,
                    struct error *err)
{
    const char *path = invocation->values[FLAG_CONFIG];
    const char *output = invocation->values[FLAG_OUTPUT];
    struct service_paths paths;
    bool has_service = find_service(&paths);
    if (has_service && output != NULL && file_is_same(output, paths.config)) {
        return error_set(err, ERROR_KIND_USAGE, "-o: %s is an input, and would be overwritten",
                         output);
    }
    if (!has_service || (path != NULL && !file_is_same(path, paths.config))) {
        doctor_examine(&(struct doctor_request){&invocation->config, path, false}, verdicts);
        return true;
    }
    struct config *config = mem_alloc(sizeof *config);
    if (config == NULL) {
        return error_no_memory(err);
    }
    examine_service(invocation, paths.config, config, verdicts);
    mem_free(config);
    return true;
}

static bool print(const struct invocation *invocation, const struct verdicts *verdicts,
                  struct error *err)
{
    const char *format = invocation->values[FLAG_FORMAT];
    struct buffer text = {.failed = verdicts->lacks_some};
    if (format != NULL && text_equal_nocase(format, "json")) {
        verdicts_write_json(verdicts, &text);
    } else {
        verdicts_write_text(verdicts, &text);
    }
    return output_write(invocation->values[FLAG_OUTPUT], &text, err);
}

static bool conclude(const struct verdicts *verdicts, struct error *err)
{
    size_t failures = verdicts->totals[VERDICT_FAIL];
    return failures == 0 ||
           error_set(err,
                     verdicts->failures[CHECK_CONFIGURATION] > 0 ? ERROR_KIND_USAGE : ERROR_KIND_IO,
                     "found %zu fault%s", failures, failures == 1 ? "" : "s");
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct verdicts verdicts;
    if (!verdicts_init(&verdicts, err)) {
        return EXIT_CODE_FAILED;
    }
    bool ok = examine(invocation, &verdicts, err) && print(invocation, &verdicts, err) &&
              conclude(&verdicts, err);
    verdicts_deinit(&verdicts);
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command doctor_command = {
    .name = "doctor",
    .operands = "",
    .purpose = "Test whether the agent can work on this host",
    .details =
        "It checks the configuration, the service, rights, sessions, providers, the port and the\n"
        "OTLP receiver, and then writes events and reads them back. With no --config it examines\n"
        "the service's file. A running agent is not disturbed. It exits with 0 if nothing fails,\n"
        "with 2 if the configuration is wrong, and else with 1.\n"
        "\n"
        "Example: etwmeter doctor --format json -o doctor.json\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_SET) |
             FLAG_BIT(FLAG_MANIFEST) | FLAG_BIT(FLAG_TMF) | FLAG_BIT(FLAG_LISTEN) |
             FLAG_BIT(FLAG_OTLP) | FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .collects_findings = true,
    .formats = (const char *const[]){"text", "json", NULL},
    .run = run,
};
