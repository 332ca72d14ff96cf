/* engine_spans.c: runs span steps, and ends spans: into metrics, and some into traces. */
#include <string.h>

#include "rules/engine_state.h"

static void put_id(uint8_t *out, struct hash_key *key, const uint64_t identity[3])
{
    key->k1++;
    uint64_t word = hash_bytes(key, identity, 3 * sizeof(uint64_t));
    word += word == 0; /* An id of all zeros is invalid. */
    for (size_t i = 0; i < sizeof word; i++) {
        out[i] = (uint8_t)(word >> (8 * i));
    }
}

static bool is_zero(const uint8_t id[8])
{
    return memcmp(id, (const uint8_t[8]){0}, 8) == 0;
}

/* Most spans are never exported and have no children, so ids are made on first use. */
static const struct span_ids *make_ids(const struct engine *engine, const struct span_def *def,
                                       struct open_span *span)
{
    if (!is_zero(span->ids.own)) {
        return &span->ids;
    }
    struct hash_key key = engine->id_key;
    size_t length = 0;
    const void *span_key = map_key(&engine->spans[def->index].store.open, span, &length);
    struct hash_key of_pack = {hash_bytes(&key, def->pack->name, strlen(def->pack->name)), 0};
    const uint64_t identity[3] = {
        hash_bytes(&of_pack, def->name, strlen(def->name)), hash_bytes(&key, span_key, length),
        (uint64_t)timeline_export(engine->options.timeline, span->start_ns)};
    if (is_zero(span->ids.parent)) {
        put_id(span->ids.trace, &key, identity);
        put_id(span->ids.trace + 8, &key, identity);
    }
    put_id(span->ids.own, &key, identity);
    return &span->ids;
}

const struct span_ids *engine_find_parent(struct engine *engine, struct eval *eval,
                                          const struct rule *rule)
{
    struct tuple key;
    if (rule->parent == NULL || engine->options.spans == NULL ||
        !eval_key(eval, rule->parent_key.parts, rule->parent_key.count, &key)) {
        return NULL;
    }
    for (size_t i = 0; i < rule->parent->candidate_count; i++) {
        const struct span_def *def = rule->parent->candidates[i];
        struct open_span *span = span_store_find(&engine->spans[def->index].store, &key);
        if (span != NULL && span->start_ns <= eval->subject.now_ns) {
            return make_ids(engine, def, span);
        }
    }
    return NULL;
}

static struct value name_span(struct eval *eval, const struct span_def *def)
{
    struct value name = def->trace_name == NULL ? value_null() : eval_value(eval, def->trace_name);
    return name.type == VALUE_STR && name.length > 0 ? name
                                                     : value_str(def->name, strlen(def->name));
}

/* Keeps the slowest spans for the pages, whether or not any are exported. */
NOT_INLINED static void rank(struct engine *engine, struct eval *eval, const struct span_def *def,
                             const char *capture)
{
    const struct subject *subject = &eval->subject;
    struct slow_span *span = slow_spans_admit(
        &engine->slow_spans, timeline_export(engine->options.timeline, subject->now_ns),
        subject->duration.i);
    if (span == NULL) {
        return;
    }
    struct scratch scratch = eval->scratch;
    /* The capture comes first, so that it always finds room. */
    struct attribute attributes[1 + ENGINE_MAX_ATTRIBUTES];
    attributes[0] =
        (struct attribute){RULE_CAPTURE_ATTRIBUTE,
                           capture == NULL ? value_null() : value_str(capture, strlen(capture))};
    size_t count = 1 + engine_read_attributes(eval, def->ending->rule, NULL, attributes + 1);
    span->failed = subject->error.type != VALUE_NULL;
    slow_span_describe(span, def->pack->name, name_span(eval, def), attributes, count);
    eval->scratch = scratch;
}

/* Returns the span as it is exported, or NULL. */
NOT_INLINED static const struct span_record *export_span(struct engine *engine, struct eval *eval,
                                                         const struct span_def *def,
                                                         struct open_span *span,
                                                         const char *capture)
{
    const struct rule *rule = def->ending->rule;
    const struct subject *subject = &eval->subject;
    if (!token_bucket_take(&engine->spans[def->index].trace_rate, subject->now_ns) &&
        capture == NULL) {
        engine_skip(engine, rule, SKIP_RATE_LIMIT);
        return NULL;
    }
    struct attribute attributes[ENGINE_MAX_ATTRIBUTES];
    struct value name = stored_form(name_span(eval, def));
    struct span_record record = {
        .rule = def->name,
        .name = name,
        .kind = def->trace_kind,
        .failed = subject->error.type != VALUE_NULL,
        .end_unix_ns = timeline_export(engine->options.timeline, subject->now_ns),
        .attributes = attributes,
        .attribute_count = engine_read_attributes(eval, rule, capture, attributes),
    };
    record.start_unix_ns = timestamp_subtract(record.end_unix_ns, subject->duration.i);
    const struct span_ids *ids = make_ids(engine, def, span);
    memcpy(record.trace_id, ids->trace, sizeof record.trace_id);
    memcpy(record.span_id, ids->own, sizeof record.span_id);
    memcpy(record.parent_id, ids->parent, sizeof record.parent_id);
    if (!span_batch_add(engine->options.spans, &record)) {
        engine_skip(engine, rule, SKIP_NO_ROOM);
        return NULL;
    }
    return engine->options.spans->last;
}

