#include "flight/flight_plan.h"

#include <inttypes.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/text.h"
#include "etw/provider.h"
#include "record/selection.h"
#include "rules/kernel_groups.h"
#include "schema/event_source.h"

static void add_ids(struct id_set *to, const struct id_set *from)
{
    for (size_t i = 0; i < COUNT_OF(to->words); i++) {
        to->words[i] |= from->words[i];
    }
}

/* A provider that is wanted twice gets the union of its settings. Level 0 is the highest. */
static void widen(struct provider_subscription *to, const struct provider_subscription *from)
{
    bool is_higher = from->level == 0 || (to->level != 0 && from->level > to->level);
    to->level = is_higher ? from->level : to->level;
    to->any |= from->any;
    to->all &= from->all;
    to->pid_count = 0;
    to->extended |= from->extended;
    to->wants_tracelogging |= from->wants_tracelogging;
    to->wants_rundown |= from->wants_rundown;
    to->has_all_stacks |= from->has_all_stacks;
    add_ids(&to->ids, &from->ids);
    add_ids(&to->stack_ids, &from->stack_ids);
}

static bool add_provider(struct flight_plan *plan, const struct provider_subscription *from,
                         const struct catalog *catalog, struct error *err)
{
    struct session_subscription *user = &plan->subscriptions[FLIGHT_USER];
    for (size_t i = 0; i < user->provider_count; i++) {
        if (guid_equal(&user->providers[i].guid, &from->guid)) {
            widen(&user->providers[i], from);
            return true;
        }
    }
    struct provider_subscription *to = &user->providers[user->provider_count++];
    *to = *from;
    to->name = arena_strdup(&plan->arena, from->name);
    to->pids = from->pid_count == 0 ? NULL
                                    : (const void *)arena_copy(&plan->arena, from->pids,
                                                               from->pid_count * sizeof *to->pids);
    if (!catalog_describes_provider(catalog, &to->guid)) {
        id_set_add(&to->ids, EVENT_SOURCE_CHUNK_ID);
    }
    return (to->name != NULL && (to->pids != NULL || to->pid_count == 0)) || error_no_memory(err);
}

static bool add_packs(struct flight_plan *plan, const struct coverage *coverage,
                      const struct catalog *catalog, struct error *err)
{
    struct session_subscription *kernel = &plan->subscriptions[FLIGHT_KERNEL];
    for (size_t i = 0; i < coverage->session_count; i++) {
        const struct session_subscription *from = &coverage->sessions[i].subscription;
        if (coverage->sessions[i].request == SESSION_KERNEL) {
            kernel->kernel_flags = from->kernel_flags;
            kernel->kernel_stack_count = from->kernel_stack_count;
            memcpy(kernel->kernel_stacks, from->kernel_stacks,
                   from->kernel_stack_count * sizeof *from->kernel_stacks);
        }
        for (size_t j = 0; j < from->provider_count; j++) {
            const struct provider_subscription *provider = &from->providers[j];
            if (provider->is_enabled && !provider->is_kernel_class &&
                !add_provider(plan, provider, catalog, err)) {
                return false;
            }
        }
    }
    struct session_subscription *user = &plan->subscriptions[FLIGHT_USER];
    for (size_t i = 0; i < user->provider_count; i++) {
        user->providers[i].spares_classic = true;
    }
    return true;
}

static bool add_listed(struct flight_plan *plan, const struct node *entry, bool has_stacks,
                       struct catalog *catalog, struct error *err)
{
    const char *text = NULL;
    struct provider_subscription provider;
    return node_read_text(entry, &text, err) &&
           (selection_read_provider(&plan->arena, text, has_stacks, catalog, &provider, err) ||
            node_wrap(entry, err)) &&
           add_provider(plan, &provider, catalog, err);
}

