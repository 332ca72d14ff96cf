/* stack_join.h: finds the call stack of an event. Windows sends a stack after its event, in up to
 * two halves, and may send a key whose frames follow much later. So each event is shown to a join
 * twice, in the same order: to stack_join_note well ahead of its turn, then to stack_join_take. */
#ifndef EVENT_STACK_JOIN_H
#define EVENT_STACK_JOIN_H

#include "base/map.h"
#include "event/stack_record.h"

struct stack {
    uint32_t pid; /* Whose addresses they are. With no word of that, the one in the header. */
    size_t count;
    uint64_t frames[2 * STACK_MAX_HALF_FRAMES]; /* Innermost first. */
};

struct stack_join {
    uint64_t unowned;   /* Stacks whose event was not there, or had had its turn. */
    uint64_t undefined; /* Halves left out, because their key had no definition by then. */
    uint64_t refused;   /* Halves that were malformed, or found no memory. */
    size_t bytes;       /* In use. The caller bounds it by how far ahead it reads. */

    struct map owners;  /* A stamp and a thread -> the halves of that event's stack */
    struct map awaited; /* A key, thread or match id -> the half that stands in for its frames */
};

void stack_join_init(struct stack_join *join);
void stack_join_deinit(struct stack_join *join);

void stack_join_note(struct stack_join *join, const struct event *event);

/* Whether the event's stack has a key whose definition has not been noted yet. */
bool stack_join_awaits_key(const struct stack_join *join, const struct event *event);

/* Fills `stack`, with no frames if the event has none. */
void stack_join_take(struct stack_join *join, const struct event *event, struct stack *stack);

/* Lets go of the stacks that were noted before a time, which no later event can own. */
void stack_join_expire(struct stack_join *join, int64_t unix_ns);

#endif
