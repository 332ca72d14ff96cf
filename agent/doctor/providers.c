#include "doctor/providers.h"

#include "etw/installed.h"
#include "etw/refusal.h"
#include "etw/registrations.h"

enum { MAX_SESSIONS_PER_PROVIDER = 8, LEVEL_CRITICAL = 1 };

/* The last keyword that providers may define. Hardly any does, so none starts costly work. */
#define UNUSED_KEYWORD (UINT64_C(1) << 47)

static const struct fault provider_unknown = {
    CHECK_PROVIDERS, "provider_unknown",
    "Check its name against 'etwmeter providers'. If its program is only not running now, its "
    "events will come once it does."};
static const struct fault provider_taken = {
    CHECK_PROVIDERS, "provider_taken",
    "Stop one of those sessions with 'etwmeter sessions stop NAME', or attach to it."};
static const struct fault provider_refused = {
    CHECK_PROVIDERS, "provider_refused",
    "Run the agent with an account that may enable it, or leave out the pack that reads it."};
static const struct fault provider_off = {
    CHECK_PROVIDERS, "provider_off",
    "In an attached session, have its owner enable it. In the agent's, see the agent's log, and "
    "run 'etwmeter service reload'."};

struct round {
    const struct exam *exam;
    const struct census *census;
    uint64_t handle;
    struct buffer enabled; /* Of struct enabled_provider. */
};

struct listeners {
    size_t count;
    bool include_ours;
    struct error names; /* Only for its bounded text. */
};

static void find_listeners(const struct round *round, const struct guid *provider,
                           const struct census_session *ours, struct listeners *listeners)
{
    const struct enabled_provider *items = (const void *)round->enabled.data;
    for (size_t i = 0; i < round->enabled.length / sizeof *items; i++) {
        if (guid_equal(&items[i].guid, provider)) {
            const struct census_session *session =
                census_find_logger(round->census, items[i].logger_id);
            listeners->include_ours |= session != NULL && session == ours;
            error_append(&listeners->names, "%s%.80s", listeners->count++ > 0 ? ", " : "",
                         session != NULL ? session->name : "a hidden one");
        }
    }
}

static uint32_t try_enabling(uint64_t handle, const struct guid *provider)
{
    struct etw_enable settings = {
        .level = LEVEL_CRITICAL, .any = UNUSED_KEYWORD, .all = UNUSED_KEYWORD};
    uint32_t code = etw_control_provider(handle, provider, ETW_ENABLE, &settings, 0);
    if (code != ETW_OK && code != ETW_TIMEOUT) {
        return code;
    }
    /* If it fails, stopping the session does the same. */
    etw_control_provider(handle, provider, ETW_DISABLE, &(struct etw_enable){0}, 0);
    return ETW_OK;
}

/* For one that the agent does not have yet. Returns how far it is known to work, or NULL after a
 * verdict. */
static const char *find_obstacle(const struct round *round,
                                 const struct provider_subscription *wanted,
                                 const struct registrations *found,
                                 const struct listeners *listeners)
{
    struct verdicts *verdicts = round->exam->verdicts;
    if (found->is_taken || listeners->count >= MAX_SESSIONS_PER_PROVIDER) {
        verdicts_fail(verdicts, &provider_taken, "%s serves %s at most, and has %s", wanted->name,
                      found->is_taken ? "one session" : "8 sessions", listeners->names.message);
        return NULL;
    }
    /* A trial would take a classic provider from its session, and any provider may prove to be one
     * once it registers. */
    if (found->is_classic ||
        (listeners->count > 0 && !found->in_user_mode && !found->in_kernel_mode)) {
        return "has room for a session";
    }
    uint32_t code = try_enabling(round->handle, &wanted->guid);
    if (code != ETW_OK) {
        struct error err;
        refusal_explain(&err, REFUSED_ENABLE, code);
        verdicts_fail(verdicts, code == ETW_NO_RESOURCES ? &provider_taken : &provider_refused,
                      "%s: %s", wanted->name, err.message);
        return NULL;
    }
    return "can be enabled";
}

static void examine_provider(const struct round *round, const struct config_session *configured,
                             const struct provider_subscription *wanted)
{
    const struct exam *exam = round->exam;
    const struct census_session *session = census_find(round->census, configured->name);
    if (session != NULL && !session->is_agents && !configured->is_attached) {
        session = NULL;
    }
    struct listeners listeners = {0};
    find_listeners(round, &wanted->guid, session, &listeners);
    struct registrations found = registrations_find(&wanted->guid);
    const char *state = "is enabled";
    if (!listeners.include_ours && !configured->is_attached) {
        state = find_obstacle(round, wanted, &found, &listeners);
    }
    if (state == NULL) {
        return;
    }
    bool should_be_on = configured->is_attached ||
                        (exam->is_for_service && session != NULL && !session->is_leftover);
    if (should_be_on && !listeners.include_ours) {
        verdicts_warn(exam->verdicts, &provider_off, "%s is not enabled in session '%s'",
                      wanted->name, configured->name);
    } else if (found.in_user_mode || found.in_kernel_mode || !found.is_known) {
        verdicts_pass(exam->verdicts, CHECK_PROVIDERS, "%s %s", wanted->name, state);
    } else if (installed_as(&wanted->guid) != INSTALLED_AS_NOTHING) {
        verdicts_pass(exam->verdicts, CHECK_PROVIDERS, "%s %s; no running program uses it now",
                      wanted->name, state);
    } else {
        char text[GUID_TEXT_SIZE];
        verdicts_warn(exam->verdicts, &provider_unknown,
                      "%s (%s) is not installed, and no running program has registered it",
                      wanted->name, guid_format(&wanted->guid, text));
    }
}

void providers_examine(const struct exam *exam, const struct census *census, uint64_t handle)
{
    const struct coverage *coverage = &exam->setup->coverage;
    struct round round = {.exam = exam, .census = census, .handle = handle};
    uint32_t code = registrations_list_enabled(&round.enabled);
    if (code != ETW_OK) {
        /* Without knowing who else listens, a trial might disturb them. */
        struct error err;
        refusal_explain(&err, REFUSED_QUERY, code);
        verdicts_warn(exam->verdicts, &provider_refused, "cannot list the providers: %s",
                      err.message);
    }
    for (size_t i = 0; code == ETW_OK && i < coverage->session_count; i++) {
        const struct covered_session *covered = &coverage->sessions[i];
        const struct config_session *configured = &exam->setup->config->sessions[covered->request];
        for (size_t k = 0; k < covered->subscription.provider_count; k++) {
            const struct provider_subscription *wanted = &covered->subscription.providers[k];
            if (!wanted->is_kernel_class && (wanted->is_enabled || configured->is_attached)) {
                examine_provider(&round, configured, wanted);
            }
        }
    }
    buffer_deinit(&round.enabled);
    verdicts_skip_rest(exam->verdicts, CHECK_PROVIDERS, CHECK_PROVIDERS,
                       "the packs read only kernel events");
}
