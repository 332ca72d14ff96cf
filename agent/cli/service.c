/* service.c: the `service` command. */
#include "live/service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "base/utf.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/service_install.h"
#include "etw/ownership.h"
#include "service/control.h"
#include "service/host.h"
#include "service/manager.h"

enum { PAUSE_MS = 100, WAIT_SECONDS = 60 };

static int64_t deadline(void)
{
    return (int64_t)uv_hrtime() + WAIT_SECONDS * NS_PER_SECOND;
}

static bool is_before(int64_t deadline_ns)
{
    return (int64_t)uv_hrtime() < deadline_ns;
}

static bool query_installed(struct manager_status *status, struct error *err)
{
    return manager_query(status, err) &&
           (status->state != MANAGER_ABSENT ||
            error_set(err, ERROR_KIND_IO, "the service is not installed"));
}

/* Windows calls it running at once, so only the agent's own word shows that it works. One that
 * runs in a console answers on the same pipe. */
static bool is_collecting(const struct manager_status *status, struct error *why_not)
{
    struct buffer answer = {0};
    bool is_up = status->state == MANAGER_RUNNING &&
                 control_ask("pid", &answer, why_not) == CONTROL_DONE && answer.length > 0 &&
                 strtoul(answer.data, NULL, 10) == status->pid;
    buffer_deinit(&answer);
    return is_up;
}

static bool start(struct error *err)
{
    struct manager_status status;
    struct error why_not = {.message = "see its log"};
    bool ok = query_installed(&status, err) && manager_start(err);
    for (int64_t deadline_ns = deadline(); ok && is_before(deadline_ns); uv_sleep(PAUSE_MS)) {
        ok = query_installed(&status, err);
        if (ok && is_collecting(&status, &why_not)) {
            log_info("the service is running");
            return true;
        }
        if (ok && status.state == MANAGER_STOPPED) {
            return error_set(err, ERROR_KIND_IO, "the service stopped at once: %s",
                             status.failure[0] != '\0' ? status.failure : "see the Event Log");
        }
    }
    return ok && error_set(err, ERROR_KIND_IO, "the service does not answer after %d s: %s",
                           WAIT_SECONDS, why_not.message);
}

/* One that is still starting accepts no stop yet, so it is asked again. */
static bool stop(struct error *err)
{
    struct manager_status status = {0};
    for (int64_t deadline_ns = deadline(); is_before(deadline_ns); uv_sleep(PAUSE_MS)) {
        if (!query_installed(&status, err) ||
            (status.state == MANAGER_RUNNING && !manager_stop(err))) {
            return false;
        }
        if (status.state == MANAGER_STOPPED) {
            return true;
        }
    }
    return error_set(err, ERROR_KIND_IO,
                     "the service (process %" PRIu32 ") has not stopped after %d s", status.pid,
                     WAIT_SECONDS);
}

/* A service that was killed has left its sessions. With the lock taken, they are a live run's. */
static void stop_leftovers(void)
{
    void *lock = NULL;
    struct error ignored;
    if (ownership_lock(SESSION_ROLE_RUN, &lock, &ignored)) {
        ownership_stop_orphans(SESSION_ROLE_RUN, NULL, 0);
        etw_unlock(lock);
    }
}

/* Windows Installer shows nothing of what a program prints, so the reason must be found elsewhere.
 */
static bool report_outcome(bool ok, const char *action, const struct error *err)
{
    if (!ok) {
        char message[LOG_MAX_MESSAGE];
        (void)snprintf(message, sizeof message, "'service %s' failed: %s", action, err->message);
        message[utf8_valid_length((const uint8_t *)message, strlen(message))] = '\0';
        host_report(LOG_ERROR, message);
    }
    return ok;
}

static bool uninstall(struct error *err)
{
    struct service_paths paths;
    struct manager_status status;
    bool ok = service_find_paths(&paths, err) && manager_query(&status, err) &&
              (status.state == MANAGER_ABSENT || stop(err)) && manager_uninstall(err);
    if (ok) {
        stop_leftovers();
        log_info("the service is removed; its files stay in %s", paths.home);
    }
    return report_outcome(ok, "uninstall", err);
}

/* Prints the running agent's answer. A refusal is of the kind that is given. */
static bool ask(const char *request, enum error_kind refusal, struct error *err)
{
    struct buffer answer = {0};
    enum control_outcome outcome = control_ask(request, &answer, err);
    if (outcome == CONTROL_REFUSED) {
        error_set(err, refusal, "%s", answer.length > 0 ? answer.data : "refused");
    }
    bool ok = outcome == CONTROL_DONE && output_write(NULL, &answer, err);
    buffer_deinit(&answer);
    return ok;
}

static bool show_status(struct error *err)
{
    static const char *const states[] = {[MANAGER_STOPPED] = "stopped",
                                         [MANAGER_STARTING] = "starting",
                                         [MANAGER_STOPPING] = "stopping"};
    struct service_paths paths;
    struct manager_status status;
    if (!service_find_paths(&paths, err) || !query_installed(&status, err)) {
        return false;
    }
    if (status.state != MANAGER_RUNNING) {
        return error_set(err, ERROR_KIND_IO, "the service is %s%s%s", states[status.state],
                         status.failure[0] != '\0' ? ": " : "", status.failure);
    }
    struct buffer text = {0};
    buffer_printf(&text, "running as process %" PRIu32 "\nconfiguration: %s\nlog: %s\n", status.pid,
                  paths.config, paths.log);
    return output_write(NULL, &text, err) && ask("status", ERROR_KIND_IO, err);
}

static bool reload(struct error *err)
{
    return ask("reload", ERROR_KIND_USAGE, err);
}

static bool capture(struct error *err)
{
    return ask("capture", ERROR_KIND_IO, err);
}

static bool act(const struct invocation *invocation, struct error *err)
{
    static const char *const names[] = {"install", "uninstall", "start", "stop", "status",
                                        "reload",  "capture",   "run",   NULL};
    static bool (*const actions[])(struct error *) = {NULL,        uninstall, start,   stop,
                                                      show_status, reload,    capture, service_run};
    size_t action = 0;
    if (invocation->file_count != 1) {
        return error_set(err, ERROR_KIND_USAGE,
                         "service takes one action; see 'etwmeter service --help'");
    }
    if (!node_read_choice(&(struct node){.file = "service", .text = invocation->files[0]}, names,
                          &action, err)) {
        return false;
    }
    if (actions[action] == NULL) {
        return report_outcome(service_install(invocation, err), "install", err);
    }
    if (invocation->given_count > 0) {
        return error_set(err, ERROR_KIND_USAGE, "only 'service install' takes %s",
                         invocation->given[0].spec->name);
    }
    return actions[action](err);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    return act(invocation, err) ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command service_command = {
    .name = "service",
    .operands = " install|uninstall|start|stop|status|reload|capture",
    .purpose = "Manage the Windows service",
    .details =
        "It needs an elevated prompt. The service reads %ProgramData%\\etwmeter\\etwmeter.yaml,\n"
        "which 'install' writes from its flags unless it exists. 'start', 'stop' and 'reload'\n"
        "wait for the outcome. 'capture' has the flight recorder save, and names the file.\n"
        "\n"
        "Example: etwmeter service install --pack process,disk,httpsys --listen 0.0.0.0:9464\n",
    .flags = FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_LISTEN) | FLAG_BIT(FLAG_OTLP),
    .takes_operands = true,
    .needs_windows = true,
    .run = run,
};
