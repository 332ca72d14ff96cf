#include "rules/coverage.h"

#include "base/log.h"
#include "base/mem.h"
#include "rules/demand.h"
#include "rules/kernel_groups.h"
#include "rules/stack_demand.h"

enum { LEVEL_VERBOSE = 5 };

struct builder {
    struct coverage *coverage;
    const struct ruleset *set;
    const struct catalog *catalog;
    const bool *paused; /* NULL unless a coverage is being narrowed. */
    struct error *err;
    struct demand demand; /* Of the provider in hand. */
};

static bool is_attached(const struct builder *builder, size_t request)
{
    return (builder->coverage->attached >> request & 1) != 0;
}

static size_t session_of(const struct builder *builder, const struct pack *pack,
                         const struct provider *provider)
{
    return provider->is_kernel_class && !is_attached(builder, pack->session) ? SESSION_KERNEL
                                                                             : pack->session;
}

static struct covered_session *find_session(struct coverage *coverage, size_t request)
{
    for (size_t i = 0; i < coverage->session_count; i++) {
        if (coverage->sessions[i].request == request) {
            return &coverage->sessions[i];
        }
    }
    return NULL;
}

static struct covered_session *add_session(struct builder *builder, size_t request)
{
    size_t count = stack_demand_exists(builder->set) ? STACK_DEMAND_CLASSES : 0;
    for (const struct pack *pack = builder->set->packs; pack != NULL; pack = pack->next) {
        for (size_t i = 0; i < pack->provider_count; i++) {
            count += session_of(builder, pack, &pack->providers[i]) == request;
        }
    }
    struct coverage *coverage = builder->coverage;
    struct session_subscription subscription = {
        .providers = arena_array(&coverage->arena, count, sizeof *subscription.providers),
        .kernel_stacks = arena_array(&coverage->arena, KERNEL_MAX_STACK_EVENTS,
                                     sizeof *subscription.kernel_stacks),
    };
    if (subscription.providers == NULL || subscription.kernel_stacks == NULL) {
        return NULL;
    }
    coverage->sessions[coverage->session_count] = (struct covered_session){request, subscription};
    return &coverage->sessions[coverage->session_count++];
}

static void add_ids(struct id_set *to, const struct id_set *from)
{
    for (size_t i = 0; from != NULL && i < COUNT_OF(to->words); i++) {
        to->words[i] |= from->words[i];
    }
}

/* No pids means all of them, and so wins. */
static bool add_pids(struct arena *arena, struct provider_subscription *to,
                     const struct provider *provider)
{
    if (provider->pid_count == 0 || (to->is_enabled && to->pid_count == 0)) {
        to->pid_count = 0;
        return true;
    }
    uint32_t *pids = arena_array(arena, to->pid_count + provider->pid_count, sizeof *pids);
    if (pids == NULL) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < to->pid_count + provider->pid_count; i++) {
        pids[count] = i < to->pid_count ? to->pids[i] : (uint32_t)provider->pids[i - to->pid_count];
        size_t first = 0;
        while (pids[first] != pids[count]) {
            first++;
        }
        count += first == count;
    }
    to->pids = pids;
    to->pid_count = count;
    return true;
}

static bool settle_unknown(struct builder *builder, const struct provider *provider)
{
    struct demand *demand = &builder->demand;
    demand->level = demand->level > LEVEL_VERBOSE ? demand->level : LEVEL_VERBOSE;
    demand->any = UINT64_MAX;
    if (provider->any == 0 && demand->defines_keywords) {
        return node_fail(demand->unknown->node, builder->err,
                         "the keywords of event %d of %s are unknown, and asking for all can be "
                         "costly: give the provider 'any', or load its manifest",
                         demand->unknown->first_id, provider->name);
    }
    if (builder->paused == NULL && (provider->any == 0 || provider->level == 0)) {
        struct error note;
        node_fail(demand->unknown->node, &note,
                  "with no schema to go by, a live session asks %s for %s%s%s; 'level' and 'any' "
                  "narrow that",
                  provider->name, provider->level == 0 ? "level 5" : "",
                  provider->level == 0 && provider->any == 0 ? " and " : "",
                  provider->any == 0 ? "all keywords" : "");
        log_warning("%s", note.message);
    }
    return true;
}

/* Packs that share a provider get the union of their settings. */
static bool enable_provider(struct builder *builder, const struct provider *provider,
                            struct provider_subscription *to)
{
    const struct demand *demand = &builder->demand;
    if (demand->unknown != NULL && !settle_unknown(builder, provider)) {
        return false;
    }
    uint8_t level = provider->level != 0 ? (uint8_t)provider->level : demand->level;
    to->level = level > to->level ? level : to->level;
    to->any |= provider->any != 0 ? provider->any : demand->any;
    to->all = to->is_enabled ? to->all & provider->all : provider->all;
    to->extended |= provider->extended | demand->extended;
    to->wants_rundown |= provider->wants_rundown;
    to->has_all_stacks |= provider->has_all_stacks;
    add_ids(&to->stack_ids, provider->stack_ids);
    return add_pids(&builder->coverage->arena, to, provider) || error_no_memory(builder->err);
}

static bool enable_kernel_class(struct builder *builder, const struct provider *provider,
                                struct session_subscription *session)
{
    const struct demand *demand = &builder->demand;
    if (provider->groups == 0 && demand->unknown != NULL) {
        return node_fail(demand->unknown->node, builder->err,
                         "the group of opcode %d of %s is unknown: give the provider 'groups'",
                         demand->unknown->first_id, provider->name);
    }
    uint32_t flags = provider->groups != 0 ? provider->groups : (uint32_t)demand->any;
    kernel_groups_subscribe(session, flags,
                            provider->has_all_stacks ? flags : provider->stack_groups);
    return true;
}

