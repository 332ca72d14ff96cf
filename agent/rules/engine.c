/* engine.c: the engine's life, the way of an event through it, and the passing of time. */
#include <string.h>

#include "base/mem.h"
#include "rules/engine_state.h"

/* Holds the largest event's text after conversion, with room to work on it. */
enum { SCRATCH_BYTES = 512 * 1024 };

static bool allocate(struct engine *engine)
{
    const struct ruleset *set = engine->set;
    struct arena *arena = &engine->arena;
    engine->tables = arena_array(arena, set->table_count, sizeof *engine->tables);
    engine->spans = arena_array(arena, set->span_count, sizeof *engine->spans);
    engine->metrics = arena_array(arena, set->metric_count, sizeof(struct metric *));
    engine->log_rates = arena_array(arena, set->log_count, sizeof *engine->log_rates);
    engine->onces = arena_array(arena, set->rule_count, sizeof *engine->onces);
    engine->skips = arena_array(arena, set->ledger_count, sizeof *engine->skips);
    engine->first_seen = arena_array(arena, set->provider_count, sizeof(struct provider *));
    engine->uses = arena_array(arena, set->provider_count, sizeof *engine->uses);
    engine->eval.tables = engine->tables;
    engine->scratch = (struct scratch){mem_alloc(SCRATCH_BYTES), SCRATCH_BYTES};
    engine->router = router_create(set, engine->catalog);
    return engine->tables != NULL && engine->spans != NULL && engine->metrics != NULL &&
           engine->log_rates != NULL && engine->onces != NULL && engine->skips != NULL &&
           engine->first_seen != NULL && engine->uses != NULL && engine->scratch.next != NULL &&
           engine->router != NULL;
}

static bool init_state(struct engine *engine)
{
    const struct ruleset *set = engine->set;
    for (const struct table_def *def = set->tables; def != NULL; def = def->next) {
        table_init(&engine->tables[def->index], &def->options);
    }
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        span_store_init(&engine->spans[def->index].store, &def->options);
        engine->spans[def->index].trace_rate.per_second = def->trace_rate;
    }
    for (const struct log_def *def = set->logs; def != NULL; def = def->next) {
        engine->log_rates[def->index].per_second = def->rate;
    }
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        once_init(&engine->onces[rule->index], rule->once_within_ns);
    }
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        engine->metrics[def->index] =
            metric_create(&def->options, &engine->budget, engine->options.timeline);
        if (engine->metrics[def->index] == NULL) {
            return false;
        }
    }
    return true;
}

struct engine *engine_create(const struct ruleset *set, struct catalog *catalog,
                             const struct engine_options *options, struct error *err)
{
    struct engine *engine = mem_zalloc(sizeof *engine);
    if (engine != NULL) {
        *engine = (struct engine){
            .set = set,
            .catalog = catalog,
            .options = *options,
            /* Beside the state's half, there is room for two snapshots and a growing page. */
            .budget = {.limit = options->series_limit, .export_limit_bytes = mem_limit() / 8},
            .id_key.k0 = hash_bytes(&(struct hash_key){0}, options->host, strlen(options->host)),
            .next_deadline_ns = INT64_MIN,
            .next_minute_ns = INT64_MIN,
            .slow_spans.is_for_all_time = options->ranks_all_spans,
        };
    }
    if (engine == NULL || !allocate(engine) || !init_state(engine) || !engine_init_packs(engine)) {
        engine_destroy(engine);
        error_no_memory(err);
        return NULL;
    }
    return engine;
}

void engine_destroy(struct engine *engine)
{
    if (engine == NULL) {
        return;
    }
    const struct ruleset *set = engine->set;
    for (size_t i = 0; engine->tables != NULL && i < set->table_count; i++) {
        table_deinit(&engine->tables[i]);
    }
    for (size_t i = 0; engine->spans != NULL && i < set->span_count; i++) {
        span_store_deinit(&engine->spans[i].store);
    }
    for (size_t i = 0; engine->metrics != NULL && i < set->metric_count; i++) {
        metric_destroy(engine->metrics[i]);
    }
    for (size_t i = 0; engine->onces != NULL && i < set->rule_count; i++) {
        once_deinit(&engine->onces[i]);
    }
    router_destroy(engine->router);
    mem_free(engine->scratch.next);
    arena_deinit(&engine->arena);
    mem_free(engine);
}

static void end_minute(struct engine *engine, int64_t now_ns)
{
    for (size_t i = 0; i < engine->set->table_count; i++) {
        table_expire(&engine->tables[i], now_ns);
    }
    for (const struct metric_def *def = engine->set->metrics; def != NULL; def = def->next) {
        if (!def->options.is_level) {
            metric_rank(engine->metrics[def->index]);
        }
        if (!engine->options.keeps_idle_series) {
            metric_expire(engine->metrics[def->index], now_ns);
        }
    }
}

