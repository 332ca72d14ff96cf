#include "rules/eval.h"

#include "base/utf.h"
#include "rules/functions.h"
#include "rules/operators.h"
#include "schema/sid.h"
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
    if ((eval->converted >> index & 1) == 0) {
        const struct bound_field *field = &eval->bound[index];
        eval->converted |= UINT32_C(1) << index;
        eval->fields[index] =
            field_read_element(field->layout, eval->places[field->place], &eval->scratch);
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
    if (field->layout == NULL || place->bytes == NULL || place->size == PLAN_NO_ELEMENT) {
        return value_null();
    }
    if (field->is_unsigned) {
        return value_uint(walk_load_number(*place));
    }
    return convert_once(eval, expr->index);
}

static struct value id_or_null(uint32_t id)
{
    return id == EVENT_NO_ID ? value_null() : value_uint(id);
}

static inline struct value guid_or_null(const void *guid)
{
    return guid == NULL || guid_is_zero(guid) ? value_null() : value_guid(guid);
}

/* A file could hold such an item too, so it is not trusted. */
static struct value stack_value(struct cursor data)
{
    const char *text = (const char *)data.next;
    size_t length = utf8_valid_length(data.next, data.left);
    struct value stack = value_str(text, utf8_cut(text, length, VALUE_LONG_TEXT_MAX_BYTES));
    stack.is_long = true;
    return stack;
}

NOT_INLINED static struct value read_extended(const struct event *event, uint16_t type,
                                              struct scratch *scratch)
{
    enum { CONTAINER_ID_BYTES = GUID_TEXT_SIZE - 1 };
    struct cursor data;
    if (!event_find_extended(event, type, &data)) {
        return value_null();
    }
    char *text = NULL;
    switch (type) {
    case EVENT_EXTENDED_RELATED_ACTIVITY:
        return guid_or_null(cursor_take(&data, sizeof(struct guid)));
    case EVENT_EXTENDED_SID:
        text = sid_size(data.next, data.left) == 0 ? NULL : scratch_take(scratch, SID_TEXT_SIZE);
        return text == NULL ? value_null() : value_str(text, sid_format(data.next, text));
    case EVENT_EXTENDED_STACK_TEXT:
        return stack_value(data);
    case EVENT_EXTENDED_SESSION:
        return data.left < sizeof(uint32_t) ? value_null() : value_uint(cursor_u32le(&data));
    case EVENT_EXTENDED_PROCESS_KEY:
        return data.left < sizeof(uint64_t) ? value_null() : value_uint(cursor_u64le(&data));
    default:
        return utf8_valid_length(data.next, data.left) < CONTAINER_ID_BYTES
                   ? value_null()
                   : value_str((const char *)data.next,
                               utf8_cut((const char *)data.next, data.left, CONTAINER_ID_BYTES));
    }
}

NOT_INLINED static struct value read_event_header(const struct event *event, enum header header,
                                                  struct scratch *scratch)
{
    switch (header) {
    case HEADER_TID:
        return id_or_null(event->tid);
    case HEADER_CPU:
        return value_uint(event->cpu);
    case HEADER_ID:
        return value_uint(event->id);
    case HEADER_VERSION:
        return value_uint(event->version);
    case HEADER_LEVEL:
        return value_uint(event->level);
    case HEADER_OPCODE:
        return value_uint(event->opcode);
    case HEADER_TASK:
        return value_uint(event->task);
    case HEADER_KEYWORDS:
        return value_uint(event->keywords);
    case HEADER_SIZE:
        return value_uint(event->payload_size);
    case HEADER_RELATED:
        return read_extended(event, EVENT_EXTENDED_RELATED_ACTIVITY, scratch);
    case HEADER_SID:
        return read_extended(event, EVENT_EXTENDED_SID, scratch);
    case HEADER_STACK:
        return read_extended(event, EVENT_EXTENDED_STACK_TEXT, scratch);
    case HEADER_SESSION:
        return read_extended(event, EVENT_EXTENDED_SESSION, scratch);
    case HEADER_PROCESS_KEY:
        return read_extended(event, EVENT_EXTENDED_PROCESS_KEY, scratch);
    default:
        return read_extended(event, EVENT_EXTENDED_CONTAINER, scratch);
    }
}

static struct value read_header(struct eval *eval, const struct expr *expr)
{
    enum header header = (enum header)expr->index;
    const struct subject *subject = &eval->subject;
    switch (header) {
    case HEADER_TIME:
        return value_time(subject->now_ns);
    case HEADER_PID:
        return id_or_null(subject->pid);
    case HEADER_DURATION:
        return subject->duration;
    case HEADER_ERROR:
        return subject->error;
    default:
        break;
    }
    if (subject->event == NULL) {
        return value_null();
    }
    if (header == HEADER_ACTIVITY) { /* The key of most spans. */
        return guid_or_null(subject->event->activity);
    }
    return read_event_header(subject->event, header, &eval->scratch);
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

evaluator *const eval_by_kind[] = {
    [EXPR_CONSTANT] = read_constant,
    [EXPR_FIELD] = read_field,
    [EXPR_HEADER] = read_header,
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

void eval_fills(struct eval *eval, const struct rule *rule, struct value *values)
{
    size_t count = rule->slots->count;
    for (size_t i = 0; i < count; i++) {
        values[i] = rule->fills[i] == NULL ? value_null() : eval_value(eval, rule->fills[i]);
    }
}

size_t eval_changes(struct eval *eval, const struct rule *rule, struct cell_change *changes)
{
    struct cell_change *next = changes;
    for (uint32_t left = rule->filled; left != 0; left &= left - 1, next++) {
        next->index = (size_t)__builtin_ctz(left);
        next->value = eval_value(eval, rule->fills[next->index]);
    }
    return (size_t)(next - changes);
}
