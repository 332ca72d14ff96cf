/* engine_packs.c: what each pack costs, and which rules run while some packs are shed. */
#include "rules/engine_state.h"

/* The distance between timed events varies, or a trace's own rhythm could hide a rule. */
enum { TIMING_STRIDE_BITS = 8 };

/* A rule that seems to take longer has most likely lost the CPU to another thread. */
enum { LONGEST_RULE_NS = 100000 };

static struct pack_account *running_account(const struct engine *engine, const struct pack *pack)
{
    for (size_t i = 0; i < engine->account_count; i++) {
        if (engine->accounts[i].pack == pack && !engine->accounts[i].is_shed) {
            return &engine->accounts[i];
        }
    }
    return NULL;
}

/* A table is paid for by its own pack while that runs, and otherwise by the first that reads it. */
static bool claim_tables(struct engine *engine, const struct rule *rule)
{
    bool has_claimed = false;
    for (const struct table_use *use = rule->reads; use != NULL; use = use->next) {
        struct pack_account **payer = &engine->table_payers[use->table->index];
        if (*payer == NULL) {
            struct pack_account *owner = running_account(engine, use->table->pack);
            *payer = owner != NULL ? owner : engine->payers[rule->index];
            has_claimed = true;
        }
    }
    return has_claimed;
}

static void assign_payers(struct engine *engine)
{
    const struct ruleset *set = engine->set;
    for (size_t i = 0; i < set->table_count; i++) {
        engine->table_payers[i] = NULL;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
            engine->payers[rule->index] = rule->table != NULL
                                              ? engine->table_payers[rule->table->index]
                                              : running_account(engine, rule->pack);
            if (rule->is_active && engine->payers[rule->index] != NULL) {
                changed |= claim_tables(engine, rule);
            }
        }
    }
}

bool engine_init_packs(struct engine *engine)
{
    const struct ruleset *set = engine->set;
    struct arena *arena = &engine->arena;
    engine->accounts = arena_array(arena, ruleset_measure(set).packs, sizeof *engine->accounts);
    engine->is_paused = arena_array(arena, set->rule_count, sizeof(bool));
    engine->is_hidden = arena_array(arena, set->metric_count, sizeof(bool));
    engine->payers = arena_array(arena, set->rule_count, sizeof(struct pack_account *));
    engine->table_payers = arena_array(arena, set->table_count, sizeof(struct pack_account *));
    if (engine->accounts == NULL || engine->is_paused == NULL || engine->is_hidden == NULL ||
        engine->payers == NULL || engine->table_payers == NULL) {
        return false;
    }
    for (const struct pack *pack = set->packs; pack != NULL; pack = pack->next) {
        if (pack->is_selected) {
            engine->accounts[engine->account_count++] =
                (struct pack_account){.pack = pack, .name = pack->name};
        }
    }
    engine->events_until_timing = engine->timing_stride = 1;
    assign_payers(engine);
    return true;
}

bool engine_start_timing(struct engine *engine)
{
    engine->timing_draw = engine->timing_draw * UINT64_C(6364136223846793005) + 1;
    engine->timing_weight = engine->timing_stride;
    engine->timing_stride = 1 + (uint32_t)(engine->timing_draw >> (64 - TIMING_STRIDE_BITS));
    engine->events_until_timing = engine->timing_stride;
    if (engine->options.stopwatch == NULL) {
        return false;
    }
    engine->timed_at_ns = engine->options.stopwatch();
    return true;
}

void engine_charge(struct engine *engine, const struct rule *rule)
{
    uint64_t now_ns = engine->options.stopwatch();
    uint64_t spent_ns = now_ns - engine->timed_at_ns;
    engine->timed_at_ns = now_ns;
    engine->payers[rule->index]->cost_ns +=
        engine->timing_weight * (spent_ns < LONGEST_RULE_NS ? spent_ns : LONGEST_RULE_NS);
}

const struct pack_account *engine_accounts(const struct engine *engine, size_t *count)
{
    *count = engine->account_count;
    return engine->accounts;
}

const bool *engine_paused_rules(const struct engine *engine)
{
    return engine->is_paused;
}

void engine_ask_for_rundown(const struct engine *engine, const struct table_def *table,
                            struct placement *placements)
{
    for (const struct rule *rule = engine->set->rules; rule != NULL; rule = rule->next) {
        const struct selector *from =
            rule->table == table && rule->is_active ? rule->selectors : NULL;
        for (; from != NULL; from = from->next) {
            if (from->provider != NULL) {
                placements[from->provider->index].lacks_rundown = true;
            }
        }
    }
}

/* Keys are reused, so what has missed events would later be joined with the wrong ones. */
static void discard_state(struct engine *engine, const struct rule *rule)
{
    if (rule->span != NULL) {
        span_store_end_all(&engine->spans[rule->span->index].store, SPAN_LOST);
    } else if (rule->table != NULL) {
        struct table *table = &engine->tables[rule->table->index];
        uint64_t evictions = table->evictions;
        table_deinit(table);
        table_init(table, &rule->table->options);
        table->evictions = evictions;
    }
}

void engine_shed(struct engine *engine, size_t account, bool is_shed, struct placement *placements)
{
    engine->accounts[account].is_shed = is_shed;
    engine->accounts[account].has_been_shed |= is_shed;
    assign_payers(engine);
    for (const struct rule *rule = engine->set->rules; rule != NULL; rule = rule->next) {
        bool is_paused = rule->is_active && engine->payers[rule->index] == NULL;
        if (is_paused == engine->is_paused[rule->index]) {
            continue;
        }
        engine->is_paused[rule->index] = is_paused;
        if (rule->metric != NULL) {
            engine->is_hidden[rule->metric->index] = is_paused && rule->metric->options.is_level;
        } else if (is_paused) {
            discard_state(engine, rule);
        } else if (rule->table != NULL && placements != NULL) {
            engine_ask_for_rundown(engine, rule->table, placements);
        }
    }
}
