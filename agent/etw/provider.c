#include "etw/provider.h"

#include "base/log.h"
#include "etw/refusal.h"
#include "etw/registrations.h"
#include "schema/event_source.h"

enum { ENABLE_TIMEOUT_MS = 1000, ALL_IDS = 65536 };

/* What older versions of Windows refuse. */
enum { WITHOUT_CONTAINER = 0x1, WITHOUT_STACK_FILTER = 0x2, WITHOUT_BOTH = 0x3 };

static size_t count_ids(const struct id_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(set->words); i++) {
        count += (size_t)__builtin_popcountll(set->words[i]);
    }
    return count;
}

/* The set as a list to allow, else as a list to deny, else as no filter. */
static struct etw_id_filter filter_of(const struct id_set *set)
{
    size_t count = count_ids(set);
    bool allows = count <= ETW_MAX_FILTER_IDS;
    struct etw_id_filter filter = {.allows = allows};
    if (allows || ALL_IDS - count <= ETW_MAX_FILTER_IDS) {
        for (size_t id = 0; id < ALL_IDS; id++) {
            if (id_set_has(set, (uint16_t)id) == allows) {
                filter.ids[filter.count++] = (uint16_t)id;
            }
        }
    }
    return filter;
}

static struct etw_id_filter event_filter_of(const struct provider_state *provider)
{
    struct id_set ids = provider->wanted->ids;
    if (provider->needs_manifest) {
        id_set_add(&ids, EVENT_SOURCE_CHUNK_ID);
    }
    struct etw_id_filter filter = filter_of(&ids);
    /* Should Windows apply it to TraceLogging events after all, most of them have the id 0. */
    if (provider->wanted->wants_tracelogging && (filter.allows || !id_set_has(&ids, 0))) {
        return (struct etw_id_filter){0};
    }
    return filter;
}

uint32_t provider_properties(const struct provider_subscription *wanted)
{
    static const struct {
        unsigned wanted;
        uint32_t property;
    } properties[] = {
        {EXTENDED_SID, ETW_PROPERTY_SID},
        {EXTENDED_SESSION, ETW_PROPERTY_SESSION},
        {EXTENDED_PROCESS_KEY, ETW_PROPERTY_PROCESS_KEY},
        {EXTENDED_CONTAINER, ETW_PROPERTY_CONTAINER},
    };
    bool has_stacks = wanted->has_all_stacks || count_ids(&wanted->stack_ids) > 0;
    uint32_t all = has_stacks ? ETW_PROPERTY_STACK : 0;
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        all |= (wanted->extended & properties[i].wanted) != 0 ? properties[i].property : 0;
    }
    return all;
}

static struct etw_enable settings_of(const struct provider_state *provider,
                                     const struct registrations *found)
{
    const struct provider_subscription *wanted = provider->wanted;
    struct etw_enable settings = {
        .level = wanted->level != 0 ? wanted->level : UINT8_MAX,
        .any = wanted->any == 0 && found->is_classic ? UINT32_MAX : wanted->any,
        .all = wanted->all,
        .properties = provider_properties(wanted),
    };
    /* A classic event has no id to filter by. */
    if (!found->is_classic) {
        settings.ids = event_filter_of(provider);
        if (!wanted->has_all_stacks) {
            settings.stack_ids = filter_of(&wanted->stack_ids);
        }
    }
    /* With pids a driver is not enabled at all, and what is not registered yet may be a driver. */
    if (wanted->pid_count <= ETW_MAX_FILTER_PIDS && found->in_user_mode && !found->in_kernel_mode) {
        for (; settings.pid_count < wanted->pid_count; settings.pid_count++) {
            settings.pids[settings.pid_count] = wanted->pids[settings.pid_count];
        }
    }
    return settings;
}

/* False if the settings do not have all of that to leave out. */
static bool leave_out(struct etw_enable *settings, unsigned without)
{
    bool had_all = true;
    if ((without & WITHOUT_CONTAINER) != 0) {
        had_all = (settings->properties & ETW_PROPERTY_CONTAINER) != 0;
        settings->properties &= ~(uint32_t)ETW_PROPERTY_CONTAINER;
    }
    if ((without & WITHOUT_STACK_FILTER) != 0) {
        had_all = had_all && settings->stack_ids.count > 0;
        settings->stack_ids.count = 0;
    }
    return had_all;
}

static uint32_t enable(struct provider_state *provider, uint64_t session,
                       const struct etw_enable *settings)
{
    static const char *const consequences[] = {
        [WITHOUT_CONTAINER] = "its events have no container id",
        [WITHOUT_STACK_FILTER] = "all its events get stacks",
        [WITHOUT_BOTH] = "its events have no container id, and all get stacks",
    };
    uint32_t code = ETW_INVALID_PARAMETER;
    for (unsigned without = 0; without <= WITHOUT_BOTH && code == ETW_INVALID_PARAMETER;
         without++) {
        provider->settings = *settings;
        if (!leave_out(&provider->settings, without)) {
            continue;
        }
        code = etw_control_provider(session, &provider->wanted->guid, ETW_ENABLE,
                                    &provider->settings, ENABLE_TIMEOUT_MS);
        /* A process was slow to take notice, but the provider is enabled. */
        code = code == ETW_TIMEOUT ? ETW_OK : code;
        if (code == ETW_OK && without != 0) {
            log_warning("provider %s: this Windows lacks an option, so %s", provider->wanted->name,
                        consequences[without]);
        }
    }
    return code;
}

