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

struct eval {
    struct subject subject;
    struct table *tables; /* By table_def index. */
    struct scratch scratch;

    /* For each of the rule's fields, its index among the places or the cells, or -1. */
    const int *source_of;
    const struct schema_field *const *layouts; /* Beside `places`. */
    struct field_place places[RULE_MAX_FIELDS];
    struct value fields[RULE_MAX_FIELDS]; /* Converted on first use, */
    uint32_t converted;                   /* which sets a bit here. */
};

/* The result may point into the event, a row, the scratch space or the rules. */
struct value eval_value(struct eval *eval, const struct expr *expr);

/* An absent condition holds, and a null one does not. */
bool eval_condition(struct eval *eval, const struct expr *condition);

/* False if a part is null. */
bool eval_key(struct eval *eval, struct expr *const *parts, size_t count, struct tuple *key);

/* Evaluates `set`, `labels` or `attributes`. A slot that the rule does not fill keeps its value
 * from `previous`, or is null if that is NULL. */
void eval_fills(struct eval *eval, const struct rule *rule, const struct value *previous,
                struct value *values);

#endif
