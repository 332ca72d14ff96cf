/* engine_report.c: what the engine has skipped, evicted and kept, as self-metrics and warnings. */
#include <inttypes.h>

#include "aggregate/prometheus_name.h"
#include "aggregate/self_metric.h"
#include "base/log.h"
#include "rules/engine_state.h"

static const struct {
    const char *label;
    const char *warning; /* NULL where skipping is routine. */
} reasons[SKIP_COUNT] = {
    [SKIP_NO_SCHEMA] = {"no_schema", "events with no known schema; --manifest supplies one"},
    [SKIP_SCHEMA_MISMATCH] = {"schema_mismatch", "events whose schema does not fit the rule"},
    [SKIP_MALFORMED] = {"malformed", "events that are shorter than their schema"},
    [SKIP_FALLBACK] = {"fallback", NULL},
    [SKIP_REPEATED] = {"repeated", NULL},
    [SKIP_NULL] = {"null", NULL},
    [SKIP_INVALID_VALUE] = {"invalid_value",
                            "values or sizes that are out of range or not a number"},
    [SKIP_UNMATCHED] = {"unmatched", NULL},
    [SKIP_LATE] = {"late", NULL},
    [SKIP_RATE_LIMIT] = {"rate_limit", "spans or log records above its 'rate'"},
    [SKIP_NO_ROOM] = {"no_memory", "items for want of memory; see limits.memory"},
};

static const char *const outcomes[SPAN_OUTCOME_COUNT] = {
    "stopped", "timeout", "dropped", "replaced", "evicted", "lost", "unfinished"};

static bool is_up(const struct engine *engine, const struct pack *pack)
{
    const struct placement *placements = engine->options.placements;
    for (size_t i = 0; placements != NULL && i < pack->provider_count; i++) {
        const struct placement *placement = &placements[pack->providers[i].index];
        if (placement->is_read && !placement->works) {
            return false;
        }
    }
    return true;
}

static uint64_t count_events(const struct engine *engine, const struct pack *pack)
{
    uint64_t events = 0;
    for (size_t i = 0; i < pack->provider_count; i++) {
        events += engine->uses[pack->providers[i].index].events;
    }
    return events;
}

static uint64_t count_series(const struct engine *engine, const struct pack *pack)
{
    uint64_t series = 0;
    for (const struct metric_def *def = engine->set->metrics; def != NULL; def = def->next) {
        if (def->node->file == pack->root->file) {
            series += metric_read_stats(engine->metrics[def->index]).series *
                      prometheus_series_count(&def->options.info);
        }
    }
    return series;
}

static void report_costs(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric metrics[] = {
        SELF_METRIC(METRIC_COUNTER, "pack.events", "{event}",
                    "Events that ran one or more of the pack's rules.", "pack"),
        SELF_METRIC(METRIC_GAUGE, "pack.series", "{series}",
                    "The pack's series as Prometheus counts them.", "pack"),
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        self_report_begin(report, &metrics[i], ruleset_measure(engine->set).packs);
        for (const struct pack *pack = engine->set->packs; pack != NULL; pack = pack->next) {
            if (pack->is_selected) {
                self_report_count(report, &pack->name,
                                  i == 0 ? count_events(engine, pack) : count_series(engine, pack));
            }
        }
    }
}

static void report_packs(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric up =
        SELF_METRIC(METRIC_GAUGE, "pack.up", "",
                    "Whether the pack runs and all its providers can be read: 1 or 0.", "pack");
    static const struct self_metric shed =
        SELF_METRIC(METRIC_GAUGE, "pack.shed", "",
                    "Whether the pack is stopped to keep limits.cpu: 1 or 0.", "pack");
    static const struct self_metric cpu =
        SELF_METRIC(METRIC_COUNTER, "pack.cpu", "s",
                    "Time in the pack's rules, estimated from a sample of the events.", "pack");
    const struct pack_account *end = engine->accounts + engine->account_count;
    self_report_begin(report, &up, engine->account_count);
    for (const struct pack_account *of = engine->accounts; of < end; of++) {
        self_report_count(report, &of->name, !of->is_shed && is_up(engine, of->pack));
    }
    self_report_begin(report, &shed, engine->account_count);
    for (const struct pack_account *of = engine->accounts; of < end; of++) {
        if (of->has_been_shed) {
            self_report_count(report, &of->name, of->is_shed);
        }
    }
    self_report_begin(report, &cpu, engine->account_count);
    for (const struct pack_account *of = engine->accounts; of < end; of++) {
        if (engine->options.stopwatch != NULL) {
            self_report_add(report, &of->name, value_float((double)of->cost_ns / NS_PER_SECOND));
        }
    }
}