static bool add_own(struct flight_plan *plan, const struct config *config, struct catalog *catalog,
                    struct error *err)
{
    const struct config_recorder *recorder = &config->recorder;
    uint32_t flags = 0;
    bool ok = findings_keep(config->findings,
                            kernel_groups_read(recorder->kernel, false, &flags, err), err);
    kernel_groups_subscribe(&plan->subscriptions[FLIGHT_KERNEL], flags,
                            recorder->has_stacks ? flags : 0);
    for (size_t i = 0; ok && i < node_list_count(recorder->providers); i++) {
        const struct node *entry = node_list_item(recorder->providers, i);
        ok = findings_keep(config->findings,
                           add_listed(plan, entry, recorder->has_stacks, catalog, err), err);
    }
    return ok;
}

static bool has_stacks(const struct session_subscription *user)
{
    bool has = false;
    for (size_t i = 0; i < user->provider_count; i++) {
        has |= (provider_properties(&user->providers[i]) & ETW_PROPERTY_STACK) != 0;
    }
    return has;
}

/* Kernel events and stacks mean little without the processes and modules that they belong to. */
static void describe_rings(struct flight_plan *plan, uint64_t ring_bytes)
{
    const struct session_subscription *user = &plan->subscriptions[FLIGHT_USER];
    struct session_subscription *kernel = &plan->subscriptions[FLIGHT_KERNEL];
    kernel->kernel_flags |=
        kernel->kernel_flags != 0 || has_stacks(user) ? FLIGHT_FLAGS_THAT_NAME : 0;
    uint32_t buffers = (uint32_t)(ring_bytes / FLIGHT_BUFFER_BYTES);
    for (size_t i = 0; i < FLIGHT_RING_COUNT; i++) {
        const struct session_subscription *wanted = &plan->subscriptions[i];
        plan->rings[i] = (struct session_options){
            .name = i == FLIGHT_KERNEL ? FLIGHT_SESSION_NAME "-kernel" : FLIGHT_SESSION_NAME,
            .is_system_logger = i == FLIGHT_KERNEL,
            .role = SESSION_ROLE_RUN,
            .buffer_bytes = FLIGHT_BUFFER_BYTES,
            .min_buffers = buffers,
            .max_buffers = buffers,
            .subscription = wanted->provider_count > 0 || wanted->kernel_flags != 0 ? wanted : NULL,
        };
    }
}

uint64_t flight_plan_capture_bytes(const struct flight_plan *plan, uint32_t cpus)
{
    uint64_t bytes = plan->rings[FLIGHT_KERNEL].subscription != NULL ? FLIGHT_RUNDOWN_MIB * MIB : 0;
    for (size_t i = 0; i < FLIGHT_RING_COUNT; i++) {
        /* Windows raises what is too low, and a file begins with a buffer for its header. */
        uint64_t least = (uint64_t)SESSION_BUFFERS_PER_CPU * cpus;
        uint64_t buffers = plan->rings[i].min_buffers > least ? plan->rings[i].min_buffers : least;
        bytes += plan->rings[i].subscription != NULL ? (buffers + 1) * FLIGHT_BUFFER_BYTES : 0;
    }
    return bytes;
}

static bool check_settings(const struct config *config, struct error *err)
{
    for (size_t i = 0; i < config->session_count; i++) {
        if (text_starts_with_nocase(config->sessions[i].name, FLIGHT_SESSION_NAME)) {
            return node_fail(config->sessions[i].place, err,
                             "names that start with '" FLIGHT_SESSION_NAME
                             "' are kept for the flight recorder");
        }
    }
    return node_list_count(config->recorder.providers) <= SELECTION_MAX_PROVIDERS ||
           node_fail(config->recorder.providers, err, "more than %d providers",
                     SELECTION_MAX_PROVIDERS);
}

