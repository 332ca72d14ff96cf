/* engine_rules.c: runs metrics and table steps. */
#include <string.h>

#include "rules/engine_state.h"
#include "rules/loader.h"

#define ERROR_ATTRIBUTE "error.type"

void engine_begin(const struct engine *engine, struct eval *eval, const struct subject *subject,
                  const struct subscriber *subscriber, struct scratch scratch)
{
    eval->subject = *subject;
    eval->tables = engine->tables;
    eval->scratch = scratch;
    eval->cell_of = subscriber->cell_of;
}

bool engine_offer_once(struct engine *engine, struct eval *eval, const struct rule *rule)
{
    struct tuple key;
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
    eval_fills(eval, rule, labels);
    if (only_weigh) {
        metric_weigh_level(metric, labels, amount);
    } else if (!metric_record(metric, labels, amount, eval->subject.now_ns, engine->exported)) {
        engine_skip(engine, rule, SKIP_INVALID_VALUE);
    }
}

const char *engine_capture(const struct engine *engine, struct eval *eval, const struct rule *rule)
{
    const struct engine_options *options = &engine->options;
    if (options->capture == NULL || rule->capture == NULL || !eval_condition(eval, rule->capture)) {
        return NULL;
    }
    return options->capture(options->capture_context, rule->pack->name, rule->ledger->name);
}

size_t engine_read_attributes(struct eval *eval, const struct rule *rule, const char *capture,
                              struct attribute attributes[ENGINE_MAX_ATTRIBUTES])
{
    struct value values[CELLS_MAX_VALUES];
    size_t count = rule->slots->count;
    eval_fills(eval, rule, values);
    for (size_t i = 0; i < count; i++) {
        attributes[i] = (struct attribute){rule->slots->names[i], carried_form(values[i])};
    }
    if (slots_find(rule->slots, ERROR_ATTRIBUTE) < 0) {
        attributes[count++] = (struct attribute){ERROR_ATTRIBUTE, stored_form(eval->subject.error)};
    }
    if (capture != NULL && slots_find(rule->slots, RULE_CAPTURE_ATTRIBUTE) < 0) {
        attributes[count++] =
            (struct attribute){RULE_CAPTURE_ATTRIBUTE, value_str(capture, strlen(capture))};
    }
    return count;
}

void engine_notify(struct engine *engine, const struct subscriber *list,
                   const struct subject *subject, struct scratch scratch, bool only_weigh)
{
    for (; list != NULL; list = list->next) {
        struct eval eval;
        engine_begin(engine, &eval, subject, list, scratch);
        if (list->rule->log != NULL) {
            engine_log(engine, &eval, list->rule, NULL);
        } else {
            engine_measure(engine, &eval, list->rule, only_weigh);
        }
    }
}

static enum table_result change_table(struct table *table, struct eval *eval,
                                      const struct rule *rule, const struct tuple *key)
{
    int64_t now_ns = eval->subject.now_ns;
    if (rule->action == ACTION_DELETE) {
        return table_delete(table, key, now_ns);
    }
    struct value columns[CELLS_MAX_VALUES];
    eval_fills(eval, rule, columns);
    return rule->size == NULL
               ? table_put(table, key, columns, now_ns)
               : table_put_range(table, key, eval_value(eval, rule->size), columns, now_ns);
}

void engine_run_table_step(struct engine *engine, const struct rule *rule)
{
    struct eval *eval = &engine->eval;
    if (!eval_condition(eval, rule->condition)) {
        return;
    }
    if (!eval_key(eval, rule->key.parts, rule->key.count, &engine->key)) {
        engine_skip(engine, rule, SKIP_NULL);
        return;
    }
    if (!engine_is_first(engine, eval, rule)) {
        return;
    }
    static const enum skip reasons[] = {[TABLE_LATE] = SKIP_LATE,
                                        [TABLE_INVALID] = SKIP_INVALID_VALUE,
                                        [TABLE_NO_MEMORY] = SKIP_NO_ROOM};
    enum table_result result =
        change_table(&engine->tables[rule->table->index], eval, rule, &engine->key);
    if (result != TABLE_DONE) {
        engine_skip(engine, rule, reasons[result]);
    }
}
