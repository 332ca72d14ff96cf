#include "rules/eval.h"

#include "rules/functions.h"
#include "rules/headers.h"
#include "rules/operators.h"
#include "schema/walk.h"

static struct value read_constant(struct eval *eval, const struct expr *expr)
{
    (void)eval;
    return expr->constant;
}

static struct value read_variable(struct eval *eval, const struct expr *expr)
{
    return eval->subject.cells == NULL ? value_null() : eval->subject.cells[expr->index];
}

NOT_INLINED static struct value convert_once(struct eval *eval, size_t index)
{
    const struct bound_field *field = &eval->bound[index];
    const struct field_place *place = &eval->places[field->place];
    if (field->layout == NULL || place->bytes == NULL || place->size == PLAN_NO_ELEMENT) {
        return value_null();
    }
    if ((eval->converted >> index & 1) == 0) {
        eval->converted |= UINT32_C(1) << index;
        eval->fields[index] = field_read_element(field->layout, *place, &eval->scratch);
    }
    return eval->fields[index];
}

static struct value read_field(struct eval *eval, const struct expr *expr)
{
    if (eval->subject.event == NULL) {
        int cell = eval->cell_of[expr->index];
        return cell < 0 ? value_null() : eval->subject.cells[cell];
    }
    const struct bound_field *field = &eval->bound[expr->index];
    const struct field_place *place = &eval->places[field->place];
    /* A place that holds nothing has the size 0 or PLAN_NO_ELEMENT. */
    if (field->is_unsigned && place->size - 1 < sizeof(uint64_t)) {
        return value_uint(walk_load_number(*place));
    }
    return convert_once(eval, expr->index);
}

static struct value read_table(struct eval *eval, const struct expr *expr)
{
    struct tuple key;
    const struct value *row =
        eval_key(eval, expr->args, expr->count, &key)
            ? table_get(&eval->tables[expr->table->index], &key, eval->subject.now_ns)
            : NULL;
    return row == NULL ? value_null() : row[expr->index];
}

/* Whether `u` alone orders the two: they are whole numbers of one sign. */
static inline bool are_like_ints(struct value a, struct value b)
{
    return a.head == b.head && a.type == VALUE_INT;
}

static inline int order_of(struct value a, struct value b)
{
    return are_like_ints(a, b) ? (a.u > b.u) - (a.u < b.u) : value_compare(a, b);
}

static inline bool are_equal(struct value a, struct value b)
{
    return are_like_ints(a, b) ? a.u == b.u : value_equals(a, b);
}

static inline struct value first_argument(struct eval *eval, const struct expr *expr)
{
    return eval_value(eval, expr->args[0]);
}

/* For operands that are mostly constants, which then take no call. */
static inline struct value read_operand(struct eval *eval, const struct expr *operand)
{
    return operand->kind == EXPR_CONSTANT ? operand->constant : eval_value(eval, operand);
}

