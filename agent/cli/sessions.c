/* sessions.c: the `sessions` command. */
#include <inttypes.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/session_report.h"
#include "etw/installed.h"
#include "etw/refusal.h"
#include "etw/registrations.h"
#include "setup/setup.h"

enum { MAX_BUFFERS = 65536 };

#define MAX_FLUSH_NS (60 * NS_PER_MINUTE)

enum action { ACTION_LIST, ACTION_QUERY, ACTION_FLUSH, ACTION_UPDATE, ACTION_STOP };

static const char *const actions[] = {"list", "query", "flush", "update", "stop", NULL};

struct request {
    size_t action;
    const char *name;
    int64_t flush_ns; /* 0 keeps the setting, here and below. */
    uint64_t max_buffers;
};

static bool read_request(const struct invocation *invocation, struct request *request,
                         struct error *err)
{
    size_t count = invocation->file_count;
    if (count > 0 &&
        !node_read_choice(&(struct node){.file = "sessions", .text = invocation->files[0]}, actions,
                          &request->action, err)) {
        return false;
    }
    if (request->action == ACTION_LIST ? count > 1 : count != 2) {
        return error_set(err, ERROR_KIND_USAGE, "sessions %s takes %s", actions[request->action],
                         request->action == ACTION_LIST ? "no name"
                                                        : "one name, in quotes if it has spaces");
    }
    request->name = count == 2 ? invocation->files[1] : NULL;
    struct node flush = {.file = "--flush", .text = invocation_value(invocation, "--flush", 0)};
    struct node buffers = {.file = "--max-buffers",
                           .text = invocation_value(invocation, "--max-buffers", 0)};
    if ((flush.text != NULL || buffers.text != NULL) != (request->action == ACTION_UPDATE)) {
        return error_set(err, ERROR_KIND_USAGE,
                         "'sessions update', and no other, takes --flush or --max-buffers");
    }
    return (flush.text == NULL ||
            node_read_duration(&flush, NS_PER_SECOND, MAX_FLUSH_NS, &request->flush_ns, err)) &&
           (buffers.text == NULL ||
            node_read_uint(&buffers, 1, MAX_BUFFERS, &request->max_buffers, err));
}

struct nearest {
    struct suggestion suggestion;
    char name[ETW_PATH_SIZE];
};

static void offer_name(void *context, const char *name, const struct etw_session *session)
{
    (void)session;
    struct nearest *nearest = context;
    suggestion_offer(&nearest->suggestion, name);
    if (nearest->suggestion.best == name) {
        (void)snprintf(nearest->name, sizeof nearest->name, "%s", name);
        nearest->suggestion.best = nearest->name;
    }
}

static bool explain(const struct request *request, enum refused_call call, uint32_t code,
                    struct error *err)
{
    refusal_explain(err, call, code);
    if (code == ETW_NO_SUCH_SESSION) {
        struct nearest nearest = {.suggestion = suggestion_for(request->name)};
        etw_list(offer_name, &nearest);
        suggestion_append(&nearest.suggestion, err);
    }
    return error_wrap(err, "cannot %s session '%.200s'", actions[request->action], request->name);
}

/* An update replaces every setting, so it starts from those that `session` was queried for. */
static uint32_t change(const struct request *request, struct etw_session *session)
{
    if (request->action == ACTION_STOP) {
        uint32_t code = etw_control(request->name, ETW_STOP, session);
        return code == ETW_MORE_DATA ? ETW_OK : code;
    }
    if (request->flush_ns != 0) {
        session->flush_seconds = (uint32_t)((request->flush_ns - 1) / NS_PER_SECOND + 1);
    }
    if (request->max_buffers != 0) {
        session->max_buffers = (uint32_t)request->max_buffers;
    }
    uint32_t code = etw_control(request->name,
                                request->action == ACTION_FLUSH ? ETW_FLUSH : ETW_UPDATE, session);
    /* Windows adjusts what it is asked for, and only a query names the file. */
    struct etw_session after;
    if (code == ETW_OK && etw_control(request->name, ETW_QUERY, &after) == ETW_OK) {
        *session = after;
    }
    return code;
}

static bool act(const struct request *request, struct session_report *report, struct error *err)
{
    uint32_t code = registrations_list_enabled(&report->enabled);
    if (code != ETW_OK) {
        log_warning("providers may be missing from this report: Windows error %" PRIu32, code);
    }
    if (request->action == ACTION_LIST) {
        code = etw_list(session_report_add, report);
        if (code != ETW_OK && code != ETW_MORE_DATA) {
            refusal_explain(err, REFUSED_QUERY, code);
            return error_wrap(err, "cannot list the sessions");
        }
        if (report->sessions.length == 0) {
            log_info("Windows shows an account only the sessions that it may query");
        }
        return true;
    }
    struct etw_session session;
    code = etw_control(request->name, ETW_QUERY, &session);
    if (code != ETW_OK) {
        return explain(request, REFUSED_QUERY, code, err);
    }
    code = request->action == ACTION_QUERY ? ETW_OK : change(request, &session);
    if (code != ETW_OK) {
        return explain(request, REFUSED_CONTROL, code, err);
    }
    session_report_add(report, request->name, &session);
    return true;
}

static bool print(const struct invocation *invocation, const struct request *request,
                  const struct session_report *report, struct error *err)
{
    const char *format = invocation->values[FLAG_FORMAT];
    struct buffer text = {.failed = report->sessions.failed};
    if (format != NULL && strcmp(format, "json") == 0) {
        session_report_write_json(report, &text);
    } else if (request->action == ACTION_LIST) {
        session_report_write_list(report, &text);
    } else {
        session_report_write_details(report, &text);
    }
    return output_write(invocation->values[FLAG_OUTPUT], &text, err);
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    struct request request = {0};
    if (!read_request(invocation, &request, err)) {
        return exit_code_for(err);
    }
    struct session_report report = {.catalog = setup_load_catalog(&invocation->config, err)};
    if (report.catalog == NULL) {
        return exit_code_for(err);
    }
    catalog_set_host(report.catalog, installed_schemas());
    bool ok = act(&request, &report, err) && print(invocation, &request, &report, err);
    session_report_deinit(&report);
    catalog_destroy(report.catalog);
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

static const struct flag_spec own_flags[] = {
    {"--flush", "TIME", false, "with update: the flush timer, as in 5s"},
    {"--max-buffers", "N", false, "with update: the most buffers"},
    {0},
};

const struct command sessions_command = {
    .name = "sessions",
    .operands = " [list | query|flush|update|stop NAME]",
    .purpose = "See and control this Windows host's trace sessions",
    .details = "It needs an elevated prompt, and acts on any program's session.\n"
               "\n"
               "Example: etwmeter sessions query etwmeter-record\n",
    .flags = FLAG_BIT(FLAG_FORMAT) | FLAG_BIT(FLAG_OUTPUT),
    .own_flags = own_flags,
    .takes_operands = true,
    .formats = (const char *const[]){"table", "json", NULL},
    .needs_windows = true,
    .run = run,
};
