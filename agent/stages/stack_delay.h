/* stack_delay.h: the stacks of live events. It holds copies of the events back, in order and within
 * a bound, so that their stacks can catch up. One thread. */
#ifndef STAGES_STACK_DELAY_H
#define STAGES_STACK_DELAY_H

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
    bool
        is_draining; /* While the owner sets it, what is held is due, and the source is not read. */

    /* A step that cannot be held. The source is left alone until the events before it are out. */
    bool has_barrier;
    enum source_step barrier;
    const struct event *unheld; /* It found no memory, and goes without a stack. */
};

void stack_delay_init(struct stack_delay *delay, struct source *source, uint64_t wait_ns);

/* Accepts a zeroed one. */
void stack_delay_deinit(struct stack_delay *delay);

/* Like the source's `next`, and fills `stack` with an event. A gap and the end keep their places
 * among the events; other steps are not held back. */
enum source_step stack_delay_next(struct stack_delay *delay, const struct event **event,
                                  struct stack *stack, struct error *err);

/* INT64_MAX if no event is held. */
int64_t stack_delay_oldest_time(const struct stack_delay *delay);

#endif
