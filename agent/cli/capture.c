#include "cli/capture.h"

#include "base/quantity.h"

static void take(struct capture *capture, size_t request,
                 const struct session_subscription *subscription)
{
    const struct config_session *sizes = &capture->config.sessions[request];
    bool is_kernel = request == SESSION_KERNEL;
    *(is_kernel ? &capture->kernel : &capture->user) = (struct session_options){
        .buffer_bytes = sizes->buffer_bytes,
        .min_buffers = (uint32_t)sizes->min_buffers,
        .max_buffers = (uint32_t)sizes->max_buffers,
        .subscription = subscription,
    };
}

/* Whichever sessions `run` would read them from, here all packs share the two default ones. */
static bool read_packs(struct capture *capture, struct error *err)
{
    struct config *config = &capture->config;
    for (size_t i = 0; i < config->pack_count; i++) {
        config->packs[i].session = SESSION_DEFAULT;
    }
    for (size_t i = 0; i < config->session_count; i++) {
        config->sessions[i].is_attached = false;
    }
    config->prometheus.listen = NULL;
    config->otlp.place = NULL;
    capture->is_from_packs = true;
    if (!setup_init(&capture->setup, config, SETUP_FOR_RUN, err)) {
        return false;
    }
    const struct coverage *coverage = &capture->setup.coverage;
    for (size_t i = 0; i < coverage->session_count; i++) {
        take(capture, coverage->sessions[i].request, &coverage->sessions[i].subscription);
    }
    return true;
}

static bool gather(const struct invocation *invocation, const char *flag, const char **values,
                   size_t *count, struct error *err)
{
    for (const char *value; (value = invocation_value(invocation, flag, *count)) != NULL;) {
        if (*count == SELECTION_MAX_PROVIDERS) {
            return error_set(err, ERROR_KIND_USAGE, "%s is given more than %d times", flag,
                             SELECTION_MAX_PROVIDERS);
        }
        values[(*count)++] = value;
    }
    return true;
}

static bool read_selection(struct capture *capture, const struct selection_request *request,
                           struct error *err)
{
    struct selection *selection = &capture->selection;
    capture->setup.catalog = setup_load_catalog(&capture->config, err);
    if (capture->setup.catalog == NULL ||
        !selection_init(selection, request, capture->setup.catalog, err)) {
        return false;
    }
    take(capture, SESSION_DEFAULT, request->provider_count > 0 ? &selection->user : NULL);
    take(capture, SESSION_KERNEL, request->kernel_count > 0 ? &selection->kernel : NULL);
    return true;
}

bool capture_init(struct capture *capture, const struct invocation *invocation, struct error *err)
{
    const char *providers[SELECTION_MAX_PROVIDERS];
    const char *groups[SELECTION_MAX_PROVIDERS];
    struct selection_request request = {
        .providers = providers,
        .kernel = groups,
        .has_stacks = invocation_value(invocation, "--stacks", 0) != NULL,
    };
    capture->config = invocation->config; /* It only borrows the arena. */
    if (!gather(invocation, "--provider", providers, &request.provider_count, err) ||
        !gather(invocation, "--kernel", groups, &request.kernel_count, err)) {
        return false;
    }
    bool has_events = request.provider_count + request.kernel_count > 0;
    bool has_packs = capture->config.pack_count + capture->config.setting_count > 0;
    if (has_packs && (has_events || request.has_stacks)) {
        return error_set(err, ERROR_KIND_USAGE,
                         "give either packs, or --provider, --kernel and --stacks");
    }
    if (has_events) {
        return read_selection(capture, &request, err);
    }
    if (request.has_stacks || (!has_packs && invocation->values[FLAG_CONFIG] == NULL)) {
        return error_set(err, ERROR_KIND_USAGE,
                         "say what to capture, with --provider, --kernel or --pack");
    }
    return read_packs(capture, err);
}

void capture_deinit(struct capture *capture)
{
    selection_deinit(&capture->selection);
    setup_deinit(&capture->setup);
}

bool capture_read_max_size(const struct invocation *invocation, uint32_t *mib, struct error *err)
{
    struct node size = {.file = "--max-size",
                        .text = invocation_value(invocation, "--max-size", 0)};
    uint64_t bytes = *mib * MIB;
    if (size.text != NULL && !node_read_size(&size, MIB, MIB * MIB, &bytes, err)) {
        return false;
    }
    *mib = (uint32_t)(bytes / MIB);
    return true;
}
