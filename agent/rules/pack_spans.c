/* pack_spans.c: a pack's spans. */
#include "base/quantity.h"
#include "rules/loader.h"

enum { DEFAULT_MAX_OPEN = 4096, MAX_OPEN = 1 << 24, DEFAULT_TRACE_RATE = 10 };

#define DEFAULT_TIMEOUT_NS (5 * NS_PER_MINUTE)

static bool declare_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    (void)action;
    struct span_def *span = target;
    return slots_add_keys(loader, &span->variables, node_get(step, "set"), CELLS_MAX_VALUES);
}

/* Stands where the pack left out an expression, and blames `place` for what is wrong with it. */
static const struct node *implied(struct loader *loader, const struct node *place, const char *text)
{
    struct node *node = loader_alloc(loader, 1, sizeof *node);
    if (node != NULL) {
        *node = (struct node){
            .file = place->file, .line = place->line, .column = place->column, .text = text};
    }
    return node;
}

static bool compile_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    struct span_def *span = target;
    const struct node *key = node_get(step, "key");
    key = key != NULL ? key : node_get(span->node, "key");
    key = key != NULL ? key : implied(loader, step, "$activity");
    struct rule *rule =
        key == NULL ? NULL : rule_create(loader, span->pack, step, action, "span/", span->name);
    if (rule == NULL) {
        return false;
    }
    rule->span = span;
    return rule_read_trigger(loader, rule) && rule_check_key_size(loader, key, &span->key.count) &&
           rule_read_key(loader, rule, key, &rule->key) &&
           rule_read_fills(loader, rule, node_get(step, "set"), &span->variables);
}

static bool read_rate(struct loader *loader, struct span_def *span, const struct node *trace)
{
    const struct node *node = NULL;
    struct value rate = value_int(DEFAULT_TRACE_RATE);
    if (!pack_literal(loader, span->pack, trace, "rate", &node)) {
        return false;
    }
    if (node != NULL && (!quantity_parse(node->text, &rate) || rate.type == VALUE_DUR ||
                         value_to_double(rate) < 0)) {
        return node_fail(node, loader->err, "expected spans per second, 0 or more, found '%.80s'",
                         node->text);
    }
    span->trace_rate = value_to_double(rate);
    return true;
}

static bool read_trace(struct loader *loader, struct rule *rule, const struct node *trace)
{
    static const char *const keys[] = {"name", "kind", "if", "rate", "attributes", NULL};
    static const char *const kinds[] = {"internal", "server",   "client",
                                        "producer", "consumer", NULL};
    struct span_def *span = rule->span;
    const struct node *attributes = node_get(trace, "attributes");
    const struct node *kind = NULL;
    size_t kind_index = 0;
    bool ok = node_check_map(trace, keys, loader->err) &&
              pack_literal(loader, span->pack, trace, "kind", &kind) &&
              node_read_choice(kind, kinds, &kind_index, loader->err) &&
              read_rate(loader, span, trace) &&
              expr_parse(loader, rule, node_get(trace, "name"), &span->trace_name) &&
              expr_parse(loader, rule, node_get(trace, "if"), &rule->condition) &&
              slots_add_keys(loader, &span->trace_attributes, attributes, CELLS_MAX_VALUES) &&
              rule_read_fills(loader, rule, attributes, &span->trace_attributes);
    span->is_traced = true;
    span->trace_kind = (enum span_kind)(SPAN_KIND_INTERNAL + kind_index);
    return ok;
}

static bool read_ending(struct loader *loader, struct span_def *span)
{
    const struct node *trace = node_get(span->node, "trace");
    struct rule *rule =
        rule_create(loader, span->pack, span->node, ACTION_END_SPAN, "span/", span->name);
    struct selector *itself = rule == NULL ? NULL : loader_alloc(loader, 1, sizeof *itself);
    if (itself == NULL) {
        return false;
    }
    *itself = (struct selector){.kind = SELECT_STOPPED_SPANS, .node = span->node, .span = span};
    rule->selectors = itself;
    rule->span = span;
    return expr_parse(loader, rule, node_get(span->node, "error"), &span->error) &&
           (trace == NULL || read_trace(loader, rule, trace)) &&
           rule_subscribe(loader, rule, &span->variables, &span->ending);
}

static bool read_span(struct loader *loader, struct span_def *span)
{
    static const char *const keys[] = {"key",  "timeout", "max",   "overlap", "start", "update",
                                       "stop", "drop",    "error", "trace",   NULL};
    static const char *const overlaps[] = {"replace", "queue", NULL};
    const struct node *node = span->node;
    const struct node *overlap = NULL;
    size_t queues = 0;
    span->options.max_open = DEFAULT_MAX_OPEN;
    span->timeout_ns = DEFAULT_TIMEOUT_NS;
    bool ok = node_check_map(node, keys, loader->err) &&
              ((node_list_count(node_get(node, "start")) > 0 &&
                node_list_count(node_get(node, "stop")) > 0) ||
               node_fail(node, loader->err, "span %s needs a 'start' and a 'stop'", span->name)) &&
              pack_read_uint(loader, span->pack, node, "max", MAX_OPEN, &span->options.max_open) &&
              pack_read_duration(loader, span->pack, node, "timeout", 1, &span->timeout_ns) &&
              pack_literal(loader, span->pack, node, "overlap", &overlap) &&
              node_read_choice(overlap, overlaps, &queues, loader->err) &&
              rule_visit_steps(loader, node, false, declare_step, span);
    span->options.queues = queues == 1;
    span->options.variable_count = span->variables.count;
    return ok && rule_visit_steps(loader, node, false, compile_step, span) &&
           read_ending(loader, span);
}

bool pack_read_spans(struct loader *loader, struct pack *pack)
{
    const struct node *section = node_get(pack->root, "spans");
    size_t count = 0;
    bool ok = loader_check_section(loader, section, &count);
    for (size_t i = 0; ok && i < count; i++) {
        struct span_def *span = loader_alloc(loader, 1, sizeof *span);
        if (span == NULL) {
            return false;
        }
        span->name = section->keys[i]->text;
        span->node = section->items[i];
        span->pack = pack;
        span->index = loader->set->span_count++;
        LIST_APPEND(span_def, loader->set->spans, span);
        ok = read_span(loader, span);
    }
    return ok;
}
