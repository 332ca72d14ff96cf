#include "rules/types.h"

#include "rules/functions.h"
#include "rules/operators.h"

bool type_join(enum type a, enum type b, enum type *joined)
{
    if (a == b || a == TYPE_NULL || b == TYPE_NULL) {
        *joined = a == TYPE_NULL ? b : a;
    } else if (a == TYPE_ANY || b == TYPE_ANY) {
        *joined = TYPE_ANY;
    } else if ((TYPE_BIT(a) | TYPE_BIT(b)) == (TYPE_BIT(TYPE_INT) | TYPE_BIT(TYPE_FLOAT))) {
        *joined = TYPE_FLOAT;
    } else {
        return false;
    }
    return true;
}

bool type_fits(enum type type, unsigned bits)
{
    return type == TYPE_NULL || type == TYPE_ANY || (TYPE_BIT(type) & bits) != 0;
}

const char *type_name(enum type type)
{
    return type <= TYPE_DUR ? value_type_name((enum value_type)type) : "any";
}

static bool mismatch(const struct typing *typing, const struct expr *expr, enum type a, enum type b)
{
    return EXPR_FAIL(expr, typing->err, "'%s' cannot combine %s and %s", expr->name, type_name(a),
                     type_name(b));
}

static bool unfit(const struct typing *typing, const struct expr *expr, enum type type)
{
    return EXPR_FAIL(expr, typing->err, "'%s' does not take %s", expr->name, type_name(type));
}

static bool join(const struct typing *typing, const struct expr *expr, enum type a, enum type b,
                 enum type *type)
{
    return type_join(a, b, type) || mismatch(typing, expr, a, b);
}

static enum type type_of_header(const struct typing *typing, enum header header)
{
    bool is_event = typing->source <= SELECT_NAME;
    bool is_span = !is_event && typing->source != SELECT_ROWS;
    switch (header) {
    case HEADER_TIME:
        return TYPE_TIME;
    case HEADER_PID:
        return is_event || is_span ? TYPE_INT : TYPE_MISSING;
    case HEADER_DURATION:
        return is_span ? TYPE_DUR : TYPE_MISSING;
    case HEADER_ERROR:
        return is_span ? TYPE_STR : TYPE_MISSING;
    case HEADER_ACTIVITY:
    case HEADER_RELATED:
        return is_event ? TYPE_GUID : TYPE_MISSING;
    case HEADER_SID:
    case HEADER_CONTAINER:
    case HEADER_STACK:
        return is_event ? TYPE_STR : TYPE_MISSING;
    default:
        return is_event ? TYPE_INT : TYPE_MISSING;
    }
}

static enum type type_of_leaf(struct typing *typing, const struct expr *expr)
{
    if (expr->is_refused) {
        return TYPE_NULL;
    }
    enum type type = (enum type)expr->constant.type;
    if (expr->kind == EXPR_FIELD) {
        type = typing->fields[expr->index];
    } else if (expr->kind == EXPR_HEADER) {
        type = type_of_header(typing, (enum header)expr->index);
    } else if (expr->kind == EXPR_VARIABLE) {
        type = typing->rule->span->variables.types[expr->index];
    }
    typing->missing = type == TYPE_MISSING ? expr : typing->missing;
    return type;
}

/* A list counts as the type of its items. */
static bool type_of_list(struct typing *typing, struct expr *list, enum type *type)
{
    *type = TYPE_NULL;
    for (size_t i = 0; i < list->count && *type != TYPE_MISSING; i++) {
        enum type item = TYPE_NULL;
        if (!type_of_expr(typing, list->args[i], &item)) {
            return false;
        }
        if (item == TYPE_MISSING) {
            *type = item;
        } else if (!type_join(*type, item, type)) {
            return EXPR_FAIL(list->args[i], typing->err, "a list cannot combine %s and %s",
                             type_name(*type), type_name(item));
        }
    }
    return true;
}

static bool type_of_argument(struct typing *typing, struct expr *expr, size_t index,
                             enum type *type)
{
    struct expr *argument = expr->args[index];
    bool takes_list =
        index == 1 && (expr->kind == EXPR_IN ||
                       (expr->kind == EXPR_CALL && expr->function->form == FUNCTION_TAKES_LIST));
    if (takes_list && argument->kind == EXPR_LIST) {
        return type_of_list(typing, argument, type);
    }
    if (takes_list && expr->kind == EXPR_IN && !argument->is_refused) {
        return EXPR_FAIL(argument, typing->err, "'in' needs a list, as in [1, 2]");
    }
    return type_of_expr(typing, argument, type);
}