static bool check_size(const struct flight_plan *plan, const struct node *section,
                       struct error *err)
{
    uint64_t bytes = flight_plan_capture_bytes(plan, 1);
    const struct node *limit = node_get(section, "max_disk");
    if (bytes == 0) {
        return node_fail(section, err,
                         "the packs enable nothing to record; give 'providers' or 'kernel'");
    }
    return bytes <= plan->max_disk_bytes ||
           node_fail(limit != NULL ? limit : section, err,
                     "one capture can take %" PRIu64 "MiB; raise max_disk or lower ring_size",
                     (bytes + MIB - 1) / MIB);
}

static bool fill(struct flight_plan *plan, const struct config *config,
                 const struct coverage *coverage, struct catalog *catalog, struct error *err)
{
    const struct config_recorder *recorder = &config->recorder;
    size_t room = node_list_count(recorder->providers);
    for (size_t i = 0; i < coverage->session_count; i++) {
        room += coverage->sessions[i].subscription.provider_count;
    }
    struct session_subscription *user = &plan->subscriptions[FLIGHT_USER];
    struct session_subscription *kernel = &plan->subscriptions[FLIGHT_KERNEL];
    user->providers = arena_array(&plan->arena, room, sizeof *user->providers);
    kernel->kernel_stacks =
        arena_array(&plan->arena, KERNEL_MAX_STACK_EVENTS, sizeof *kernel->kernel_stacks);
    plan->folder = arena_strdup(&plan->arena, recorder->folder);
    plan->interval_ns = recorder->interval_ns;
    plan->keep = recorder->keep;
    plan->max_disk_bytes = recorder->max_disk_bytes;
    if (user->providers == NULL || kernel->kernel_stacks == NULL || plan->folder == NULL) {
        return error_no_memory(err);
    }
    if (!add_packs(plan, coverage, catalog, err) || !add_own(plan, config, catalog, err)) {
        return false;
    }
    describe_rings(plan, recorder->ring_bytes);
    return check_size(plan, recorder->place, err);
}

bool flight_plan_create(struct flight_plan **plan, const struct config *config,
                        const struct coverage *coverage, struct catalog *catalog, struct error *err)
{
    *plan = NULL;
    if (config->recorder.place == NULL || !check_settings(config, err)) {
        return config->recorder.place == NULL;
    }
    struct flight_plan *made = flight_plan_hold(mem_zalloc(sizeof *made));
    if (made == NULL) {
        return error_no_memory(err);
    }
    if (!fill(made, config, coverage, catalog, err)) {
        flight_plan_release(made);
        return false;
    }
    *plan = made;
    return true;
}

struct flight_plan *flight_plan_hold(struct flight_plan *plan)
{
    if (plan != NULL) {
        plan->holders++;
    }
    return plan;
}

void flight_plan_release(struct flight_plan *plan)
{
    if (plan != NULL && --plan->holders == 0) {
        arena_deinit(&plan->arena);
        mem_free(plan);
    }
}

bool flight_plan_same_ring(const struct flight_plan *a, const struct flight_plan *b, size_t ring)
{
    const struct session_subscription *first = &a->subscriptions[ring];
    const struct session_subscription *second = &b->subscriptions[ring];
    bool is_same = a->rings[ring].min_buffers == b->rings[ring].min_buffers &&
                   first->kernel_flags == second->kernel_flags &&
                   first->provider_count == second->provider_count &&
                   first->kernel_stack_count == second->kernel_stack_count;
    for (size_t i = 0; is_same && i < first->provider_count; i++) {
        const struct provider_subscription *provider = &first->providers[i];
        is_same = guid_equal(&provider->guid, &second->providers[i].guid) &&
                  provider->spares_classic == second->providers[i].spares_classic &&
                  provider_asks_the_same(provider, &second->providers[i]);
    }
    for (size_t i = 0; is_same && i < first->kernel_stack_count; i++) {
        const struct kernel_stack_event *event = &first->kernel_stacks[i];
        is_same = event->opcode == second->kernel_stacks[i].opcode &&
                  guid_equal(&event->class_guid, &second->kernel_stacks[i].class_guid);
    }
    return is_same;
}
