#include "rules/eval.h"

#include "base/utf.h"
#include "rules/functions.h"
#include "rules/operators.h"
#include "schema/sid.h"

static inline struct value evaluate(struct eval *eval, const struct expr *expr);

static inline bool is_true(struct value value)
{
    return value.type == VALUE_BOOL && value.u != 0;
}

NOT_INLINED static struct value read_field(struct eval *eval, size_t index)
{
    int source = eval->source_of[index];
    if (source < 0) {
        return value_null();
    }
    if (eval->subject.event == NULL) {
        return eval->subject.cells[source];
    }
    if (eval->places[source].bytes == NULL || eval->places[source].size == PLAN_NO_ELEMENT) {
        return value_null();
    }
    if ((eval->converted >> index & 1) == 0) {
        eval->converted |= UINT32_C(1) << index;
        eval->fields[index] =
            field_read_element(eval->layouts[source], eval->places[source], &eval->scratch);
    }
    return eval->fields[index];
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

static struct value read_event_header(const struct event *event, enum header header,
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
    case HEADER_ACTIVITY:
        return guid_or_null(event->activity);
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

NOT_INLINED static struct value read_header(struct eval *eval, enum header header)
{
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
        return subject->event == NULL ? value_null()
                                      : read_event_header(subject->event, header, &eval->scratch);
    }
}

NOT_INLINED static struct value read_table(struct eval *eval, const struct expr *expr)
{
    struct tuple key;
    const struct value *row =
        eval_key(eval, expr->args, expr->count, &key)
            ? table_get(&eval->tables[expr->table->index], &key, eval->subject.now_ns)
            : NULL;
    return row == NULL ? value_null() : row[expr->index];
}

static struct value read_map(const struct constant_map *map, struct value key)
{
    for (size_t low = 0, high = map->count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = value_compare(key, map->pairs[middle].key);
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

static bool read_argument(struct eval *eval, const struct expr *argument, unsigned accepts,
                          struct value *value)
{
    *value = evaluate(eval, argument);
    return (TYPE_BIT(value->type) & accepts) != 0;
}

NOT_INLINED static struct value run_call(struct eval *eval, const struct expr *expr)
{
    const struct function *function = expr->function;
    const struct event *event = eval->subject.event;
    if (event == NULL && function->form == FUNCTION_NEEDS_EVENT) {
        return value_null();
    }
    struct call call;
    call.scratch = &eval->scratch;
    call.event = event;
    const struct expr *last = expr->args[expr->count - 1];
    bool has_list = last->kind == EXPR_LIST;
    for (size_t i = 0; i < expr->count - has_list; i++) {
        if (!read_argument(eval, expr->args[i], function->accepts[i], &call.args[i])) {
            return value_null();
        }
    }
    for (size_t i = 0; has_list && i < last->count; i++) {
        if (read_argument(eval, last->args[i], function->accepts[1], &call.args[1]) &&
            is_true(function->run(&call))) {
            return value_bool(true);
        }
    }
    return has_list ? value_bool(false) : function->run(&call);
}

NOT_INLINED static struct value run_in(struct eval *eval, struct value wanted,
                                       const struct expr *list)
{
    for (size_t i = 0; wanted.type != VALUE_NULL && i < list->count; i++) {
        if (value_equals(wanted, evaluate(eval, list->args[i]))) {
            return value_bool(true);
        }
    }
    return wanted.type == VALUE_NULL ? wanted : value_bool(false);
}

NOT_INLINED static struct value run_operator(struct eval *eval, const struct expr *expr)
{
    struct value left = evaluate(eval, expr->args[0]);
    const struct expr *right = expr->args[expr->count - 1];
    switch (expr->kind) {
    case EXPR_MAP:
        return read_map(expr->map, left);
    case EXPR_NOT:
        return left.type == VALUE_BOOL ? value_bool(left.u == 0) : value_null();
    case EXPR_CHOICE:
        return evaluate(eval, is_true(left) ? expr->args[1] : right);
    case EXPR_COALESCE:
        return left.type != VALUE_NULL ? left : evaluate(eval, right);
    case EXPR_OR:
        return value_bool(is_true(left) || eval_condition(eval, right));
    case EXPR_AND:
        return value_bool(is_true(left) && eval_condition(eval, right));
    case EXPR_IN:
        return run_in(eval, left, right);
    case EXPR_EQUAL:
    case EXPR_UNEQUAL:
        return value_bool(value_equals(left, evaluate(eval, right)) == (expr->kind == EXPR_EQUAL));
    case EXPR_NEGATE:
        return operator_apply(expr->kind, left, left, &eval->scratch);
    default:
        if (expr->divides_floats && left.type == VALUE_INT) {
            left = value_float(value_to_double(left));
        }
        return operator_apply(expr->kind, left, evaluate(eval, right), &eval->scratch);
    }
}

static inline struct value evaluate(struct eval *eval, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_CONSTANT:
        return expr->constant;
    case EXPR_FIELD:
        return read_field(eval, expr->index);
    case EXPR_HEADER:
        return read_header(eval, (enum header)expr->index);
    case EXPR_VARIABLE:
        return eval->subject.cells == NULL ? value_null() : eval->subject.cells[expr->index];
    case EXPR_TABLE:
        return read_table(eval, expr);
    case EXPR_CALL:
        return run_call(eval, expr);
    default:
        return run_operator(eval, expr);
    }
}

struct value eval_value(struct eval *eval, const struct expr *expr)
{
    return evaluate(eval, expr);
}

bool eval_condition(struct eval *eval, const struct expr *condition)
{
    return condition == NULL || is_true(evaluate(eval, condition));
}

bool eval_key(struct eval *eval, struct expr *const *parts, size_t count, struct tuple *key)
{
    key->length = 0;
    for (size_t i = 0; i < count; i++) {
        struct value part = evaluate(eval, parts[i]);
        if (part.type == VALUE_NULL) {
            return false;
        }
        tuple_append(key, part);
    }
    return true;
}

void eval_fills(struct eval *eval, const struct rule *rule, const struct value *previous,
                struct value *values)
{
    for (size_t i = 0; i < rule->slots->count; i++) {
        if (rule->fills[i] != NULL) {
            values[i] = evaluate(eval, rule->fills[i]);
        } else {
            values[i] = previous == NULL ? value_null() : previous[i];
        }
    }
}
