#include "rules/headers.h"

#include "base/utf.h"
#include "rules/eval.h"
#include "rules/operators.h"
#include "schema/sid.h"

static struct value read_of_any_subject(struct eval *eval, const struct expr *expr)
{
    const struct subject *subject = &eval->subject;
    if (expr->index == HEADER_DURATION) {
        return subject->duration;
    }
    if (expr->index == HEADER_ERROR) {
        return subject->error;
    }
    return expr->index == HEADER_PID ? eval_id_or_null(subject->pid) : value_time(subject->now_ns);
}

static struct value read_number(struct eval *eval, const struct expr *expr)
{
    const struct event *event = eval->subject.event;
    if (event == NULL) {
        return value_null();
    }
    switch (expr->index) {
    case HEADER_TID:
        return eval_id_or_null(event->tid);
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
    default:
        return value_uint(event->payload_size);
    }
}

static struct value read_activity(struct eval *eval, const struct expr *expr)
{
    (void)expr;
    const struct event *event = eval->subject.event;
    return event == NULL ? value_null() : eval_guid_or_null(event->activity);
}

static inline bool find_item(const struct eval *eval, uint16_t type, struct cursor *data)
{
    return eval->subject.event != NULL && event_find_extended(eval->subject.event, type, data);
}

static struct value read_related(struct eval *eval, const struct expr *expr)
{
    (void)expr;
    struct cursor data;
    return find_item(eval, EVENT_EXTENDED_RELATED_ACTIVITY, &data) &&
                   data.left >= sizeof(struct guid)
               ? eval_guid_or_null(data.next)
               : value_null();
}

static struct value sid_value(struct cursor data, struct scratch *scratch)
{
    char *text = sid_size(data.next, data.left) == 0 ? NULL : scratch_take(scratch, SID_TEXT_SIZE);
    return text == NULL ? value_null() : value_str(text, sid_format(data.next, text));
}

static struct value container_value(struct cursor data)
{
    enum { ID_BYTES = GUID_TEXT_SIZE - 1 };
    const char *text = (const char *)data.next;
    return utf8_valid_length(data.next, data.left) < ID_BYTES
               ? value_null()
               : value_str(text, utf8_cut(text, data.left, ID_BYTES));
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

static struct value read_extended(struct eval *eval, const struct expr *expr)
{
    static const uint16_t types[] = {
        [HEADER_SID] = EVENT_EXTENDED_SID,
        [HEADER_SESSION] = EVENT_EXTENDED_SESSION,
        [HEADER_PROCESS_KEY] = EVENT_EXTENDED_PROCESS_KEY,
        [HEADER_CONTAINER] = EVENT_EXTENDED_CONTAINER,
        [HEADER_STACK] = EVENT_EXTENDED_STACK_TEXT,
    };
    struct cursor data;
    if (!find_item(eval, types[expr->index], &data)) {
        return value_null();
    }
    switch (expr->index) {
    case HEADER_SID:
        return sid_value(data, &eval->scratch);
    case HEADER_SESSION:
        return data.left < sizeof(uint32_t) ? value_null() : value_uint(cursor_u32le(&data));
    case HEADER_PROCESS_KEY:
        return data.left < sizeof(uint64_t) ? value_null() : value_uint(cursor_u64le(&data));
    case HEADER_CONTAINER:
        return container_value(data);
    default:
        return stack_value(data);
    }
}

evaluator *headers_reader(enum header header)
{
    if (header == HEADER_ACTIVITY || header == HEADER_RELATED) {
        return header == HEADER_ACTIVITY ? read_activity : read_related;
    }
    if (header < HEADER_TID) {
        return read_of_any_subject;
    }
    return header < HEADER_ACTIVITY ? read_number : read_extended;
}