static void report_skips(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric skipped = SELF_METRIC(
        METRIC_COUNTER, "rule.skipped", "{item}",
        "Events and spans that a rule selected but did not use.", "pack", "rule", "reason");
    static const struct self_metric unbound =
        SELF_METRIC(METRIC_COUNTER, "events.unbound", "{event}",
                    "Events lost because there was no room to bind rules to their schema.", NULL);
    static const struct self_metric refused =
        SELF_METRIC(METRIC_COUNTER, "schemas.refused", "{schema}",
                    "Schemas in the events that were malformed or over a limit.", NULL);
    static const struct self_metric forgotten =
        SELF_METRIC(METRIC_COUNTER, "once.evictions", "{key}",
                    "Keys that 'once' forgot early, which may let a repeat count.", NULL);
    self_report_begin(report, &skipped, engine->set->ledger_count * SKIP_COUNT);
    for (const struct ledger *ledger = engine->set->ledgers; ledger != NULL;
         ledger = ledger->next) {
        for (size_t reason = 0; reason < SKIP_COUNT; reason++) {
            const char *labels[] = {ledger->pack->name, ledger->name, reasons[reason].label};
            if (engine->skips[ledger->index][reason] > 0) {
                self_report_count(report, labels, engine->skips[ledger->index][reason]);
            }
        }
    }
    uint64_t evictions = 0;
    for (size_t i = 0; i < engine->set->rule_count; i++) {
        evictions += engine->onces[i].evictions;
    }
    self_report_single(report, &unbound, router_unbound_count(engine->router));
    self_report_single(report, &refused, catalog_refused_count(engine->catalog));
    self_report_single(report, &forgotten, evictions);
}

static void report_tables(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric metrics[] = {
        SELF_METRIC(METRIC_GAUGE, "table.rows", "{row}", "Rows held, lingering ones included.",
                    "pack", "table"),
        SELF_METRIC(METRIC_COUNTER, "table.evictions", "{row}", "Rows removed to make room.",
                    "pack", "table"),
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        self_report_begin(report, &metrics[i], engine->set->table_count);
        for (const struct table_def *def = engine->set->tables; def != NULL; def = def->next) {
            const struct table *table = &engine->tables[def->index];
            const uint64_t figures[] = {table->live.count + table->deleted.count, table->evictions};
            if (def->is_read) {
                self_report_count(report, (const char *[]){def->pack->name, def->name}, figures[i]);
            }
        }
    }
}

static void report_spans(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric open = SELF_METRIC(
        METRIC_GAUGE, "spans.open", "{span}", "Spans that wait for their stop.", "pack", "span");
    static const struct self_metric ended =
        SELF_METRIC(METRIC_COUNTER, "spans.ended", "{span}", "Spans by the way that they ended.",
                    "pack", "span", "outcome");
    self_report_begin(report, &open, engine->set->span_count);
    for (const struct span_def *def = engine->set->spans; def != NULL; def = def->next) {
        const char *labels[] = {def->pack->name, def->name};
        if (def->is_read) {
            self_report_count(report, labels, engine->spans[def->index].store.open.count);
        }
    }
    self_report_begin(report, &ended, engine->set->span_count * SPAN_OUTCOME_COUNT);
    for (const struct span_def *def = engine->set->spans; def != NULL; def = def->next) {
        for (size_t outcome = 0; def->is_read && outcome < SPAN_OUTCOME_COUNT; outcome++) {
            const char *labels[] = {def->pack->name, def->name, outcomes[outcome]};
            self_report_count(report, labels, engine->spans[def->index].store.outcomes[outcome]);
        }
    }
}

