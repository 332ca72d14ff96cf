/* stack_delay.h: the stacks of live events. It holds copies of the events back, in order and within
 * a bound, so that their stacks can catch up. One thread. */
#ifndef RUNTIME_STACK_DELAY_H
#define RUNTIME_STACK_DELAY_H

#include "event/source.h"
#include "event/stack_join.h"

struct stack_delay {
    struct stack_join join;
    struct source *source; /* Borrowed. */
    uint64_t wait_ns;
    struct held_event *first;
    struct held_event *last;
    struct held_event *lent;
    size_t bytes;
    bool has_ended;
};

void stack_delay_init(struct stack_delay *delay, struct source *source, uint64_t wait_ns);

/* Accepts a zeroed one. */
void stack_delay_deinit(struct stack_delay *delay);

/* Like the source's `next`, and fills `stack` with an event. Other steps than the end are not held
 * back. */
enum source_step stack_delay_next(struct stack_delay *delay, const struct event **event,
                                  struct stack *stack, struct error *err);

#endif
