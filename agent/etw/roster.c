#include "etw/roster.h"

#include "base/mem.h"
#include "base/text.h"
#include "etw/ownership.h"

static bool check_session(const struct live_options *options, size_t index, struct error *err)
{
    const struct session_options *session = &options->sessions[index];
    size_t length = strlen(session->name);
    if (length == 0 || length > SESSION_MAX_NAME_BYTES) {
        return error_set(err, ERROR_KIND_USAGE, "a name must have from 1 to %d bytes",
                         SESSION_MAX_NAME_BYTES);
    }
    for (size_t i = 0; i < index; i++) {
        if (text_equal_nocase(options->sessions[i].name, session->name)) {
            return error_set(err, ERROR_KIND_USAGE, "it is named twice, and Windows ignores case");
        }
    }
    if (session->buffer_bytes != 0 && (session->buffer_bytes < SESSION_MIN_BUFFER_BYTES ||
                                       session->buffer_bytes > SESSION_MAX_BUFFER_BYTES)) {
        return error_set(err, ERROR_KIND_USAGE, "a buffer must have from 4KiB to 16MiB");
    }
    if (session->max_buffers != 0 && session->max_buffers < session->min_buffers) {
        return error_set(err, ERROR_KIND_USAGE, "it has fewer buffers at most than at least");
    }
    return true;
}

static bool check_options(const struct live_options *options, struct error *err)
{
    if (options->session_count > LIVE_MAX_SESSIONS) {
        return error_set(err, ERROR_KIND_USAGE, "more than %d sessions", LIVE_MAX_SESSIONS);
    }
    for (size_t i = 0; i < options->session_count; i++) {
        if (!check_session(options, i, err)) {
            return error_wrap(err, "session '%.100s'", options->sessions[i].name);
        }
    }
    return true;
}

static const struct roster_member *find_named(const struct roster *roster, const char *name)
{
    for (size_t i = 0; roster != NULL && i < roster->count; i++) {
        if (text_equal_nocase(roster->members[i].options.name, name)) {
            return &roster->members[i];
        }
    }
    return NULL;
}

const struct roster_member *roster_find(const struct roster *roster, const struct session *session)
{
    for (size_t i = 0; roster != NULL && i < roster->count; i++) {
        if (roster->members[i].session == session) {
            return &roster->members[i];
        }
    }
    return NULL;
}

static bool same_settings(const struct roster_member *old, const struct session_options *options,
                          bool is_brief, struct error *err)
{
    const struct session_sizes *was = &old->session->sizes;
    struct session_sizes sizes = session_options_sizes(options, etw_cpu_count());
    const struct {
        const char *name;
        bool differs;
    } settings[] = {
        {"'attach'", options->attach != old->options.attach},
        {"its use for kernel events", options->is_system_logger != old->options.is_system_logger ||
                                          is_brief != old->session->is_brief},
        {"'buffer_size'", sizes.buffer_kib != was->buffer_kib},
        {"'min_buffers'", sizes.min_buffers != was->min_buffers},
        {"'max_buffers'", sizes.max_buffers != was->max_buffers},
        {"'flush'", sizes.flush_seconds != was->flush_seconds},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (settings[i].differs) {
            return error_set(err, ERROR_KIND_USAGE, "session '%.100s': changing %s needs a restart",
                             options->name, settings[i].name);
        }
    }
    return true;
}

static bool add_member(struct roster *roster, const struct roster_request *request,
                       const struct session_options *options, size_t number, struct error *err)
{
    bool is_brief = roster->count >= roster->option_count;
    const struct roster_member *old = find_named(request->before, options->name);
    if (old != NULL && !same_settings(old, options, is_brief, err)) {
        return false;
    }
    struct session *session = old != NULL ? old->session : mem_zalloc(sizeof *session);
    if (session == NULL) {
        return error_no_memory(err);
    }
    struct roster_member *member = &roster->members[roster->count++];
    *member = (struct roster_member){session, *options, NULL, number, old == NULL};
    if (old != NULL) {
        member->providers = session_prepare_providers(options, request->catalog);
        return member->providers != NULL || error_no_memory(err);
    }
    session->options = *options;
    session->is_brief = is_brief;
    session->inbox.subscription = options->subscription;
    session->inbox.clock = request->clock;
    session->inbox.reader = request->reader;
    bool ok = session_init(session, request->catalog, err);
    member->providers = session->providers;
    return ok;
}

static bool add_config_logger(struct roster *roster, const struct roster_request *request,
                              size_t number, struct error *err)
{
    const struct session_options *options = &request->options->sessions[number];
    struct provider_subscription *config = kernel_find_config(options->subscription);
    if (config == NULL || options->attach) {
        return true;
    }
    struct config_logger *logger = &roster->config_loggers[number];
    (void)snprintf(logger->name, sizeof logger->name, "%s-config",
                   ownership_is_legacy_name(options->name) ? "etwmeter-kernel" : options->name);
    if (find_named(roster, logger->name) != NULL) {
        return error_set(err, ERROR_KIND_USAGE,
                         "the session name '%.200s' is needed for the hardware configuration",
                         logger->name);
    }
    logger->subscription = (struct session_subscription){.providers = config, .provider_count = 1};
    logger->member = &roster->members[roster->count];
    struct session_options brief = {.name = logger->name,
                                    .is_system_logger = true,
                                    .role = options->role,
                                    .subscription = &logger->subscription};
    return add_member(roster, request, &brief, number, err);
}

struct roster *roster_create(const struct roster_request *request, struct error *err)
{
    const struct live_options *options = request->options;
    struct roster *roster = mem_zalloc(sizeof *roster);
    if (roster == NULL) {
        error_no_memory(err);
        return NULL;
    }
    roster->option_count = options->session_count;
    bool ok = check_options(options, err);
    for (size_t i = 0; ok && i < options->session_count; i++) {
        ok = add_member(roster, request, &options->sessions[i], i, err);
    }
    for (size_t i = 0; ok && i < options->session_count; i++) {
        ok = add_config_logger(roster, request, i, err);
    }
    if (!ok) {
        roster_destroy(roster, request->before);
        return NULL;
    }
    return roster;
}

void roster_destroy(struct roster *roster, const struct roster *survivor)
{
    for (size_t i = 0; roster != NULL && i < roster->count; i++) {
        struct roster_member *member = &roster->members[i];
        if (roster_find(survivor, member->session) != NULL) {
            mem_free(member->providers);
        } else {
            session_deinit(member->session);
            mem_free(member->session);
        }
    }
    mem_free(roster);
}
