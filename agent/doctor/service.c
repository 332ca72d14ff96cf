/* service.c: the service's state, the running agent's own word, and the service's folders. */
#include "live/service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "doctor/exam.h"
#include "etw/ownership.h"
#include "service/control.h"
#include "service/manager.h"

static const struct fault service_unknown = {CHECK_SERVICE, "service_unknown",
                                             "Run the doctor from an elevated prompt."};
static const struct fault service_stopped = {
    CHECK_SERVICE, "service_stopped",
    "Put right what else fails here, then run 'etwmeter service start'."};
static const struct fault service_changing = {CHECK_SERVICE, "service_changing",
                                              "Run the doctor again in a minute."};
static const struct fault agent_silent = {
    CHECK_SERVICE, "agent_silent",
    "Run the doctor from an elevated prompt. If this stays, read the agent's log and restart it."};
static const struct fault session_down = {
    CHECK_SERVICE, "session_down",
    "The agent keeps trying. See the findings on sessions, and its log."};
static const struct fault reload_refused = {
    CHECK_SERVICE, "reload_refused",
    "The agent runs an older configuration. Act on the message, then run 'etwmeter service "
    "reload'."};
static const struct fault folder_untrusted = {
    CHECK_FOLDERS, "folder_untrusted",
    "Check what it holds. Then make Administrators its owner and take others' write access away "
    "(icacls), or use a path in the service's own folder."};

static void report_troubles(const struct exam *exam)
{
    struct buffer answer = {0};
    struct error err;
    char *line = control_ask("status", &answer, &err) == CONTROL_DONE ? answer.data : NULL;
    for (char *end; line != NULL && (end = strchr(line, '\n')) != NULL; line = end + 1) {
        *end = '\0';
        if (text_starts_with(line, "session ") && text_ends_with_nocase(line, ": down")) {
            verdicts_fail(exam->verdicts, &session_down, "the agent reports %s", line);
        } else if (text_starts_with(line, "last reload: ") &&
                   strstr(line, " reload refused") != NULL) {
            verdicts_warn(exam->verdicts, &reload_refused, "%s", line);
        }
    }
    buffer_deinit(&answer);
}

/* The lock shows an agent also to an account that may not open its pipe. */
static void find_agent(struct exam *exam, struct error *why_silent)
{
    struct buffer answer = {0};
    error_set(why_silent, ERROR_KIND_IO, "another agent answers in its place");
    if (control_ask("pid", &answer, why_silent) == CONTROL_DONE && answer.length > 0) {
        exam->agent_pid = (uint32_t)strtoul(answer.data, NULL, 10);
    }
    buffer_deinit(&answer);
    exam->has_agent = exam->agent_pid != 0 || ownership_is_locked(SESSION_ROLE_RUN);
}

static void report_state(struct exam *exam, const struct manager_status *status,
                         const struct error *why_silent)
{
    struct verdicts *verdicts = exam->verdicts;
    if (status->state == MANAGER_ABSENT) {
        verdicts_skip(verdicts, CHECK_SERVICE, "it is not installed");
    } else if (status->state == MANAGER_STOPPED) {
        /* Whoever tries out another file may have stopped it for that. */
        (exam->is_for_service ? verdicts_fail : verdicts_warn)(
            verdicts, &service_stopped, "it is stopped%s%s", status->failure[0] != '\0' ? ": " : "",
            status->failure);
    } else if (status->state != MANAGER_RUNNING) {
        verdicts_warn(verdicts, &service_changing, "it is %s",
                      status->state == MANAGER_STARTING ? "starting" : "stopping");
    } else if (exam->agent_pid == status->pid) {
        verdicts_pass(verdicts, CHECK_SERVICE, "it runs as process %" PRIu32 ", and answers",
                      status->pid);
    } else {
        verdicts_fail(verdicts, &agent_silent, "it runs as process %" PRIu32 ", but: %s",
                      status->pid, why_silent->message);
        exam->agent_pid = exam->agent_pid != 0 ? exam->agent_pid : status->pid;
    }
}

void exam_service(struct exam *exam)
{
    struct manager_status status = {0};
    struct error why_silent;
    struct error err;
    find_agent(exam, &why_silent);
    bool answers = exam->agent_pid != 0;
    if (manager_query(&status, &err)) {
        report_state(exam, &status, &why_silent);
    } else {
        verdicts_fail(exam->verdicts, &service_unknown, "%s", err.message);
    }
    if (answers && exam->agent_pid != status.pid) {
        verdicts_pass(exam->verdicts, CHECK_SERVICE,
                      "an agent runs in a console, as process %" PRIu32, exam->agent_pid);
    }
    if (answers) {
        report_troubles(exam);
    }
}

/* The files that the configuration reads were judged as they were loaded. */
void exam_folders(const struct exam *exam)
{
    struct service_paths paths;
    struct error err;
    if (!exam->is_for_service || !service_find_paths(&paths, &err)) {
        verdicts_skip(exam->verdicts, CHECK_FOLDERS, "the configuration is not the service's");
        return;
    }
    if (!trust_check(paths.config, &err)) {
        verdicts_fail(exam->verdicts, &folder_untrusted, "%s", err.message);
        return;
    }
    const struct config *config = exam->setup != NULL ? exam->setup->config : NULL;
    const char *written[] = {paths.log, config != NULL ? config->otlp.queue_dir : NULL,
                             config != NULL ? config->log_file.path : NULL,
                             config != NULL ? config->recorder.folder : NULL};
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        if (written[i] != NULL && !trust_check(written[i], &err)) {
            verdicts_fail(exam->verdicts, &folder_untrusted, "%s", err.message);
        }
    }
    if (exam->verdicts->failures[CHECK_FOLDERS] == 0) {
        verdicts_pass(exam->verdicts, CHECK_FOLDERS,
                      "only administrators and the service can change %s", paths.home);
    }
}
