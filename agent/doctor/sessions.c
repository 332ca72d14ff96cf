/* sessions.c: rights, slots and leftovers. Windows does not tell how many slots it has, nor what an
 * account may do, so sessions like the configured ones are started for a moment. */
#include <inttypes.h>

#include "doctor/providers.h"
#include "etw/kernel.h"
#include "etw/ownership.h"
#include "etw/refusal.h"
#include "setup/setup_session.h"

enum { NAME_SIZE = 48 };

static const struct fault access_denied = {
    CHECK_RIGHTS, "access_denied",
    "Run the doctor, and the agent, from an elevated prompt or with an account that has that "
    "right. The service has it as LocalSystem."};
static const struct fault no_profile_privilege = {
    CHECK_RIGHTS, "no_profile_privilege",
    "Grant the account that privilege, or leave out the pack that samples the CPU."};
static const struct fault doctor_running = {CHECK_SESSIONS, "doctor_running",
                                            "Wait a few seconds for it, and try again."};
static const struct fault no_slot = {
    CHECK_SESSIONS, "no_slot",
    "Stop a session that is not needed, or have the agent attach to one. If slots are free, lower "
    "the session's buffers."};
static const struct fault session_refused = {
    CHECK_SESSIONS, "session_refused",
    "Check the session's settings, and the Microsoft-Windows-Kernel-EventTracing log."};
static const struct fault name_taken = {
    CHECK_SESSIONS, "name_taken",
    "Give the session another 'name', attach to that one, or stop it with 'etwmeter sessions stop "
    "NAME'."};
static const struct fault cannot_attach = {
    CHECK_SESSIONS, "cannot_attach",
    "Start it as a real-time session ('logman start NAME -rt -ets'), or correct its name."};
static const struct fault events_lost = {
    CHECK_SESSIONS, "events_lost",
    "If etwmeter_session_events_lost_total still grows, give the session more buffers or ask for "
    "fewer events."};
static const struct fault leftover = {
    CHECK_LEFTOVERS, "leftover",
    "Stop it with 'etwmeter sessions stop NAME'. The next start of its command does that too."};

const struct session_options exam_small_session = {
    .name = DOCTOR_SESSION, .role = SESSION_ROLE_DOCTOR, .buffer_bytes = UINT64_C(16) * 1024};

static uint32_t start(const char *name, const struct session_options *like, uint64_t *handle,
                      struct error *err)
{
    struct session_sizes sizes = session_options_sizes(like, etw_cpu_count());
    struct etw_session session = {
        .clock = ETW_CLOCK_COUNTER,
        .mode = ETW_MODE_REAL_TIME | ETW_MODE_INDEPENDENT |
                (like->is_system_logger ? ETW_MODE_SYSTEM_LOGGER : 0),
        .kernel_flags = like->is_system_logger ? KERNEL_FLAG_NO_SYSCONFIG : 0,
        .buffer_kib = sizes.buffer_kib,
        .min_buffers = sizes.min_buffers,
        .max_buffers = sizes.max_buffers,
        .flush_seconds = sizes.flush_seconds,
    };
    return ownership_start(SESSION_ROLE_DOCTOR, name, &session, handle, err);
}

static void stop(const char *name)
{
    struct etw_session last;
    ownership_stop(SESSION_ROLE_DOCTOR, name, &last);
}

static const struct fault *blame(uint32_t code)
{
    if (code == ETW_ACCESS_DENIED) {
        return &access_denied;
    }
    return code == ETW_NO_RESOURCES ? &no_slot : &session_refused;
}

/* They run side by side, as the agent's would. */
struct trials {
    char names[2 * COVERAGE_MAX_SESSIONS][NAME_SIZE];
    size_t count;
};

static bool try_session(const struct exam *exam, const struct session_options *like,
                        struct trials *trials)
{
    char *name = trials->names[trials->count];
    uint64_t handle = 0;
    struct error err;
    (void)snprintf(name, NAME_SIZE, DOCTOR_SESSION "-%zu", trials->count + 1);
    uint32_t code = start(name, like, &handle, &err);
    trials->count += code == ETW_OK;
    /* The legacy logger has a slot of its own, which the trial cannot use. */
    if (code == ETW_OK || (code == ETW_NO_RESOURCES && ownership_is_legacy_name(like->name))) {
        return true;
    }
    verdicts_fail(exam->verdicts, blame(code), "'%s' cannot start: %s", like->name, err.message);
    return false;
}

static void examine_absent(const struct exam *exam, const struct covered_session *covered,
                           struct trials *trials)
{
    struct session_options like = setup_session_options(exam->setup->config, covered);
    like.is_system_logger |= ownership_is_legacy_name(like.name);
    struct session_options brief = {.name = "the logger of the hardware configuration",
                                    .is_system_logger = true};
    if (try_session(exam, &like, trials) &&
        (kernel_find_config(&covered->subscription) == NULL || try_session(exam, &brief, trials))) {
        verdicts_pass(exam->verdicts, CHECK_SESSIONS, "'%s' can start%s", like.name,
                      like.is_system_logger ? " as a system logger" : "");
    }
}

static void examine_attached(const struct exam *exam, const char *name,
                             const struct census_session *session)
{
    if (session == NULL || !session->is_real_time) {
        verdicts_fail(exam->verdicts, &cannot_attach, "'%s' is to be attached to, and %s", name,
                      session == NULL ? "is not running, or is hidden from this account"
                                      : "is not a real-time session");
    } else {
        verdicts_pass(exam->verdicts, CHECK_SESSIONS, "'%s' runs, to be attached to", name);
    }
}