static bool place(struct builder *builder, const struct provider *provider,
                  struct covered_session *session, bool enables)
{
    struct session_subscription *subscription = &session->subscription;
    size_t at = 0;
    while (at < subscription->provider_count &&
           !guid_equal(&subscription->providers[at].guid, &provider->guid)) {
        at++;
    }
    subscription->provider_count += at == subscription->provider_count;
    builder->coverage->placements[provider->index] =
        (struct placement){.is_read = true,
                           .session = (uint16_t)(session - builder->coverage->sessions),
                           .provider = at};

    struct provider_subscription *to = &subscription->providers[at];
    to->guid = provider->guid;
    to->name = provider->name;
    to->is_kernel_class = provider->is_kernel_class;
    to->wants_tracelogging |= builder->demand.wants_tracelogging;
    add_ids(&to->ids, &builder->demand.ids);
    bool ok = !enables ||
              (provider->is_kernel_class ? enable_kernel_class(builder, provider, subscription)
                                         : enable_provider(builder, provider, to));
    to->is_enabled |= enables;
    if (enables) {
        stack_demand_subscribe(builder->set, provider, subscription, to);
    }
    return ok;
}

/* Providers that are only read come in a second round, when it is known which sessions exist. */
static bool cover(struct builder *builder, const struct pack *pack, const struct provider *provider,
                  bool is_second_round)
{
    size_t request = session_of(builder, pack, provider);
    bool attached = is_attached(builder, request);
    bool enables = !attached && provider->is_enabled;
    /* In our own session the preferred provider is on, and another pack's part of its fallback
     * must not take its place. */
    bool is_spare = !attached && provider->primary != NULL && provider->primary != provider;
    if (is_spare || is_second_round == (attached || enables)) {
        return true;
    }
    if (!demand_derive(&builder->demand, builder->set, provider, builder->catalog,
                       builder->paused)) {
        return error_no_memory(builder->err);
    }
    struct covered_session *session = find_session(builder->coverage, request);
    if (!builder->demand.is_used || (session == NULL && is_second_round)) {
        return true;
    }
    session = session != NULL ? session : add_session(builder, request);
    return session != NULL ? place(builder, provider, session, enables)
                           : error_no_memory(builder->err);
}

/* Frames get their names from kernel events: in another's session, from those that it has. */
static bool cover_modules(struct builder *builder)
{
    for (const struct pack *pack = builder->set->packs; pack != NULL; pack = pack->next) {
        for (size_t i = 0; i < pack->provider_count; i++) {
            const struct provider *provider = &pack->providers[i];
            if (!builder->coverage->placements[provider->index].is_read ||
                !stack_demand_has_provider(builder->set, provider)) {
                continue;
            }
            size_t request = is_attached(builder, pack->session) ? pack->session : SESSION_KERNEL;
            struct covered_session *session = find_session(builder->coverage, request);
            session = session != NULL ? session : add_session(builder, request);
            if (session == NULL) {
                return error_no_memory(builder->err);
            }
            stack_demand_add_modules(&session->subscription, !is_attached(builder, request));
        }
    }
    return true;
}

/* Every session and provider of `whole`, with nothing asked of it yet. */
static bool copy_outline(struct builder *builder, const struct coverage *whole)
{
    for (size_t i = 0; i < whole->session_count; i++) {
        const struct session_subscription *from = &whole->sessions[i].subscription;
        struct covered_session *session = add_session(builder, whole->sessions[i].request);
        if (session == NULL) {
            return error_no_memory(builder->err);
        }
        session->subscription.provider_count = from->provider_count;
        for (size_t at = 0; at < from->provider_count; at++) {
            struct provider_subscription *to = &session->subscription.providers[at];
            to->guid = from->providers[at].guid;
            to->name = from->providers[at].name;
            to->is_kernel_class = from->providers[at].is_kernel_class;
        }
    }
    return true;
}

static bool build(struct builder *builder)
{
    struct coverage *coverage = builder->coverage;
    const struct ruleset *set = builder->set;
    coverage->placement_count = set->provider_count;
    coverage->placements =
        arena_array(&coverage->arena, set->provider_count, sizeof *coverage->placements);
    bool ok = coverage->placements != NULL || error_no_memory(builder->err);
    for (int round = 0; round < 2; round++) {
        for (const struct pack *pack = set->packs; pack != NULL; pack = pack->next) {
            for (size_t i = 0; ok && i < pack->provider_count; i++) {
                ok = cover(builder, pack, &pack->providers[i], round == 1);
            }
        }
    }
    return ok && cover_modules(builder);
}

bool coverage_init(struct coverage *coverage, const struct ruleset *set,
                   const struct catalog *catalog, unsigned attached, struct error *err)
{
    *coverage = (struct coverage){.attached = attached};
    return build(&(struct builder){coverage, set, catalog, NULL, err, {0}});
}

struct coverage *coverage_narrow(const struct coverage *whole, const struct ruleset *set,
                                 const struct catalog *catalog, const bool *paused,
                                 struct error *err)
{
    struct coverage *coverage = mem_zalloc(sizeof *coverage);
    if (coverage == NULL) {
        error_no_memory(err);
        return NULL;
    }
    coverage->attached = whole->attached;
    struct builder builder = {coverage, set, catalog, paused, err, {0}};
    if (!copy_outline(&builder, whole) || !build(&builder)) {
        coverage_destroy(coverage);
        return NULL;
    }
    return coverage;
}

void coverage_destroy(struct coverage *coverage)
{
    if (coverage != NULL) {
        coverage_deinit(coverage);
        mem_free(coverage);
    }
}

void coverage_deinit(struct coverage *coverage)
{
    arena_deinit(&coverage->arena);
}
