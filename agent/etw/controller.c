#include "etw/controller.h"

#include "base/thread.h"
#include "etw/ownership.h"

#define TICK_NS (250 * NS_PER_MS)
#define CALM_TICK_NS NS_PER_SECOND
#define DRAIN_TICK_NS (10 * NS_PER_MS)

/* A consumer without the right to read learns so only once its thread runs. */
enum { CONFIRM_MS = 100 };

static bool open_new_sessions(const struct roster *roster, struct error *err)
{
    bool ok = true;
    bool has_any = false;
    for (size_t i = 0; ok && i < roster->count; i++) {
        has_any |= roster->members[i].is_new;
        ok = !roster->members[i].is_new || session_open(roster->members[i].session, err);
    }
    if (ok && has_any) {
        uv_sleep(CONFIRM_MS);
    }
    for (size_t i = 0; ok && i < roster->count; i++) {
        ok = !roster->members[i].is_new || session_confirm(roster->members[i].session, err);
    }
    return ok;
}

/* Spares those that are in `survivor`. Either roster may be NULL. */
static void stop_sessions(struct controller *controller, const struct roster *roster,
                          const struct roster *survivor)
{
    size_t count = roster == NULL ? 0 : roster->count;
    for (size_t i = 0; i < count; i++) {
        if (roster_find(survivor, roster->members[i].session) == NULL) {
            session_stop(roster->members[i].session);
        }
    }
    for (size_t i = 0; i < count; i++) {
        struct session *session = roster->members[i].session;
        while (roster_find(survivor, session) == NULL && !session_drain(session)) {
            wakeup_wait(&controller->wakeup, DRAIN_TICK_NS);
        }
    }
}

static void change_over(struct controller *controller)
{
    struct roster *roster = controller->other;
    for (size_t i = 0; i < roster->count; i++) {
        struct roster_member *member = &roster->members[i];
        if (!member->is_new) {
            session_change(member->session, &member->options, member->providers);
        }
    }
    stop_sessions(controller, controller->roster, roster);
    controller->other = controller->roster;
    controller->roster = roster;
}

static void obey(struct controller *controller)
{
    switch (atomic_load(&controller->order)) {
    case CONTROLLER_NO_ORDER:
        return;
    case CONTROLLER_START_NEW:
        controller->has_failed = !open_new_sessions(controller->other, &controller->failure);
        break;
    case CONTROLLER_STOP_NEW:
        stop_sessions(controller, controller->other, controller->roster);
        break;
    case CONTROLLER_CHANGE_OVER:
        change_over(controller);
        break;
    }
    controller->order = CONTROLLER_NO_ORDER;
    wakeup_raise(&controller->reader);
}

static void control(void *context)
{
    struct controller *controller = context;
    while (!controller->should_stop) {
        live_clock_renew(&controller->clock);
        obey(controller);
        bool is_calm = true;
        for (size_t i = 0; i < controller->roster->count && !controller->should_stop; i++) {
            is_calm &= session_supervise(controller->roster->members[i].session);
        }
        wakeup_wait(&controller->wakeup, is_calm ? CALM_TICK_NS : TICK_NS);
    }
    stop_sessions(controller, controller->roster, NULL);
    controller->has_finished = true;
    wakeup_raise(&controller->reader);
}

bool controller_open(struct controller *controller, const struct live_options *options,
                     const struct catalog *catalog, struct error *err)
{
    enum session_role role =
        options->session_count > 0 ? options->sessions[0].role : SESSION_ROLE_RUN;
    if (!live_clock_init(&controller->clock, err) || !wakeup_init(&controller->reader, err) ||
        !wakeup_init(&controller->wakeup, err)) {
        return false;
    }
    struct roster_request request = {options, catalog, NULL, &controller->clock,
                                     &controller->reader};
    controller->roster = roster_create(&request, err);
    if (controller->roster == NULL || !ownership_lock(role, &controller->lock, err)) {
        return false;
    }
    ownership_stop_orphans(role, options->sessions, options->session_count);
    controller->has_thread =
        open_new_sessions(controller->roster, err) &&
        thread_start(&controller->thread, control, controller, "the sessions", err);
    return controller->has_thread;
}

void controller_give_order(struct controller *controller, enum controller_order order)
{
    controller->order = order;
    wakeup_raise(&controller->wakeup);
}

void controller_stop(struct controller *controller)
{
    controller->should_stop = true;
    wakeup_raise(&controller->wakeup);
}

void controller_close(struct controller *controller)
{
    if (controller->has_thread) {
        controller_stop(controller);
        (void)uv_thread_join(&controller->thread);
    } else {
        stop_sessions(controller, controller->roster, NULL);
    }
    if (controller->lock != NULL) {
        etw_unlock(controller->lock);
    }
    roster_destroy(controller->roster, NULL);
    wakeup_deinit(&controller->wakeup);
    wakeup_deinit(&controller->reader);
}
