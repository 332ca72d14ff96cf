#include "rules/stack_demand.h"

#include "base/log.h"
#include "event/classes.h"
#include "rules/kernel_groups.h"

enum { GROUP_PROCESS = 0x1, GROUP_IMAGE = 0x4 };

static bool reads_stack(const struct rule *rule)
{
    return rule->is_active && (rule->extended & EXTENDED_STACK) != 0;
}

/* Visits the selectors of the rules that read stacks. Start with a zeroed one. */
struct visit {
    const struct rule *rule;
    const struct selector *from;
};

static bool next_selector(const struct ruleset *set, struct visit *visit)
{
    visit->from = visit->from == NULL ? NULL : visit->from->next;
    while (visit->from == NULL) {
        visit->rule = visit->rule == NULL ? set->rules : visit->rule->next;
        if (visit->rule == NULL) {
            return false;
        }
        visit->from = reads_stack(visit->rule) ? visit->rule->selectors : NULL;
    }
    return true;
}

bool stack_demand_exists(const struct ruleset *set)
{
    return next_selector(set, &(struct visit){0});
}

bool stack_demand_has_provider(const struct ruleset *set, const struct provider *provider)
{
    for (struct visit visit = {0}; next_selector(set, &visit);) {
        if (visit.from->provider == provider) {
            return true;
        }
    }
    return false;
}

static bool may_select(const struct selector *from, const struct event *event)
{
    return from->provider != NULL && guid_equal(&from->provider->guid, event->provider) &&
           (from->kind == SELECT_NAME || event->kind == EVENT_KIND_TRACELOGGING ||
            (event->id >= from->first_id && event->id <= from->last_id));
}

bool stack_demand_covers(const struct ruleset *set, const struct event *event)
{
    for (struct visit visit = {0}; next_selector(set, &visit);) {
        if (may_select(visit.from, event)) {
            return true;
        }
    }
    return false;
}

static void subscribe_selector(const struct selector *from, struct session_subscription *session,
                               struct provider_subscription *to)
{
    /* ETW tells events apart by id, and those that have names have none. */
    bool has_any = from->kind == SELECT_NAME;
    to->has_all_stacks |= has_any;
    for (uint32_t id = from->first_id; from->kind == SELECT_IDS && id <= from->last_id; id++) {
        if (!provider_admits(from->provider, (uint16_t)id)) {
            continue;
        }
        if (to->is_kernel_class) {
            has_any |= kernel_groups_subscribe_stack(session, &to->guid, (uint16_t)id);
        } else {
            id_set_add(&to->stack_ids, (uint16_t)id);
        }
    }
    if (to->is_kernel_class && !has_any) {
        struct error note;
        node_fail(from->node, &note,
                  "$stack is null in a live session, as the stacks of these %s events do not show "
                  "who caused them; for disk and file I/O, read it on the request",
                  to->name);
        log_warning("%s", note.message);
    }
}

void stack_demand_subscribe(const struct ruleset *set, const struct provider *provider,
                            struct session_subscription *session, struct provider_subscription *to)
{
    for (struct visit visit = {0}; next_selector(set, &visit);) {
        if (visit.from->provider == provider) {
            subscribe_selector(visit.from, session, to);
        }
    }
}

static const struct kept_class {
    const char *name;
    const struct guid *guid;
    uint8_t opcodes[7]; /* Up to the first 0. */
} classes[STACK_DEMAND_CLASSES] = {
    {"kernel/Process", &class_process, {1, 2, 3}},
    {"kernel/Image", &class_image, {2, 3, 10}},
    /* A session of ours keeps these whenever it asks for them. */
    {"kernel/StackWalk", &class_stack_walk, {32, 34, 35, 36, 37, 38}},
};

void stack_demand_add_modules(struct session_subscription *session, bool enables)
{
    for (size_t i = 0; i < STACK_DEMAND_CLASSES - (enables ? 1U : 0U); i++) {
        struct provider_subscription *to = session->providers;
        struct provider_subscription *end = to + session->provider_count;
        while (to < end && !guid_equal(&to->guid, classes[i].guid)) {
            to++;
        }
        session->provider_count += to == end;
        to->guid = *classes[i].guid;
        to->name = classes[i].name;
        to->is_kernel_class = true;
        to->is_enabled |= enables;
        for (const uint8_t *opcode = classes[i].opcodes; *opcode != 0; opcode++) {
            id_set_add(&to->ids, *opcode);
        }
    }
    kernel_groups_subscribe(session, enables ? GROUP_PROCESS | GROUP_IMAGE : 0, 0);
}
