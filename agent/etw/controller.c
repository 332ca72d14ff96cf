#include "etw/controller.h"

#include "base/mem.h"
#include "base/text.h"
#include "etw/ownership.h"

#define TICK_NS (250 * NS_PER_MS)
#define DRAIN_TICK_NS (10 * NS_PER_MS)

/* A consumer without the right to read learns so only once its thread runs. */
enum { CONFIRM_MS = 100 };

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

static struct session *add_session(struct controller *controller,
                                   const struct session_options *options, size_t index)
{
    struct session *session = &controller->sessions[controller->session_count++];
    session->options = *options;
    session->inbox.subscription = options->subscription;
    session->inbox.clock = &controller->clock;
    session->inbox.reader = &controller->reader;
    session->inbox.session = (uint16_t)index;
    return session;
}

static bool add_config_logger(struct controller *controller, const struct session_options *options,
                              size_t index, struct error *err)
{
    struct provider_subscription *config = kernel_find_config(options->subscription);
    if (config == NULL || options->attach) {
        return true;
    }
    struct config_logger *logger = &controller->config_loggers[index];
    (void)snprintf(logger->name, sizeof logger->name, "%s-config",
                   ownership_is_legacy_name(options->name) ? "etwmeter-kernel" : options->name);
    for (size_t i = 0; i < controller->session_count; i++) {
        if (text_equal_nocase(controller->sessions[i].options.name, logger->name)) {
            return error_set(err, ERROR_KIND_USAGE,
                             "the session name '%.200s' is needed for the hardware configuration",
                             logger->name);
        }
    }
    logger->subscription = (struct session_subscription){.providers = config, .provider_count = 1};
    struct session_options brief = {.name = logger->name,
                                    .is_system_logger = true,
                                    .role = options->role,
                                    .subscription = &logger->subscription};
    logger->session = add_session(controller, &brief, index);
    logger->session->is_brief = true;
    return true;
}

static bool init_sessions(struct controller *controller, const struct live_options *options,
                          const struct catalog *catalog, struct error *err)
{
    controller->sessions = mem_calloc(2 * options->session_count, sizeof *controller->sessions);
    if (controller->sessions == NULL) {
        return error_no_memory(err);
    }
    for (size_t i = 0; i < options->session_count; i++) {
        add_session(controller, &options->sessions[i], i);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < options->session_count; i++) {
        ok = add_config_logger(controller, &options->sessions[i], i, err);
    }
    for (size_t i = 0; ok && i < controller->session_count; i++) {
        ok = session_init(&controller->sessions[i], catalog, err);
    }
    return ok;
}

static bool open_sessions(struct controller *controller, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < controller->session_count; i++) {
        ok = session_open(&controller->sessions[i], err);
    }
    if (ok) {
        uv_sleep(CONFIRM_MS);
    }
    for (size_t i = 0; ok && i < controller->session_count; i++) {
        ok = session_confirm(&controller->sessions[i], err);
    }
    return ok;
}

static void serve(struct controller *controller)
{
    if (lookup_serve(&controller->lookup)) {
        wakeup_raise(&controller->reader);
    }
}

static void stop_sessions(struct controller *controller)
{
    for (size_t i = 0; i < controller->session_count; i++) {
        session_stop(&controller->sessions[i]);
    }
    for (size_t i = 0; i < controller->session_count; i++) {
        while (!session_drain(&controller->sessions[i])) {
            wakeup_wait(&controller->wakeup, DRAIN_TICK_NS);
            serve(controller);
        }
    }
}

static void control(void *context)
{
    struct controller *controller = context;
    while (!controller->should_stop) {
        live_clock_renew(&controller->clock);
        for (size_t i = 0; i < controller->session_count && !controller->should_stop; i++) {
            session_supervise(&controller->sessions[i]);
            serve(controller);
        }
        wakeup_wait(&controller->wakeup, TICK_NS);
    }
    stop_sessions(controller);
    controller->has_finished = true;
    wakeup_raise(&controller->reader);

    /* The events that are still to be handed out may need schemas. */
    while (!controller->should_exit) {
        serve(controller);
        wakeup_wait(&controller->wakeup, TICK_NS);
    }
}

bool controller_open(struct controller *controller, const struct live_options *options,
                     struct catalog *catalog, struct error *err)
{
    enum session_role role =
        options->session_count > 0 ? options->sessions[0].role : SESSION_ROLE_RUN;
    lookup_init(&controller->lookup, catalog, &controller->wakeup);
    if (!check_options(options, err) || !live_clock_init(&controller->clock, err) ||
        !wakeup_init(&controller->reader, err) || !wakeup_init(&controller->wakeup, err) ||
        !init_sessions(controller, options, catalog, err) ||
        !ownership_lock(role, &controller->lock, err)) {
        return false;
    }
    ownership_stop_orphans(role, options->sessions, options->session_count);
    if (!open_sessions(controller, err)) {
        return false;
    }
    int code = uv_thread_create(&controller->thread, control, controller);
    controller->has_thread = code == 0;
    return code == 0 ||
           error_set(err, ERROR_KIND_IO, "start the control thread: %s", uv_strerror(code));
}

void controller_stop(struct controller *controller)
{
    controller->should_stop = true;
    wakeup_raise(&controller->wakeup);
}

void controller_close(struct controller *controller)
{
    if (controller->has_thread) {
        controller->should_exit = true;
        controller_stop(controller);
        (void)uv_thread_join(&controller->thread);
    } else {
        stop_sessions(controller);
    }
    if (controller->lock != NULL) {
        etw_unlock(controller->lock);
    }
    for (size_t i = 0; i < controller->session_count; i++) {
        session_deinit(&controller->sessions[i]);
    }
    mem_free(controller->sessions);
    lookup_deinit(&controller->lookup);
    wakeup_deinit(&controller->wakeup);
    wakeup_deinit(&controller->reader);
}
