/* engine_slow.c: keeps the slowest spans for the pages, whether or not any are exported. */
#include <string.h>

#include "rules/engine_state.h"

void engine_rank_span(struct engine *engine, struct eval *eval, const struct span_def *def,
                      const char *capture)
{
    const struct rule *rule = def->ending->rule;
    const struct subject *subject = &eval->subject;
    struct scratch scratch = eval->scratch;
    struct slow_span *span = NULL;
    if (def->is_traced && (engine->slow_spans.is_for_all_time || capture != NULL ||
                           eval_condition(eval, rule->condition))) {
        span = slow_spans_admit(&engine->slow_spans,
                                timeline_export(engine->options.timeline, subject->now_ns),
                                subject->duration.i);
    }
    if (span != NULL) {
        /* The capture comes first, so that it always finds room. */
        struct attribute attributes[1 + ENGINE_MAX_ATTRIBUTES];
        attributes[0] = (struct attribute){RULE_CAPTURE_ATTRIBUTE,
                                           capture == NULL ? value_null()
                                                           : value_str(capture, strlen(capture))};
        size_t count = 1 + engine_read_attributes(eval, rule, NULL, attributes + 1);
        struct value name =
            def->trace_name == NULL ? value_null() : eval_value(eval, def->trace_name);
        if (name.type != VALUE_STR || name.length == 0) {
            name = value_str(def->name, strlen(def->name));
        }
        span->failed = subject->error.type != VALUE_NULL;
        slow_span_describe(span, def->pack->name, name, attributes, count);
    }
    eval->scratch = scratch;
}
