/* eval.h: evaluates the expressions of one rule for one event, span or row. It never allocates. */
#ifndef RULES_EVAL_H
#define RULES_EVAL_H

#include "rules/program.h"
#include "schema/plan.h"

/* What a rule is run on. */
struct subject {
    const struct event *event; /* NULL for a span or row. */
    const struct value *cells; /* A row's columns or a span's variables; NULL if there is none. */
    int64_t now_ns;
    uint32_t pid;
    struct value duration;
    struct value error;
};

/* One of a rule's fields, in one schema. */
struct bound_field {
    const struct schema_field *layout; /* NULL if the schema lacks it. */
    size_t place;
    bool is_unsigned; /* As most are. It needs no conversion. */
};

struct eval {
    struct subject subject;
    struct table *tables; /* By table_def index. */
    struct scratch scratch;

    const int *cell_of;              /* For a span or row, as in struct subscriber. */
    const struct bound_field *bound; /* For an event, beside the rule's fields. */
    struct field_place places[RULE_MAX_FIELDS];
    struct value fields[RULE_MAX_FIELDS]; /* Converted on first use, */
    uint32_t converted;                   /* which sets a bit here. */
};

/* Readies an expression that has been parsed, and all within it, for eval_value. */
void eval_prepare(struct expr *expr);

/* The result may point into the event, a row, the scratch space or the rules. */
static inline struct value eval_value(struct eval *eval, const struct expr *expr)
{
    return expr->run(eval, expr);
}

static inline struct value eval_id_or_null(uint32_t id)
{
    return id == EVENT_NO_ID ? value_null() : value_uint(id);
}

static inline struct value eval_guid_or_null(const void *guid)
{
    return guid == NULL || guid_is_zero(guid) ? value_null() : value_guid(guid);
}

static inline bool eval_is_true(struct value value)
{
    return value.type == VALUE_BOOL && value.u != 0;
}

/* An absent condition holds, and a null one does not. */
static inline bool eval_condition(struct eval *eval, const struct expr *condition)
{
    return condition == NULL || eval_is_true(eval_value(eval, condition));
}

/* False if a part is null. */
static inline bool eval_key(struct eval *eval, struct expr *const *parts, size_t count,
                            struct tuple *key)
{
    key->length = 0;
    for (size_t i = 0; i < count; i++) {
        struct value part = eval_value(eval, parts[i]);
        if (part.type == VALUE_NULL) {
            return false;
        }
        tuple_append(key, part);
    }
    return true;
}

/* Evaluates `set`, `labels` or `attributes`. A slot that the rule does not fill is null. */
static inline void eval_fills(struct eval *eval, const struct rule *rule, struct value *values)
{
    struct expr *const *end = rule->fills + rule->slots->count;
    for (struct expr *const *fill = rule->fills; fill < end; fill++) {
        *values++ = *fill == NULL ? value_null() : eval_value(eval, *fill);
    }
}

/* The same as a list of only those slots that the rule fills. Returns its length. */
static inline size_t eval_changes(struct eval *eval, const struct rule *rule,
                                  struct cell_change *changes)
{
    struct cell_change *next = changes;
    for (uint32_t left = rule->filled; left != 0; left &= left - 1, next++) {
        next->index = (unsigned)__builtin_ctz(left);
        next->value = eval_value(eval, rule->fills[next->index]);
    }
    return (size_t)(next - changes);
}

#endif
