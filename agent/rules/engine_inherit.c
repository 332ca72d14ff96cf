/* engine_inherit.c: moves state from one engine to the next on a reload. What moves is exchanged
 * for the heir's empty counterpart, so nothing is allocated and each engine stays whole. */
#include <string.h>

#include "base/log.h"
#include "rules/engine_state.h"
#include "rules/fingerprint.h"
#include "schema/inheritance.h"

static bool is_namesake(const struct pack *pack, const char *name, const struct pack *other_pack,
                        const char *other_name)
{
    return strcmp(name, other_name) == 0 && strcmp(pack->name, other_pack->name) == 0;
}

/* Returns whether the rows were kept. */
static bool inherit_table(struct engine *engine, struct engine *old, const struct table_def *def)
{
    const struct table_def *was = old->set->tables;
    while (was != NULL && !is_namesake(def->pack, def->name, was->pack, was->name)) {
        was = was->next;
    }
    if (was == NULL) {
        return false;
    }
    struct table *table = &engine->tables[def->index];
    struct table *old_table = &old->tables[was->index];
    table->evictions = old_table->evictions;
    bool was_shed = was->is_read && old->table_payers[was->index] == NULL;
    if (was_shed || fingerprint_table(engine->set, def) != fingerprint_table(old->set, was)) {
        return false;
    }
    struct table empty = *table;
    *table = *old_table;
    table->options = empty.options;
    *old_table = empty;
    return true;
}

static void inherit_rate(struct token_bucket *bucket, const struct token_bucket *old)
{
    if (bucket->per_second == old->per_second) {
        *bucket = *old;
    }
}

static void inherit_span(struct engine *engine, struct engine *old, const struct span_def *def)
{
    const struct span_def *was = old->set->spans;
    while (was != NULL && !is_namesake(def->pack, def->name, was->pack, was->name)) {
        was = was->next;
    }
    if (was == NULL) {
        return;
    }
    struct span_state *state = &engine->spans[def->index];
    struct span_state *old_state = &old->spans[was->index];
    if (fingerprint_span(engine->set, def) != fingerprint_span(old->set, was)) {
        span_store_end_all(&old_state->store, SPAN_UNFINISHED);
    }
    struct span_store empty = state->store;
    state->store = old_state->store;
    state->store.options = empty.options;
    old_state->store = empty;
    inherit_rate(&state->trace_rate, &old_state->trace_rate);
}

static void inherit_metric(struct engine *engine, struct engine *old, const struct metric_def *def,
                           struct engine_heritage *heritage)
{
    const struct metric_def *was = old->set->metrics;
    while (was != NULL && strcmp(def->options.info.name, was->options.info.name) != 0) {
        was = was->next;
    }
    heritage->removed -= was != NULL;
    if (was != NULL && fingerprint_metric(engine->set, def) == fingerprint_metric(old->set, was)) {
        metric_inherit(engine->metrics[def->index], old->metrics[was->index]);
        heritage->kept++;
    } else {
        heritage->started++;
    }
}

/* What a rule itself remembers: the keys of its `once`, and a log's rate. */
static void inherit_rule(struct engine *engine, struct engine *old, const struct rule *rule)
{
    uint64_t print = fingerprint_rule(rule);
    const struct rule *was = old->set->rules;
    while (was != NULL &&
           (!is_namesake(rule->pack, rule->ledger->name, was->pack, was->ledger->name) ||
            fingerprint_rule(was) != print)) {
        was = was->next;
    }
    if (was == NULL) {
        return;
    }
    struct once empty = engine->onces[rule->index];
    engine->onces[rule->index] = old->onces[was->index];
    old->onces[was->index] = empty;
    if (rule->log != NULL && was->log != NULL) {
        inherit_rate(&engine->log_rates[rule->log->index], &old->log_rates[was->log->index]);
    }
}

