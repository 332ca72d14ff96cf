/* operators.h: arithmetic and ordering, the operators from EXPR_NEGATE on. */
#ifndef RULES_OPERATORS_H
#define RULES_OPERATORS_H

#include "rules/expr.h"
#include "schema/plan.h"

static inline bool operator_compares(enum expr_kind kind)
{
    return kind >= EXPR_LESS && kind <= EXPR_GREATER_OR_EQUAL;
}

/* The answer of such an operator. */
static inline bool operator_holds(enum expr_kind kind, bool is_less, bool is_equal)
{
    if (is_equal) {
        return kind == EXPR_LESS_OR_EQUAL || kind == EXPR_GREATER_OR_EQUAL;
    }
    return is_less == (kind == EXPR_LESS || kind == EXPR_LESS_OR_EQUAL);
}

/* The type of the result, or TYPE_NULL if the operator does not take these. A unary operator is
 * given its argument twice, here and below. */
enum type operator_result(enum expr_kind kind, enum type a, enum type b);

/* Gives null for null or unfit arguments, on overflow and on division by zero. */
struct value operator_apply(enum expr_kind kind, struct value a, struct value b,
                            struct scratch *scratch);

/* Cuts off the fraction. Null if it is out of range. */
struct value operator_truncate(double number);

/* Room for text, or NULL if the event has used it all up. */
char *scratch_take(struct scratch *scratch, size_t size);

#endif