static bool type_of_lookup(const struct typing *typing, const struct expr *expr,
                           const enum type *args, enum type *type)
{
    const enum type *key = expr->kind == EXPR_MAP ? &expr->map->key_type : expr->table->key.types;
    for (size_t i = 0; i < expr->count; i++) {
        if (key[i] != TYPE_NULL && key[i] != TYPE_ANY && !type_fits(args[i], TYPE_BIT(key[i]))) {
            return EXPR_FAIL(expr->args[i], typing->err, "the key of %s is %s, not %s", expr->name,
                             type_name(key[i]), type_name(args[i]));
        }
    }
    *type =
        expr->kind == EXPR_MAP ? expr->map->value_type : expr->table->columns.types[expr->index];
    return true;
}

static bool type_of_call(const struct typing *typing, const struct expr *expr,
                         const enum type *args, enum type *type)
{
    const struct function *function = expr->function;
    if (function->form == FUNCTION_NEEDS_EVENT && typing->source > SELECT_NAME) {
        return EXPR_FAIL(expr, typing->err,
                         "%s needs an event's clock or payload, so use it in a step's 'set'",
                         expr->name);
    }
    for (size_t i = 0; i < expr->count; i++) {
        if (!type_fits(args[i], function->accepts[i])) {
            EXPR_FAIL(expr->args[i], typing->err, "'%s' does not take %s", expr->name,
                      type_name(args[i]));
            return expr->count == 1 ? false : error_append(typing->err, " as value %zu", i + 1);
        }
    }
    *type = function->result;
    return true;
}

static bool type_of_logic(const struct typing *typing, const struct expr *expr,
                          const enum type *args, enum type *type)
{
    size_t conditions = expr->kind == EXPR_CHOICE ? 1 : expr->count;
    for (size_t i = 0; i < conditions; i++) {
        if (!type_fits(args[i], TYPE_BIT(TYPE_BOOL))) {
            return unfit(typing, expr, args[i]);
        }
    }
    *type = TYPE_BOOL;
    return expr->kind != EXPR_CHOICE || join(typing, expr, args[1], args[2], type);
}

static bool type_of_arithmetic(const struct typing *typing, struct expr *expr,
                               const enum type *args, enum type *type)
{
    enum type right = args[expr->count - 1];
    if (args[0] == TYPE_NULL || right == TYPE_NULL) {
        *type = TYPE_NULL;
        return true;
    }
    if (args[0] == TYPE_ANY || right == TYPE_ANY) {
        *type = operator_compares(expr->kind) ? TYPE_BOOL : TYPE_ANY;
        return true;
    }
    *type = operator_result(expr->kind, args[0], right);
    if (typing->is_loading && expr->kind == EXPR_DIVIDE && *type == TYPE_FLOAT) {
        expr->divides_floats = true;
    }
    return *type != TYPE_NULL ||
           (expr->count == 1 ? unfit(typing, expr, right) : mismatch(typing, expr, args[0], right));
}

static bool type_of_operation(const struct typing *typing, struct expr *expr, const enum type *args,
                              enum type *type)
{
    switch (expr->kind) {
    case EXPR_TABLE:
    case EXPR_MAP:
        return type_of_lookup(typing, expr, args, type);
    case EXPR_CALL:
        return type_of_call(typing, expr, args, type);
    case EXPR_NOT:
    case EXPR_CHOICE:
    case EXPR_OR:
    case EXPR_AND:
        return type_of_logic(typing, expr, args, type);
    case EXPR_COALESCE:
        return join(typing, expr, args[0], args[1], type);
    case EXPR_IN:
    case EXPR_EQUAL:
    case EXPR_UNEQUAL:
        *type = TYPE_BOOL;
        return join(typing, expr, args[0], args[1], &(enum type){TYPE_NULL});
    default:
        return type_of_arithmetic(typing, expr, args, type);
    }
}

bool type_of_expr(struct typing *typing, struct expr *expr, enum type *type)
{
    typing->steps++;
    if (expr->kind == EXPR_LIST && !expr->is_refused) {
        return EXPR_FAIL(expr, typing->err, "a list can only follow 'in' or be glob's patterns");
    }
    if (expr->count == 0 || expr->is_refused) {
        *type = type_of_leaf(typing, expr);
        return true;
    }
    enum type args[RULE_MAX_KEY_PARTS] = {TYPE_NULL};
    const struct expr *missing = NULL;
    size_t missing_count = 0;
    for (size_t i = 0; i < expr->count; i++) {
        if (!type_of_argument(typing, expr, i, &args[i])) {
            return false;
        }
        if (args[i] == TYPE_MISSING) {
            args[i] = TYPE_NULL;
            missing = missing_count++ == 0 ? typing->missing : missing;
        }
    }
    if (!type_of_operation(typing, expr, args, type)) {
        return false;
    }
    if (missing_count > (expr->kind == EXPR_COALESCE ? 1U : 0U)) {
        typing->missing = missing;
        *type = TYPE_MISSING;
    }
    return true;
}