static void report_series(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric used =
        SELF_METRIC(METRIC_GAUGE, "series", "{series}",
                    "The packs' series as Prometheus counts them, against limits.series.", NULL);
    static const struct self_metric metrics[] = {
        SELF_METRIC(METRIC_COUNTER, "series.overflows", "{measurement}",
                    "Measurements that went to the metric's overflow series.", "metric"),
        SELF_METRIC(METRIC_COUNTER, "series.expired", "{series}", "Series that ended while idle.",
                    "metric"),
    };
    self_report_single(report, &used, engine->budget.used);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        self_report_begin(report, &metrics[i], engine->set->metric_count);
        for (const struct metric_def *def = engine->set->metrics; def != NULL; def = def->next) {
            struct metric_stats stats = metric_read_stats(engine->metrics[def->index]);
            const uint64_t figures[] = {stats.overflowed, stats.expired};
            if (figures[i] > 0) {
                self_report_count(report, &def->options.info.name, figures[i]);
            }
        }
    }
}

static void report_room(const struct engine *engine, struct self_report *report)
{
    static const struct self_metric limit =
        SELF_METRIC(METRIC_GAUGE, "series.limit", "{series}", "The value of limits.series.", NULL);
    static const struct self_metric fill =
        SELF_METRIC(METRIC_GAUGE, "series.fill", "1",
                    "The share of its 'max' that a metric uses, once that is half.", "metric");
    self_report_single(report, &limit, engine->budget.limit);
    self_report_begin(report, &fill, engine->set->metric_count);
    for (const struct metric_def *def = engine->set->metrics; def != NULL; def = def->next) {
        size_t series = metric_read_stats(engine->metrics[def->index]).series;
        if (2 * series >= def->options.max_series) {
            self_report_add(report, &def->options.info.name,
                            value_float((double)series / (double)def->options.max_series));
        }
    }
}

static void copy_slow_spans(const struct engine *engine, struct snapshot *snapshot)
{
    if (snapshot == NULL || engine->slow_spans.count == 0) {
        return;
    }
    struct slow_spans *copy = arena_alloc(&snapshot->arena, sizeof *copy);
    if (copy != NULL) {
        *copy = engine->slow_spans;
    }
    snapshot->slow_spans = copy;
    snapshot->failed |= copy == NULL;
}

void engine_report(const struct engine *engine, int64_t start_unix_ns, struct snapshot *snapshot)
{
    struct self_report report = {.snapshot = snapshot, .start_unix_ns = start_unix_ns};
    report_packs(engine, &report);
    report_costs(engine, &report);
    report_skips(engine, &report);
    report_tables(engine, &report);
    report_spans(engine, &report);
    report_series(engine, &report);
    report_room(engine, &report);
    copy_slow_spans(engine, snapshot);
}

static void warn_of(uint64_t count, const char *kind, const char *name, const char *verb,
                    const char *what)
{
    if (count > 0 && what != NULL) {
        log_warning("%s%s %s %" PRIu64 " %s", kind, name, verb, count, what);
    }
}

void engine_log_losses(const struct engine *engine)
{
    const struct ruleset *set = engine->set;
    for (const struct ledger *ledger = set->ledgers; ledger != NULL; ledger = ledger->next) {
        for (size_t reason = 0; reason < SKIP_COUNT; reason++) {
            warn_of(engine->skips[ledger->index][reason], "", ledger->name, "skipped",
                    reasons[reason].warning);
        }
    }
    for (const struct table_def *def = set->tables; def != NULL; def = def->next) {
        warn_of(engine->tables[def->index].evictions, "table/", def->name, "evicted",
                "rows; see its 'max' and limits.memory");
    }
    for (const struct span_def *def = set->spans; def != NULL; def = def->next) {
        warn_of(engine->spans[def->index].store.outcomes[SPAN_EVICTED], "span/", def->name,
                "evicted", "open spans; see its 'max' and limits.memory");
    }
    for (const struct metric_def *def = set->metrics; def != NULL; def = def->next) {
        struct metric_stats stats = metric_read_stats(engine->metrics[def->index]);
        if (!def->options.is_level && stats.weight_of_other > stats.weight / 2) {
            log_warning("%s counted %.0f%% as 'other', as places go to the first values and change "
                        "hands only each minute; see its 'top'",
                        def->node->text, 100 * stats.weight_of_other / stats.weight);
        }
        warn_of(stats.overflowed, "", def->node->text, "put",
                "measurements in its overflow series; see its 'max' and the limits");
    }
    warn_of(router_unbound_count(engine->router), "", "the rules", "missed",
            "events for want of memory");
    router_log_unseen_names(engine->router);
}