ALWAYS_INLINED static inline void end_span(struct engine *engine, const struct span_def *def,
                                           struct open_span *span, struct subject subject,
                                           enum span_outcome outcome, struct scratch scratch)
{
    subject.pid = span->pid;
    subject.duration = value_dur(timestamp_subtract(subject.now_ns, span->start_ns));
    struct eval eval;
    engine_begin(engine, &eval, &subject, def->ending, scratch);
    if (outcome == SPAN_TIMED_OUT) {
        eval.subject.error = value_str("timeout", strlen("timeout"));
    } else if (def->error != NULL) {
        eval.subject.error = eval_value(&eval, def->error);
    }
    const struct rule *rule = def->ending->rule;
    const char *capture = rule->capture == NULL ? NULL : engine_capture(engine, &eval, rule);
    /* The span that names a capture is always exported, or nobody would learn of the file. */
    bool is_wanted = def->is_traced && (capture != NULL || eval_condition(&eval, rule->condition));
    if (is_wanted || (def->is_traced && engine->slow_spans.is_for_all_time)) {
        rank(engine, &eval, def, capture);
    }
    if (is_wanted && engine->options.spans != NULL) {
        engine->exported = export_span(engine, &eval, def, span, capture);
    }
    engine_notify(engine, outcome == SPAN_TIMED_OUT ? def->on_timeout : def->on_stop, &eval.subject,
                  eval.scratch, false);
    engine->exported = NULL;
    span_store_end(&engine->spans[def->index].store, span, outcome);
}

int64_t engine_time_out_spans(struct engine *engine, const struct span_def *def, int64_t now_ns)
{
    const struct map *open = &engine->spans[def->index].store.open;
    for (struct open_span *span = map_oldest(open); span != NULL; span = map_oldest(open)) {
        int64_t deadline_ns = timestamp_add(span->start_ns, def->timeout_ns);
        if (deadline_ns > now_ns) {
            return deadline_ns;
        }
        struct subject subject = {.cells = span->cells->values, .now_ns = deadline_ns};
        end_span(engine, def, span, subject, SPAN_TIMED_OUT, engine->scratch);
    }
    return INT64_MAX;
}

NOT_INLINED static void start_span(struct engine *engine, const struct rule *rule)
{
    struct eval *eval = &engine->eval;
    int64_t now_ns = eval->subject.now_ns;
    size_t count = eval_changes(eval, rule, engine->changes);
    struct open_span draft = {.start_ns = now_ns, .pid = eval->subject.pid};
    const struct span_ids *parent =
        rule->parent == NULL ? NULL : engine_find_parent(engine, eval, rule);
    if (parent != NULL) {
        memcpy(draft.ids.trace, parent->trace, sizeof draft.ids.trace);
        memcpy(draft.ids.parent, parent->own, sizeof draft.ids.parent);
    }
    if (!span_store_start(&engine->spans[rule->span->index].store, &engine->key, engine->changes,
                          count, &draft)) {
        engine_skip(engine, rule, SKIP_LATE);
    }
    int64_t deadline_ns = timestamp_add(now_ns, rule->span->timeout_ns);
    if (deadline_ns < engine->next_deadline_ns) {
        engine->next_deadline_ns = deadline_ns;
    }
}

NOT_INLINED static void stop_span(struct engine *engine, const struct span_def *def,
                                  struct open_span *span, size_t change_count)
{
    /* The span ends before the event does, so its cells can borrow. */
    for (size_t i = 0; i < change_count; i++) {
        span->cells->values[engine->changes[i].index] = engine->changes[i].value;
    }
    struct subject subject = {.cells = span->cells->values, .now_ns = engine->eval.subject.now_ns};
    end_span(engine, def, span, subject, SPAN_STOPPED, engine->eval.scratch);
}

static void continue_span(struct engine *engine, const struct rule *rule, struct span_store *store,
                          struct open_span *span)
{
    size_t count = eval_changes(&engine->eval, rule, engine->changes);
    if (rule->action == ACTION_UPDATE) {
        span_store_update(store, span, engine->changes, count);
    } else if (rule->action == ACTION_DROP) {
        span_store_end(store, span, SPAN_DROPPED);
    } else {
        stop_span(engine, rule->span, span, count);
    }
}

static inline void take_step(struct engine *engine, const struct rule *rule)
{
    struct eval *eval = &engine->eval;
    struct span_store *store = &engine->spans[rule->span->index].store;
    bool starts = rule->action == ACTION_START;
    bool has_key = eval_key(eval, rule->key.parts, rule->key.count, &engine->key);
    struct open_span *span = has_key && !starts ? span_store_find(store, &engine->key) : NULL;
    if (span != NULL && span->start_ns > eval->subject.now_ns) {
        span = NULL; /* The event belongs to an earlier user of the key. */
    }
    eval->subject.cells = span == NULL ? NULL : span->cells->values;
    if (!eval_condition(eval, rule->condition)) {
        return;
    }
    if (!has_key) {
        engine_skip(engine, rule, SKIP_NULL);
    } else if (!engine_is_first(engine, eval, rule)) {
        return;
    } else if (starts) {
        start_span(engine, rule);
    } else if (span == NULL) {
        engine_skip(engine, rule, SKIP_UNMATCHED);
    } else {
        continue_span(engine, rule, store, span);
    }
}

void engine_run_span_step(struct engine *engine, const struct rule *rule)
{
    take_step(engine, rule);
    engine->eval.subject.cells = NULL;
}
