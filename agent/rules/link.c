/* link.c: the last stage of loading. Tables and spans that nothing reads are left out of the run,
 * and so are the events that only they would need. */
#include "base/log.h"
#include "rules/loader.h"

static bool is_of_use(const struct loader *loader, const struct rule *rule)
{
    if (rule->log != NULL && loader->request->leaves_out_logs && !rule_can_capture(rule)) {
        return false;
    }
    if (rule->span != NULL && !rule->span->is_read && !rule->span->is_traced) {
        return false;
    }
    return (rule->table == NULL || rule->table->is_read) &&
           (rule->action == ACTION_END_SPAN || !rule_is_switched_off(rule));
}

static void activate(struct loader *loader)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (struct rule *rule = loader->set->rules; rule != NULL; rule = rule->next) {
            if (rule->is_active || !is_of_use(loader, rule)) {
                continue;
            }
            rule->is_active = true;
            changed = true;
            for (const struct table_use *use = rule->reads; use != NULL; use = use->next) {
                use->table->is_read = true;
            }
            for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
                if (from->span != NULL) {
                    from->span->is_read = true;
                }
            }
        }
    }
}

static bool subscribe(struct loader *loader, const struct rule *rule, const struct selector *from)
{
    struct span_def *span = from->span;
    if (span != NULL && span->is_traced && rule->metric != NULL &&
        rule->metric->options.info.type >= METRIC_HISTOGRAM) {
        rule->metric->options.keeps_exemplars = true;
    }
    if (from->kind == SELECT_ROWS) {
        return rule_subscribe(loader, rule, &from->table->columns, &from->table->on_rows);
    }
    if (span == NULL) {
        return true;
    }
    struct subscriber **list =
        from->kind == SELECT_STOPPED_SPANS ? &span->on_stop : &span->on_timeout;
    return rule_subscribe(loader, rule, &span->variables,
                          from->kind == SELECT_OPEN_SPANS ? &span->on_rows : list);
}

static void settle_types(struct metric_def *metric)
{
    metric->options.is_integral = metric->value_type == TYPE_INT;
    for (size_t i = 0; i < metric->label_slots.count; i++) {
        enum type type = metric->label_slots.types[i];
        metric->labels[i].type = type <= TYPE_DUR ? (enum value_type)type : VALUE_STR;
    }
}

/* Whoever wrote a log rule expects its records. Those of built-in packs are extras. */
static void warn_of_idle_logs(const struct loader *loader)
{
    const struct pack *warned = NULL;
    for (const struct rule *rule = loader->set->rules; rule != NULL; rule = rule->next) {
        if (rule->log != NULL && !rule->is_active && !rule_is_switched_off(rule) &&
            rule->pack != warned && loader_is_from_file(loader, rule->pack)) {
            warned = rule->pack;
            log_warning("the logs of pack %s are off, since neither OTLP nor a file takes them",
                        warned->name);
        }
    }
}

bool loader_link(struct loader *loader)
{
    activate(loader);
    warn_of_idle_logs(loader);
    bool ok = true;
    for (const struct rule *rule = loader->set->rules; rule != NULL; rule = rule->next) {
        if (rule->is_active) {
            rule_warn_if_out_of_reach(loader, rule);
        }
        const struct selector *from =
            rule->is_active && rule->span == NULL ? rule->selectors : NULL;
        for (; ok && from != NULL; from = from->next) {
            ok = subscribe(loader, rule, from);
        }
    }
    for (struct metric_def *metric = loader->set->metrics; metric != NULL; metric = metric->next) {
        settle_types(metric);
    }
    return ok;
}