static void inherit_skips(struct engine *engine, const struct engine *old,
                          const struct ledger *ledger)
{
    for (const struct ledger *was = old->set->ledgers; was != NULL; was = was->next) {
        if (is_namesake(ledger->pack, ledger->name, was->pack, was->name)) {
            memcpy(engine->skips[ledger->index], old->skips[was->index], sizeof *old->skips);
        }
    }
}

/* Which of a provider and its fallbacks is read. */
static void inherit_sides(struct engine *engine, const struct engine *old, const struct pack *pack)
{
    const struct pack *was = old->set->packs;
    while (was != NULL && strcmp(was->name, pack->name) != 0) {
        was = was->next;
    }
    for (size_t i = 0; was != NULL && i < was->provider_count; i++) {
        const struct provider *seen = old->first_seen[was->providers[i].index];
        for (size_t j = 0; seen != NULL && j < pack->provider_count; j++) {
            const struct provider *provider = &pack->providers[j];
            const struct placement *placements = engine->options.placements;
            if (provider->primary != NULL && strcmp(provider->alias, seen->alias) == 0 &&
                guid_equal(&provider->guid, &seen->guid) &&
                (placements == NULL || placements[provider->index].is_read)) {
                engine->first_seen[provider->primary->index] = provider;
            }
        }
    }
}

/* Only a pack's sum is reported, so it does not matter which provider holds it. */
static void inherit_event_count(struct engine *engine, const struct engine *old,
                                const struct pack *pack)
{
    for (const struct pack *was = old->set->packs; was != NULL; was = was->next) {
        bool is_same = pack->provider_count > 0 && strcmp(was->name, pack->name) == 0;
        for (size_t i = 0; is_same && i < was->provider_count; i++) {
            engine->uses[pack->providers[0].index].events +=
                old->uses[was->providers[i].index].events;
        }
    }
}

/* A shed pack runs again, since the change may be what it needed. */
static void inherit_account(struct pack_account *account, const struct engine *old)
{
    for (size_t i = 0; i < old->account_count; i++) {
        if (strcmp(old->accounts[i].name, account->name) == 0) {
            account->cost_ns = old->accounts[i].cost_ns;
            account->has_been_shed = old->accounts[i].has_been_shed;
            if (old->accounts[i].is_shed) {
                log_info("pack %s is restored", account->name);
            }
        }
    }
}

struct engine_heritage engine_inherit(struct engine *engine, struct engine *old,
                                      struct placement *placements, int64_t now_unix_ns)
{
    const struct ruleset *set = engine->set;
    struct engine_heritage heritage = {.removed = old->set->metric_count};
    inheritance_move_learnt(engine->catalog, old->catalog);
    engine->next_minute_ns = old->next_minute_ns;
    engine->budget.last_serial = old->budget.last_serial;
    engine->budget.reloaded_unix_ns = now_unix_ns;
    if (engine->budget.interval > 0 && old->budget.interval > 0) {
        engine->budget.interval = old->budget.interval;
    }
    for (const struct table_def *def = set->tables; def != NULL; def = def->next) {
        if (!inherit_table(engine, old, def) && placements != NULL) {
            engine_ask_for_rundown(engine, def, placements);
        }
    }
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        inherit_span(engine, old, def);
    }
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        inherit_metric(engine, old, def, &heritage);
    }
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        if (rule->once_key.count > 0 || rule->log != NULL) {
            inherit_rule(engine, old, rule);
        }
    }
    for (const struct ledger *ledger = set->ledgers; ledger != NULL; ledger = ledger->next) {
        inherit_skips(engine, old, ledger);
    }
    for (const struct pack *pack = set->packs; pack != NULL; pack = pack->next) {
        inherit_sides(engine, old, pack);
        inherit_event_count(engine, old, pack);
    }
    for (size_t i = 0; i < engine->account_count; i++) {
        inherit_account(&engine->accounts[i], old);
    }
    return heritage;
}