static struct value read_map(struct eval *eval, const struct expr *expr)
{
    const struct constant_map *map = expr->map;
    struct value key = first_argument(eval, expr);
    for (size_t low = 0, high = map->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = order_of(key, map->pairs[middle].key);
        if (order == 0) {
            return map->pairs[middle].value;
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return value_null();
}

static inline bool read_argument(struct eval *eval, const struct expr *argument, unsigned accepts,
                                 struct value *value)
{
    *value = read_operand(eval, argument);
    return (TYPE_BIT(value->type) & accepts) != 0;
}

NOT_INLINED static struct value call_for_each(struct eval *eval, const struct function *function,
                                              struct call *call, const struct expr *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (read_argument(eval, list->args[i], function->accepts[1], &call->args[1]) &&
            eval_is_true(function->run(call))) {
            return value_bool(true);
        }
    }
    return value_bool(false);
}

static struct value run_call(struct eval *eval, const struct expr *expr)
{
    const struct function *function = expr->function;
    struct call call;
    call.scratch = &eval->scratch;
    call.event = eval->subject.event;
    if (call.event == NULL && function->form == FUNCTION_NEEDS_EVENT) {
        return value_null();
    }
    for (size_t i = 0; i < expr->count; i++) {
        if (expr->args[i]->kind == EXPR_LIST) {
            return call_for_each(eval, function, &call, expr->args[i]);
        }
        if (!read_argument(eval, expr->args[i], function->accepts[i], &call.args[i])) {
            return value_null();
        }
    }
    return function->run(&call);
}

/* The same for a plain function of one argument, as most are. */
static struct value run_simple_call(struct eval *eval, const struct expr *expr)
{
    struct call call;
    call.args[0] = first_argument(eval, expr);
    call.scratch = &eval->scratch;
    return (TYPE_BIT(call.args[0].type) & expr->function->accepts[0]) != 0
               ? expr->function->run(&call)
               : value_null();
}

/* Loading admits a list only where its reader takes it apart. */
static struct value read_list(struct eval *eval, const struct expr *expr)
{
    (void)eval;
    (void)expr;
    return value_null();
}

static struct value run_in(struct eval *eval, const struct expr *expr)
{
    struct value wanted = first_argument(eval, expr);
    const struct expr *list = expr->args[1];
    if (wanted.type == VALUE_NULL) {
        return wanted;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (are_equal(wanted, read_operand(eval, list->args[i]))) {
            return value_bool(true);
        }
    }
    return value_bool(false);
}

static struct value run_not(struct eval *eval, const struct expr *expr)
{
    struct value operand = first_argument(eval, expr);
    return operand.type == VALUE_BOOL ? value_bool(operand.u == 0) : value_null();
}

static struct value run_choice(struct eval *eval, const struct expr *expr)
{
    return eval_value(eval, expr->args[eval_is_true(first_argument(eval, expr)) ? 1 : 2]);
}

static struct value run_coalesce(struct eval *eval, const struct expr *expr)
{
    struct value left = first_argument(eval, expr);
    if (left.type != VALUE_NULL) {
        return left;
    }
    return eval_value(eval, expr->args[1]);
}

static struct value run_or(struct eval *eval, const struct expr *expr)
{
    return value_bool(eval_is_true(first_argument(eval, expr)) ||
                      eval_is_true(eval_value(eval, expr->args[1])));
}

static struct value run_and(struct eval *eval, const struct expr *expr)
{
    return value_bool(eval_is_true(first_argument(eval, expr)) &&
                      eval_is_true(eval_value(eval, expr->args[1])));
}

static struct value run_equality(struct eval *eval, const struct expr *expr)
{
    struct value left = first_argument(eval, expr);
    struct value right = read_operand(eval, expr->args[1]);
    return value_bool(are_equal(left, right) == (expr->kind == EXPR_EQUAL));
}

/* The same where the right side is the constant null. */
static struct value run_null_test(struct eval *eval, const struct expr *expr)
{
    bool is_null = first_argument(eval, expr).type == VALUE_NULL;
    return value_bool(is_null == (expr->kind == EXPR_EQUAL));
}

static struct value run_ordering(struct eval *eval, const struct expr *expr)
{
    struct value left = first_argument(eval, expr);
    struct value right = read_operand(eval, expr->args[1]);
    if (are_like_ints(left, right)) {
        return value_bool(operator_holds(expr->kind, left.u < right.u, left.u == right.u));
    }
    if (left.type == VALUE_DUR && right.type == VALUE_DUR) {
        return value_bool(operator_holds(expr->kind, left.i < right.i, left.i == right.i));
    }
    return operator_apply(expr->kind, left, right, &eval->scratch);
}

static struct value run_negate(struct eval *eval, const struct expr *expr)
{
    struct value operand = first_argument(eval, expr);
    return operator_apply(expr->kind, operand, operand, &eval->scratch);
}

static struct value run_arithmetic(struct eval *eval, const struct expr *expr)
{
    struct value left = first_argument(eval, expr);
    if (expr->divides_floats && left.type == VALUE_INT) {
        left = value_float(value_to_double(left));
    }
    return operator_apply(expr->kind, left, read_operand(eval, expr->args[1]), &eval->scratch);
}

static evaluator *const by_kind[] = {
    [EXPR_CONSTANT] = read_constant,
    [EXPR_FIELD] = read_field,
    [EXPR_VARIABLE] = read_variable,
    [EXPR_TABLE] = read_table,
    [EXPR_MAP] = read_map,
    [EXPR_CALL] = run_call,
    [EXPR_LIST] = read_list,
    [EXPR_NOT] = run_not,
    [EXPR_CHOICE] = run_choice,
    [EXPR_COALESCE] = run_coalesce,
    [EXPR_OR] = run_or,
    [EXPR_AND] = run_and,
    [EXPR_IN] = run_in,
    [EXPR_EQUAL] = run_equality,
    [EXPR_UNEQUAL] = run_equality,
    [EXPR_NEGATE] = run_negate,
    [EXPR_LESS] = run_ordering,
    [EXPR_LESS_OR_EQUAL] = run_ordering,
    [EXPR_GREATER] = run_ordering,
    [EXPR_GREATER_OR_EQUAL] = run_ordering,
    [EXPR_BIT_OR] = run_arithmetic,
    [EXPR_BIT_AND] = run_arithmetic,
    [EXPR_SHIFT_LEFT] = run_arithmetic,
    [EXPR_SHIFT_RIGHT] = run_arithmetic,
    [EXPR_ADD] = run_arithmetic,
    [EXPR_SUBTRACT] = run_arithmetic,
    [EXPR_MULTIPLY] = run_arithmetic,
    [EXPR_DIVIDE] = run_arithmetic,
    [EXPR_REMAINDER] = run_arithmetic,
};

static evaluator *choose(const struct expr *expr)
{
    if (expr->kind == EXPR_HEADER) {
        return headers_reader((enum header)expr->index);
    }
    if (expr->kind == EXPR_CALL && expr->count == 1 && expr->function->form == FUNCTION_PLAIN) {
        return run_simple_call;
    }
    if (by_kind[expr->kind] == run_equality && expr->args[1]->kind == EXPR_CONSTANT &&
        expr->args[1]->constant.type == VALUE_NULL) {
        return run_null_test;
    }
    return by_kind[expr->kind];
}

void eval_prepare(struct expr *expr)
{
    expr->run = choose(expr);
    for (size_t i = 0; i < expr->count; i++) {
        eval_prepare(expr->args[i]);
    }
}
