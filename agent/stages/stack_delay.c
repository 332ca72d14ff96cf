#include "stages/stack_delay.h"

#include <uv.h>

#include "base/mem.h"

enum { MAX_BYTES = 32 * 1024 * 1024 }; /* Of events and stacks together. */

struct held_event {
    struct held_event *next;
    uint64_t due_ns;
    struct event event;
    struct event_clock clock;
    struct guid provider;
    struct guid activity;
    uint8_t bytes[]; /* The extended data, then the payload. */
};

void stack_delay_init(struct stack_delay *delay, struct source *source, uint64_t wait_ns)
{
    *delay = (struct stack_delay){.source = source, .wait_ns = wait_ns};
    stack_join_init(&delay->join);
}

void stack_delay_deinit(struct stack_delay *delay)
{
    mem_free(delay->lent);
    while (delay->first != NULL) {
        struct held_event *held = delay->first;
        delay->first = held->next;
        mem_free(held);
    }
    stack_join_deinit(&delay->join);
}

static size_t held_bytes(const struct event *event)
{
    return sizeof(struct held_event) + event->extended_size + event->payload_size;
}

static bool hold(struct stack_delay *delay, const struct event *event)
{
    struct held_event *held = mem_alloc(held_bytes(event));
    if (held == NULL) {
        return false;
    }
    *held = (struct held_event){.due_ns = uv_hrtime() + delay->wait_ns,
                                .event = *event,
                                .clock = *event->clock,
                                .provider = *event->provider};
    held->event.clock = &held->clock;
    held->event.provider = &held->provider;
    if (event->activity != NULL) {
        held->activity = *event->activity;
        held->event.activity = &held->activity;
    }
    if (event->extended_size > 0) {
        held->event.extended = memcpy(held->bytes, event->extended, event->extended_size);
    }
    held->event.payload =
        memcpy(held->bytes + event->extended_size, event->payload, event->payload_size);
    *(delay->first == NULL ? &delay->first : &delay->last->next) = held;
    delay->last = held;
    delay->bytes += held_bytes(event);
    stack_join_note(&delay->join, event);
    return true;
}

static bool is_due(const struct stack_delay *delay)
{
    return delay->first != NULL && (delay->has_barrier || delay->is_draining ||
                                    delay->bytes + delay->join.bytes >= mem_scale(MAX_BYTES) ||
                                    uv_hrtime() >= delay->first->due_ns);
}

enum source_step stack_delay_next(struct stack_delay *delay, const struct event **event,
                                  struct stack *stack, struct error *err)
{
    mem_free(delay->lent);
    delay->lent = NULL;
    while (!is_due(delay)) {
        if (delay->has_barrier) {
            delay->has_barrier = delay->barrier == SOURCE_STEP_END;
            delay->join.refused += delay->unheld != NULL;
            *event = delay->unheld;
            stack->count = 0;
            return delay->barrier;
        }
        if (delay->is_draining) {
            return SOURCE_STEP_IDLE;
        }
        enum source_step step = delay->source->next(delay->source, event, err);
        if (step != SOURCE_STEP_EVENT && step != SOURCE_STEP_GAP && step != SOURCE_STEP_END) {
            return step;
        }
        delay->has_barrier = step != SOURCE_STEP_EVENT || !hold(delay, *event);
        delay->barrier = step;
        delay->unheld = step == SOURCE_STEP_EVENT ? *event : NULL;
    }
    delay->lent = delay->first;
    delay->first = delay->lent->next;
    *event = &delay->lent->event;
    delay->bytes -= held_bytes(*event);
    stack_join_expire(&delay->join, event_time(*event));
    stack_join_take(&delay->join, *event, stack);
    return SOURCE_STEP_EVENT;
}

int64_t stack_delay_oldest_time(const struct stack_delay *delay)
{
    return delay->first == NULL ? INT64_MAX : event_time(&delay->first->event);
}