static void note_failure(struct provider_state *provider, uint32_t code, int64_t now_ns)
{
    provider->works = false;
    backoff_fail(&provider->retry, now_ns);
    if (code == provider->failure) {
        return;
    }
    provider->failure = code;
    struct error err;
    if (code == ETW_ALREADY_EXISTS) {
        error_set(&err, ERROR_KIND_IO, "it serves one session at a time, and another has it");
    } else {
        refusal_explain(&err, REFUSED_ENABLE, code);
    }
    log_warning("cannot enable provider %s, and will keep trying: %s", provider->wanted->name,
                err.message);
}

static void note_success(struct provider_state *provider, const struct registrations *found)
{
    if (provider->failure != ETW_OK) {
        log_info("provider %s is enabled now", provider->wanted->name);
    }
    if (found->is_known && !found->in_user_mode && !found->in_kernel_mode &&
        !provider->has_warned) {
        char text[GUID_TEXT_SIZE];
        log_warning("no running program has registered provider %s (%s); check the name, or its "
                    "events will come once one does",
                    provider->wanted->name, guid_format(&provider->wanted->guid, text));
        provider->has_warned = true;
    }
    provider->failure = ETW_OK;
    provider->is_enabled = true;
    provider->works = true;
}

bool provider_asks_the_same(const struct provider_subscription *a,
                            const struct provider_subscription *b)
{
    return a->level == b->level && a->any == b->any && a->all == b->all &&
           a->extended == b->extended && a->wants_tracelogging == b->wants_tracelogging &&
           a->wants_rundown == b->wants_rundown && a->has_all_stacks == b->has_all_stacks &&
           memcmp(&a->ids, &b->ids, sizeof a->ids) == 0 &&
           memcmp(&a->stack_ids, &b->stack_ids, sizeof a->stack_ids) == 0 &&
           a->pid_count == b->pid_count &&
           (a->pid_count == 0 || memcmp(a->pids, b->pids, a->pid_count * sizeof *a->pids) == 0);
}

static bool needs_enabling(const struct provider_subscription *wanted)
{
    return wanted->is_enabled && !wanted->is_kernel_class &&
           (wanted->wants_tracelogging || count_ids(&wanted->ids) > 0);
}

void provider_reset(struct provider_state *provider)
{
    provider->is_enabled = false;
    provider->retry = (struct backoff){0};
    provider->works = !needs_enabling(provider->wanted);
}

void provider_inherit(struct provider_state *provider, struct provider_state *old)
{
    provider->has_warned = old->has_warned;
    provider->failure = old->failure;
    if (!old->is_enabled || !needs_enabling(provider->wanted)) {
        provider_reset(provider);
        return;
    }
    old->is_enabled = false;
    provider->is_enabled = true;
    provider->settings = old->settings;
    provider->is_outdated = !old->works || provider->needs_manifest != old->needs_manifest ||
                            !provider_asks_the_same(provider->wanted, old->wanted);
    provider->works = old->works;
}

void provider_maintain(struct provider_state *provider, uint64_t session, int64_t now_ns)
{
    if ((provider->works && !provider->is_outdated) || provider->wanted->is_kernel_class ||
        !backoff_is_due(&provider->retry, now_ns)) {
        return;
    }
    struct registrations found = registrations_find(&provider->wanted->guid);
    if (found.is_classic && provider->wanted->spares_classic) {
        provider->works = true;
        return;
    }
    struct etw_enable settings = settings_of(provider, &found);
    bool is_taken = found.is_taken && !provider->is_enabled;
    uint32_t code = is_taken ? ETW_ALREADY_EXISTS : enable(provider, session, &settings);
    provider->is_outdated = false;
    if (code != ETW_OK) {
        note_failure(provider, code, now_ns);
        return;
    }
    note_success(provider, &found);
    provider_capture_state(provider, session);
}

void provider_capture_state(const struct provider_state *provider, uint64_t session)
{
    if (!provider->is_enabled || !provider->wanted->wants_rundown) {
        return;
    }
    uint32_t code = etw_control_provider(session, &provider->wanted->guid, ETW_CAPTURE_STATE,
                                         &provider->settings, 0);
    if (code != ETW_OK && code != ETW_TIMEOUT) {
        struct error err;
        refusal_explain(&err, REFUSED_ENABLE, code);
        log_warning("cannot capture the state of provider %s: %s", provider->wanted->name,
                    err.message);
    }
}

void provider_disable(struct provider_state *provider, uint64_t session)
{
    if (provider->is_enabled) {
        /* If it fails, stopping the session does the same. */
        etw_control_provider(session, &provider->wanted->guid, ETW_DISABLE, &(struct etw_enable){0},
                             0);
        provider->is_enabled = false;
    }
}