NOT_INLINED static void meet_deadlines(struct engine *engine, int64_t now_ns)
{
    int64_t deadline_ns = INT64_MAX;
    for (const struct span_def *def = engine->set->spans; def != NULL; def = def->next) {
        int64_t next_ns = engine_time_out_spans(engine, def, now_ns);
        deadline_ns = next_ns < deadline_ns ? next_ns : deadline_ns;
    }
    if (now_ns >= engine->next_minute_ns) {
        end_minute(engine, now_ns);
        /* On whole minutes, so that it makes no difference which event came first. */
        engine->next_minute_ns = timestamp_add(now_ns - now_ns % NS_PER_MINUTE, NS_PER_MINUTE);
    }
    engine->next_deadline_ns =
        deadline_ns < engine->next_minute_ns ? deadline_ns : engine->next_minute_ns;
}

void engine_advance(struct engine *engine, int64_t now_ns)
{
    if (now_ns >= engine->next_deadline_ns) {
        meet_deadlines(engine, now_ns);
    }
}

void engine_finish(struct engine *engine, int64_t now_ns)
{
    engine_advance(engine, now_ns);
    for (size_t i = 0; i < engine->set->span_count; i++) {
        span_store_end_all(&engine->spans[i].store, SPAN_UNFINISHED);
    }
}

static bool reads_session(const struct engine *engine, const struct provider *provider,
                          size_t session)
{
    const struct placement *placements = engine->options.placements;
    return placements == NULL ||
           (placements[provider->index].is_read && placements[provider->index].session == session);
}

void engine_note_gap(struct engine *engine, size_t session)
{
    for (const struct rule *rule = engine->set->rules; rule != NULL; rule = rule->next) {
        for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
            if (rule->span != NULL && from->provider != NULL &&
                reads_session(engine, from->provider, session)) {
                span_store_end_all(&engine->spans[rule->span->index].store, SPAN_LOST);
            }
        }
    }
}

/* A session may deliver more than this pack asked for, so its filters are applied as ETW would. */
static bool passes_filters(const struct provider *provider, const struct event *event)
{
    if (provider->level != 0 && event->level > provider->level) {
        return false;
    }
    if (event->keywords != 0 && ((provider->any != 0 && (event->keywords & provider->any) == 0) ||
                                 (event->keywords & provider->all) != provider->all)) {
        return false;
    }
    for (size_t i = 0; i < provider->pid_count; i++) {
        if (provider->pids[i] == event->pid) {
            return true;
        }
    }
    return provider->pid_count == 0;
}

/* A provider and its fallbacks tell the same facts, so only the side seen first is read. */
static bool is_side_in_use(struct engine *engine, const struct provider *provider)
{
    const struct provider *primary = provider->primary;
    if (primary == NULL) {
        return true;
    }
    const struct provider **first = &engine->first_seen[primary->index];
    *first = *first == NULL ? provider : *first;
    return (*first == primary) == (provider == primary);
}

static inline bool locate_fields(struct eval *eval, const struct bound_rule *bound)
{
    const struct event *event = eval->subject.event;
    eval->bound = bound->fields;
    eval->converted = 0;
    return bound->plan == NULL ||
           (plan_locate(bound->plan, event->payload, event->payload_size, eval->places) &
            bound->required) == 0;
}

ALWAYS_INLINED static inline void run_rule(struct engine *engine, const struct bound_rule *bound,
                                           const struct schema *schema)
{
    const struct rule *rule = bound->rule;
    struct eval *eval = &engine->eval;
    eval->scratch = engine->scratch;
    if (bound->fit != FIT_OK) {
        engine_skip(engine, rule,
                    bound->fit == FIT_NO_SCHEMA ? SKIP_NO_SCHEMA : SKIP_SCHEMA_MISMATCH);
    } else if (!locate_fields(eval, bound)) {
        engine_skip(engine, rule, SKIP_MALFORMED);
    } else if (!is_side_in_use(engine, bound->provider)) {
        engine_skip(engine, rule, SKIP_FALLBACK);
    } else if (rule->span != NULL) {
        engine_run_span_step(engine, rule);
    } else if (rule->table != NULL) {
        engine_run_table_step(engine, rule);
    } else if (rule->metric != NULL) {
        engine_measure(engine, eval, rule, false);
    } else {
        engine_log(engine, eval, rule, schema);
    }
}

