/* engine_rules.c: runs metrics and table steps. */
#include "rules/engine_state.h"

void engine_begin(const struct engine *engine, struct eval *eval, const struct subject *subject,
                  const struct subscriber *subscriber, struct scratch scratch)
{
    eval->subject = *subject;
    eval->tables = engine->tables;
    eval->scratch = scratch;
    eval->source_of = subscriber->cell_of;
}

bool engine_is_first(struct engine *engine, struct eval *eval, const struct rule *rule)
{
    struct tuple key;
    if (rule->once_key.count == 0) {
        return true;
    }
    if (!eval_key(eval, rule->once_key.parts, rule->once_key.count, &key)) {
        engine_skip(engine, rule, SKIP_NULL);
        return false;
    }
    if (!once_offer(&engine->onces[rule->index], &key, eval->subject.now_ns)) {
        engine_skip(engine, rule, SKIP_REPEATED);
        return false;
    }
    return true;
}

void engine_measure(struct engine *engine, struct eval *eval, const struct rule *rule,
                    bool only_weigh)
{
    if (!eval_condition(eval, rule->condition)) {
        return;
    }
    struct value amount = rule->value == NULL ? value_int(1) : eval_value(eval, rule->value);
    /* This comes before `once`, so that a report without the value leaves the turn to one with. */
    if (amount.type == VALUE_NULL) {
        /* A row is looked at anew for each snapshot, and one without a value has lost nothing. */
        if (!rule->metric->options.is_level) {
            engine_skip(engine, rule, SKIP_NULL);
        }
        return;
    }
    if (!engine_is_first(engine, eval, rule)) {
        return;
    }
    struct metric *metric = engine->metrics[rule->metric->index];
    struct value labels[METRIC_MAX_LABELS];
    eval_fills(eval, rule, NULL, labels);
    if (only_weigh) {
        metric_weigh_level(metric, labels, amount);
    } else if (!metric_record(metric, labels, amount, eval->subject.now_ns)) {
        engine_skip(engine, rule, SKIP_INVALID_VALUE);
    }
}

void engine_notify(struct engine *engine, const struct subscriber *list,
                   const struct subject *subject, struct scratch scratch, bool only_weigh)
{
    for (; list != NULL; list = list->next) {
        struct eval eval;
        engine_begin(engine, &eval, subject, list, scratch);
        engine_measure(engine, &eval, list->rule, only_weigh);
    }
}

void engine_run_table_step(struct engine *engine, struct eval *eval, const struct rule *rule)
{
    struct table *table = &engine->tables[rule->table->index];
    struct tuple key;
    if (!eval_condition(eval, rule->condition)) {
        return;
    }
    if (!eval_key(eval, rule->key.parts, rule->key.count, &key)) {
        engine_skip(engine, rule, SKIP_NULL);
        return;
    }
    if (!engine_is_first(engine, eval, rule)) {
        return;
    }
    struct value columns[CELLS_MAX_VALUES];
    eval_fills(eval, rule, NULL, columns);
    int64_t now_ns = eval->subject.now_ns;
    enum table_result result = rule->action == ACTION_PUT ? table_put(table, &key, columns, now_ns)
                                                          : table_delete(table, &key, now_ns);
    if (result != TABLE_DONE) {
        engine_skip(engine, rule, result == TABLE_LATE ? SKIP_LATE : SKIP_NO_ROOM);
    }
}
