/* engine_spans.c: runs span steps, and ends spans: into metrics, and some into traces. */
#include <string.h>

#include "rules/engine_state.h"
#include "rules/loader.h"

#define ERROR_ATTRIBUTE "error.type"

static void put_id(uint8_t *out, struct hash_key *key, const uint64_t identity[3])
{
    key->k1++;
    uint64_t word = hash_bytes(key, identity, 3 * sizeof(uint64_t));
    word += word == 0; /* An id of all zeros is invalid. */
    for (size_t i = 0; i < sizeof word; i++) {
        out[i] = (uint8_t)(word >> (8 * i));
    }
}

static void make_ids(const struct engine *engine, const struct span_def *def,
                     const struct open_span *span, int64_t start_ns, struct span_record *record)
{
    struct hash_key key = engine->id_key;
    size_t length = 0;
    const void *span_key = map_key(&engine->spans[def->index].store.open, span, &length);
    struct hash_key of_pack = {hash_bytes(&key, def->pack->name, strlen(def->pack->name)), 0};
    const uint64_t identity[3] = {hash_bytes(&of_pack, def->name, strlen(def->name)),
                                  hash_bytes(&key, span_key, length), (uint64_t)start_ns};
    put_id(record->trace_id, &key, identity);
    put_id(record->trace_id + 8, &key, identity);
    put_id(record->span_id, &key, identity);
}

static size_t read_attributes(struct eval *eval, const struct rule *rule,
                              struct attribute *attributes)
{
    struct value values[CELLS_MAX_VALUES];
    size_t count = rule->slots->count;
    eval_fills(eval, rule, NULL, values);
    for (size_t i = 0; i < count; i++) {
        attributes[i] = (struct attribute){rule->slots->names[i], stored_form(values[i])};
    }
    if (slots_find(rule->slots, ERROR_ATTRIBUTE) < 0) {
        attributes[count++] = (struct attribute){ERROR_ATTRIBUTE, stored_form(eval->subject.error)};
    }
    return count;
}

static void sample(struct engine *engine, struct eval *eval, const struct span_def *def,
                   const struct open_span *span)
{
    const struct rule *rule = def->ending->rule;
    const struct subject *subject = &eval->subject;
    if (!eval_condition(eval, rule->condition)) {
        return;
    }
    if (!token_bucket_take(&engine->spans[def->index].trace_rate, subject->now_ns)) {
        engine_skip(engine, rule, SKIP_RATE_LIMIT);
        return;
    }
    struct attribute attributes[CELLS_MAX_VALUES + 1];
    struct value name = def->trace_name == NULL ? value_null() : eval_value(eval, def->trace_name);
    struct span_record record = {
        .rule = def->name,
        .name = name.type == VALUE_STR && name.length > 0 ? stored_form(name)
                                                          : value_str(def->name, strlen(def->name)),
        .kind = def->trace_kind,
        .failed = subject->error.type != VALUE_NULL,
        .end_unix_ns = timeline_export(engine->options.timeline, subject->now_ns),
        .attributes = attributes,
        .attribute_count = read_attributes(eval, rule, attributes),
    };
    record.start_unix_ns = timestamp_subtract(record.end_unix_ns, subject->duration.i);
    make_ids(engine, def, span, record.start_unix_ns, &record);
    if (!span_batch_add(engine->options.spans, &record)) {
        engine_skip(engine, rule, SKIP_NO_ROOM);
    }
}

static void end_span(struct engine *engine, const struct span_def *def, struct open_span *span,
                     struct subject subject, enum span_outcome outcome, struct scratch scratch)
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
    engine_notify(engine, outcome == SPAN_TIMED_OUT ? def->on_timeout : def->on_stop, &eval.subject,
                  eval.scratch, false);
    if (def->is_traced && engine->options.spans != NULL) {
        sample(engine, &eval, def, span);
    }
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

static void start_span(struct engine *engine, struct eval *eval, const struct rule *rule,
                       struct tuple *key)
{
    struct value variables[CELLS_MAX_VALUES];
    int64_t now_ns = eval->subject.now_ns;
    eval_fills(eval, rule, NULL, variables);
    if (!span_store_start(&engine->spans[rule->span->index].store, key, variables, now_ns,
                          eval->subject.pid)) {
        engine_skip(engine, rule, SKIP_LATE);
    }
    int64_t deadline_ns = timestamp_add(now_ns, rule->span->timeout_ns);
    if (deadline_ns < engine->next_deadline_ns) {
        engine->next_deadline_ns = deadline_ns;
    }
}

static void continue_span(struct engine *engine, struct eval *eval, const struct rule *rule,
                          struct open_span *span)
{
    struct span_store *store = &engine->spans[rule->span->index].store;
    struct value variables[CELLS_MAX_VALUES];
    eval_fills(eval, rule, span->cells->values, variables);
    if (rule->action == ACTION_UPDATE) {
        span_store_update(store, span, variables);
    } else if (rule->action == ACTION_DROP) {
        span_store_end(store, span, SPAN_DROPPED);
    } else {
        struct subject subject = {.cells = variables, .now_ns = eval->subject.now_ns};
        end_span(engine, rule->span, span, subject, SPAN_STOPPED, eval->scratch);
    }
}

void engine_run_span_step(struct engine *engine, struct eval *eval, const struct rule *rule)
{
    struct tuple key;
    bool starts = rule->action == ACTION_START;
    bool has_key = eval_key(eval, rule->key.parts, rule->key.count, &key);
    struct open_span *span =
        has_key && !starts ? span_store_find(&engine->spans[rule->span->index].store, &key) : NULL;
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
        start_span(engine, eval, rule, &key);
    } else if (span == NULL) {
        engine_skip(engine, rule, SKIP_UNMATCHED);
    } else {
        continue_span(engine, eval, rule, span);
    }
}
