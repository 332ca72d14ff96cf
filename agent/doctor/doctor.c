#include "doctor/doctor.h"

#include <stdatomic.h>

#include "base/log.h"
#include "doctor/exam.h"
#include "etw/api.h"
#include "exporters/libraries.h"

static const struct fault config_wrong = {
    CHECK_CONFIGURATION, "config_wrong",
    "Put it right; 'etwmeter check --config FILE' shows each mistake with its line."};
static const struct fault not_examined = {CHECK_SELF_TEST, "not_examined",
                                          "Run the doctor again, and let it finish."};

/* The log's sink has no context. */
static struct verdicts *logged_verdicts;
static _Atomic enum check logged_check;

static void take_log(enum log_level level, const char *message)
{
    if (level == LOG_INFO) {
        (void)fprintf(stderr, "etwmeter: %s\n", message);
        return;
    }
    struct fault logged = {logged_check, "logged", "Act on the message; the agent logs it too."};
    verdicts_warn(logged_verdicts, &logged, "%s", message);
}

static bool examine_config(const struct doctor_request *request, struct setup *setup,
                           struct verdicts *verdicts)
{
    struct findings *findings = request->config->findings;
    struct error err;
    /* After a mistake, what is left of the file may lead to faults that it does not have. */
    bool ok = findings->count > 0 || (setup_init(setup, request->config, SETUP_FOR_RUN, &err) &&
                                      setup_check_outputs(request->config, &err));
    if (!ok && findings->count == 0) {
        verdicts_fail(verdicts, &config_wrong, "%s", err.message);
    }
    const struct error *mistakes = (const void *)findings->kept.data;
    for (size_t i = 0; i < findings->count; i++) {
        verdicts_fail(verdicts, &config_wrong, "%s", mistakes[i].message);
    }
    if (verdicts->failures[CHECK_CONFIGURATION] > 0) {
        return false;
    }
    size_t packs = ruleset_measure(setup->rules).packs;
    verdicts_pass(verdicts, CHECK_CONFIGURATION, "%s: %zu pack%s",
                  request->path != NULL ? request->path : "no file, so the defaults", packs,
                  packs == 1 ? "" : "s");
    return true;
}

static void examine_exporters(const struct exam *exam)
{
    struct error err;
    if (!libraries_acquire(&err)) {
        verdicts_fail(exam->verdicts, &not_examined, "%s", err.message);
        return;
    }
    logged_check = CHECK_PORT;
    exam_port(exam);
    logged_check = CHECK_OTLP;
    exam_otlp(exam);
    libraries_release();
    verdicts_skip_rest(exam->verdicts, CHECK_CERTIFICATES, CHECK_CERTIFICATES, "none was seen");
}

/* From here on Ctrl-C is caught, so that it leaves no session behind. */
static void examine_tracing(struct exam *exam)
{
    struct error err;
    logged_check = CHECK_SESSIONS;
    if (!interrupt_open(&exam->interrupt, &err)) {
        verdicts_fail(exam->verdicts, &not_examined, "%s", err.message);
    } else if (exam_sessions(exam)) {
        logged_check = CHECK_SELF_TEST;
        exam_self_test(exam);
        exam_clean_up(exam);
    }
    if (exam->interrupt.has_come) {
        verdicts_fail(exam->verdicts, &not_examined, "interrupted");
    }
    interrupt_close(&exam->interrupt);
    verdicts_skip_rest(exam->verdicts, CHECK_RIGHTS, CHECK_PROVIDERS, "it needs a session");
    verdicts_skip_rest(exam->verdicts, CHECK_SELF_TEST, CHECK_SELF_TEST, "it needs a session");
}

void doctor_examine(const struct doctor_request *request, struct verdicts *verdicts)
{
    struct setup setup = {0};
    struct exam exam = {.verdicts = verdicts, .is_for_service = request->is_for_service};
    logged_verdicts = verdicts;
    logged_check = CHECK_CONFIGURATION;
    log_divert(take_log);
    exam.setup = examine_config(request, &setup, verdicts) ? &setup : NULL;
    if (etw_is_available()) {
        exam_service(&exam);
        exam_folders(&exam);
    }
    if (exam.setup != NULL) {
        examine_exporters(&exam);
    }
    verdicts_skip_rest(verdicts, CHECK_PORT, CHECK_CERTIFICATES, "the configuration is wrong");
    if (etw_is_available()) {
        examine_tracing(&exam);
    }
    verdicts_skip_rest(verdicts, CHECK_SERVICE, CHECK_SELF_TEST, "it needs Windows");
    log_divert(NULL);
    setup_deinit(&setup);
}
