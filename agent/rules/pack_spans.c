/* pack_spans.c: a pack's spans. */
#include <string.h>

#include "rules/loader.h"

enum { DEFAULT_MAX_OPEN = 4096, MAX_OPEN = 1 << 24 };

#define DEFAULT_TIMEOUT_NS (5 * NS_PER_MINUTE)

static bool declare_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    (void)action;
    struct span_def *span = target;
    return slots_add_keys(loader, &span->variables, node_get(step, "set"), CELLS_MAX_VALUES);
}

static bool compile_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    struct span_def *span = target;
    const struct node *key = node_get(step, "key");
    key = key != NULL ? key : node_get(span->node, "key");
    key = key != NULL ? key : loader_imply(loader, step, "$activity");
    struct rule *rule =
        key == NULL ? NULL : rule_create(loader, span->pack, step, action, "span/", span->name);
    if (rule == NULL) {
        return false;
    }
    rule->span = span;
    return rule_read_trigger(loader, rule) &&
           loader_keep(loader, rule_check_key_size(loader, key, &span->key.count) &&
                                   rule_read_key(loader, rule, key, &rule->key)) &&
           rule_read_fills(loader, rule, node_get(step, "set"), &span->variables) &&
           (action != ACTION_START || rule_read_parent(loader, rule, span->node, &span->parent));
}

static bool read_choice(struct loader *loader, const struct span_def *span, const struct node *map,
                        const char *key, const char *const *names, size_t *index)
{
    const struct node *node = NULL;
    return loader_keep(loader, pack_literal(loader, span->pack, map, key, &node) &&
                                   node_read_choice(node, names, index, loader->err));
}

static bool read_trace(struct loader *loader, struct rule *rule, const struct node *trace)
{
    static const char *const keys[] = {"name", "kind", "if", "rate", "attributes", NULL};
    static const char *const kinds[] = {"internal", "server",   "client",
                                        "producer", "consumer", NULL};
    struct span_def *span = rule->span;
    size_t kind = 0;
    bool ok =
        loader_check_keys(loader, trace, keys) &&
        read_choice(loader, span, trace, "kind", kinds, &kind) &&
        loader_keep(loader, pack_read_rate(loader, span->pack, trace, &span->trace_rate)) &&
        loader_keep(loader, expr_parse(loader, rule, node_get(trace, "name"), &span->trace_name)) &&
        loader_keep(loader, expr_parse(loader, rule, node_get(trace, "if"), &rule->condition)) &&
        rule_read_attributes(loader, rule, trace, &span->trace_attributes);
    span->is_traced = !pack_disables(span->pack, span->name) && !rule_is_switched_off(rule);
    span->trace_kind = (enum span_kind)(SPAN_KIND_INTERNAL + kind);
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
    bool ok = loader_keep(loader,
                          expr_parse(loader, rule, node_get(span->node, "error"), &span->error)) &&
              loader_keep(loader, expr_parse(loader, rule, node_get(span->node, "capture"),
                                             &rule->capture));
    span->is_read |= rule_can_capture(rule);
    return ok && (trace == NULL || read_trace(loader, rule, trace)) &&
           rule_subscribe(loader, rule, &span->variables, &span->ending);
}

static bool check_parts(struct loader *loader, const struct span_def *span)
{
    const struct node *node = span->node;
    if (node_list_count(node_get(node, "start")) == 0 ||
        node_list_count(node_get(node, "stop")) == 0) {
        return node_fail(node, loader->err, "span %s needs a 'start' and a 'stop'", span->name);
    }
    return node_get(node, "parent") == NULL || node_get(node, "trace") != NULL ||
           node_fail(node_get(node, "parent"), loader->err,
                     "a parent is only of use to a span that has a 'trace'");
}

static bool read_span(struct loader *loader, struct span_def *span)
{
    static const char *const keys[] = {"key",    "timeout", "max",  "overlap", "start",
                                       "update", "stop",    "drop", "error",   "parent",
                                       "trace",  "capture", NULL};
    static const char *const overlaps[] = {"replace", "queue", NULL};
    const struct node *node = span->node;
    const struct pack *pack = span->pack;
    struct span_store_options *options = &span->options;
    size_t queues = 0;
    options->max_open = DEFAULT_MAX_OPEN;
    span->timeout_ns = DEFAULT_TIMEOUT_NS;
    bool ok =
        loader_check_keys(loader, node, keys) && loader_keep(loader, check_parts(loader, span)) &&
        loader_keep(loader,
                    pack_read_uint(loader, pack, node, "max", MAX_OPEN, &options->max_open)) &&
        loader_keep(loader,
                    pack_read_duration(loader, pack, node, "timeout", 1, &span->timeout_ns)) &&
        read_choice(loader, span, node, "overlap", overlaps, &queues) &&
        rule_visit_steps(loader, node, false, declare_step, span);
    options->queues = queues == 1;
    options->variable_count = span->variables.count;
    return ok && rule_visit_steps(loader, node, false, compile_step, span) &&
           read_ending(loader, span);
}

struct span_def *pack_find_span(struct loader *loader, const struct pack *pack, const char *name,
                                struct suggestion *nearest)
{
    for (struct span_def *span = loader->set->spans; span != NULL; span = span->next) {
        if (span->pack == pack && strcmp(span->name, name) == 0) {
            return span;
        }
        if (span->pack == pack) {
            suggestion_offer(nearest, span->name);
        }
    }
    return NULL;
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
        ok = loader_keep(loader, read_span(loader, span));
    }
    return ok;
}