static void examine_present(const struct exam *exam, const struct census_session *session)
{
    if (!session->is_agents) {
        verdicts_fail(exam->verdicts, &name_taken, "another program's session has the name '%s'",
                      session->name);
    } else if (session->is_leftover) {
        verdicts_pass(exam->verdicts, CHECK_SESSIONS, "'%s' can take the slot of its leftover",
                      session->name);
    } else if (session->losses > 0) {
        verdicts_warn(exam->verdicts, &events_lost,
                      "the agent's '%s' has lost %" PRIu64 " events or buffers since it started",
                      session->name, session->losses);
    } else {
        verdicts_pass(exam->verdicts, CHECK_SESSIONS, "the agent runs '%s'", session->name);
    }
}

static void examine_sampling(const struct exam *exam)
{
    uint32_t code = etw_enable_profile_privilege();
    if (code == ETW_OK) {
        verdicts_pass(exam->verdicts, CHECK_RIGHTS, "this account may sample the CPU");
    } else {
        struct error err;
        refusal_explain(&err, REFUSED_CONTROL, code);
        verdicts_fail(exam->verdicts, &no_profile_privilege, "%s", err.message);
    }
}

static void examine_configured(const struct exam *exam, const struct census *census)
{
    const struct coverage *coverage = &exam->setup->coverage;
    struct trials trials = {0};
    for (size_t i = 0; i < coverage->session_count; i++) {
        const struct covered_session *covered = &coverage->sessions[i];
        const struct config_session *configured = &exam->setup->config->sessions[covered->request];
        const struct census_session *session = census_find(census, configured->name);
        if (configured->is_attached) {
            examine_attached(exam, configured->name, session);
        } else if (session != NULL) {
            examine_present(exam, session);
        } else {
            examine_absent(exam, covered, &trials);
        }
        if ((covered->subscription.kernel_flags & KERNEL_FLAG_PROFILE) != 0) {
            examine_sampling(exam);
        }
    }
    for (size_t i = 0; i < trials.count; i++) {
        stop(trials.names[i]);
    }
}

static void examine_leftovers(const struct exam *exam, const struct census *census)
{
    bool has_any = false;
    for (const struct census_session *each = census->sessions; each != NULL; each = each->next) {
        if (each->is_leftover) {
            verdicts_warn(exam->verdicts, &leftover,
                          "an etwmeter that has ended left the session '%s' running", each->name);
            has_any = true;
        }
    }
    if (!has_any) {
        verdicts_pass(exam->verdicts, CHECK_LEFTOVERS,
                      "none among %zu sessions, of which %zu are system loggers", census->count,
                      census->system_loggers);
    }
}

/* Returns Windows' code for a start of the doctor's own session. */
static uint32_t examine_with_session(const struct exam *exam, const struct census *census)
{
    uint64_t handle = 0;
    struct error err;
    uint32_t code = start(DOCTOR_SESSION, &exam_small_session, &handle, &err);
    if (code != ETW_OK) {
        /* An agent that has its slots is not harmed by there being no more. */
        (code == ETW_NO_RESOURCES && exam->has_agent ? verdicts_warn : verdicts_fail)(
            exam->verdicts, blame(code), "the doctor's own session cannot start: %s", err.message);
        return code;
    }
    verdicts_pass(exam->verdicts, CHECK_RIGHTS, "this account may start sessions");
    if (exam->setup != NULL) {
        providers_examine(exam, census, handle);
    }
    stop(DOCTOR_SESSION);
    return code;
}

static bool examine_locked(const struct exam *exam, struct census *census)
{
    ownership_stop_orphans(SESSION_ROLE_DOCTOR, NULL, 0);
    uint32_t code = census_take(census);
    if (code != ETW_OK) {
        struct error err;
        refusal_explain(&err, REFUSED_QUERY, code);
        verdicts_fail(exam->verdicts, blame(code), "cannot list the sessions: %s", err.message);
        return false;
    }
    code = examine_with_session(exam, census);
    if (code == ETW_ACCESS_DENIED) {
        return false;
    }
    examine_leftovers(exam, census);
    if (exam->setup != NULL) {
        examine_configured(exam, census);
    } else {
        verdicts_skip_rest(exam->verdicts, CHECK_SESSIONS, CHECK_PROVIDERS,
                           "the configuration is wrong");
    }
    return code == ETW_OK;
}

bool exam_sessions(const struct exam *exam)
{
    void *lock = NULL;
    struct error err;
    if (!ownership_lock(SESSION_ROLE_DOCTOR, &lock, &err)) {
        verdicts_fail(exam->verdicts, &doctor_running, "%s", err.message);
        return false;
    }
    struct census census = {0};
    bool can_start = examine_locked(exam, &census);
    census_deinit(&census);
    etw_unlock(lock);
    return can_start;
}

static void report_own(void *context, const char *name, const struct etw_session *session)
{
    if (ownership_is_ours(SESSION_ROLE_DOCTOR, name, session)) {
        verdicts_fail(context, &leftover, "the doctor's own session '%s' does not stop", name);
    }
}

void exam_clean_up(const struct exam *exam)
{
    void *lock = NULL;
    struct error ignored; /* Another doctor has begun, and stops them. */
    if (ownership_lock(SESSION_ROLE_DOCTOR, &lock, &ignored)) {
        ownership_stop_orphans(SESSION_ROLE_DOCTOR, NULL, 0);
        etw_list(report_own, exam->verdicts);
        etw_unlock(lock);
    }
}