/* Whether the provider's rules take the event, which then counts as one of its own. */
static inline bool takes_event(struct engine *engine, const struct bound_rule *bound,
                               const struct event *event)
{
    const struct provider *provider = bound->provider;
    if (!reads_session(engine, provider, event->session) ||
        (bound->has_filters && !passes_filters(provider, event))) {
        return false;
    }
    struct provider_use *use = &engine->uses[provider->index];
    use->events += use->last_event != engine->event_number;
    use->last_event = engine->event_number;
    return true;
}

static inline void take_in_hand(struct engine *engine, const struct event *event)
{
    struct subject *subject = &engine->eval.subject;
    subject->event = event;
    subject->pid = event->pid;
    subject->now_ns = event_time(event);
}

NOT_INLINED static void run_binding(struct engine *engine, const struct binding *binding,
                                    const struct event *event)
{
    take_in_hand(engine, event);
    engine_advance(engine, engine->eval.subject.now_ns);
    engine->event_number++;
    bool is_timed = --engine->events_until_timing == 0 && engine_start_timing(engine);
    const struct provider *taker = NULL;
    const struct bound_rule *end = binding->rules + binding->count;
    for (const struct bound_rule *bound = binding->rules; bound < end; bound++) {
        if (engine->is_paused[bound->rule->index] ||
            (bound->provider != taker && !takes_event(engine, bound, event))) {
            continue;
        }
        taker = bound->provider;
        run_rule(engine, bound, binding->schema);
        if (is_timed) {
            engine_charge(engine, bound->rule);
        }
    }
}

void engine_handle(struct engine *engine, const struct event *event)
{
    catalog_observe(engine->catalog, event);
    const struct binding *binding = router_find(engine->router, event);
    if (binding != NULL) {
        run_binding(engine, binding, event);
    }
}

void engine_prime(struct engine *engine, const struct event *event)
{
    const struct binding *binding = router_find(engine->router, event);
    take_in_hand(engine, event);
    for (size_t i = 0; binding != NULL && i < binding->count; i++) {
        const struct bound_rule *bound = &binding->rules[i];
        if (bound->rule->action == ACTION_PUT && passes_filters(bound->provider, event)) {
            run_rule(engine, bound, binding->schema);
        }
    }
}

static void visit_levels(struct engine *engine, int64_t now_ns, bool only_weigh)
{
    struct subject subject = {.now_ns = now_ns, .pid = EVENT_NO_ID};
    for (const struct table_def *def = engine->set->tables; def != NULL; def = def->next) {
        const struct table *table = &engine->tables[def->index];
        const struct table_row *row = def->on_rows == NULL ? NULL : map_oldest(&table->live);
        for (; row != NULL; row = map_newer(row)) {
            subject.cells = row->cells->values;
            engine_notify(engine, def->on_rows, &subject, engine->scratch, only_weigh);
        }
    }
    for (const struct span_def *def = engine->set->spans; def != NULL; def = def->next) {
        const struct map *open = &engine->spans[def->index].store.open;
        const struct open_span *span = def->on_rows == NULL ? NULL : map_oldest(open);
        for (; span != NULL; span = map_newer(span)) {
            subject.cells = span->cells->values;
            subject.pid = span->pid;
            subject.duration = value_dur(timestamp_subtract(now_ns, span->start_ns));
            engine_notify(engine, def->on_rows, &subject, engine->scratch, only_weigh);
        }
    }
}

static void for_each_level(struct engine *engine, void (*apply)(struct metric *))
{
    for (const struct metric_def *def = engine->set->metrics; def != NULL; def = def->next) {
        if (def->options.is_level) {
            apply(engine->metrics[def->index]);
        }
    }
}

/* Looking must not count as use, or the moments of the scrapes would decide which rows stay. */
static void set_tables_read_only(struct engine *engine, int64_t now_ns, bool read_only)
{
    for (size_t i = 0; i < engine->set->table_count; i++) {
        table_expire(&engine->tables[i], now_ns);
        engine->tables[i].ignores_use = read_only;
    }
}

void engine_begin_interval(struct engine *engine)
{
    engine->budget.interval++;
}

void engine_collect(struct engine *engine, int64_t now_ns, struct snapshot *snapshot)
{
    engine_advance(engine, now_ns);
    set_tables_read_only(engine, now_ns, true);
    for_each_level(engine, metric_reset_levels);
    visit_levels(engine, now_ns, true);
    for_each_level(engine, metric_rank);
    visit_levels(engine, now_ns, false);
    set_tables_read_only(engine, now_ns, false);
    for (size_t i = 0; i < engine->set->metric_count; i++) {
        if (!engine->is_hidden[i]) {
            metric_collect(engine->metrics[i], snapshot);
        }
    }
}
