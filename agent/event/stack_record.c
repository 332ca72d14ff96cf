#include "event/stack_record.h"

#include "event/classes.h"

enum { PERF_INFO_SAMPLE = 46, PERF_INFO_COUNTER_SAMPLE = 47 };

static uint64_t take_pointer(struct cursor *data, size_t pointer_size)
{
    return pointer_size == 8 ? cursor_u64le(data) : cursor_u32le(data);
}

/* Kernel addresses have their top bit set. False if the part holds nothing. */
static bool classify(struct stack_part *part)
{
    size_t count = part->data.left / part->pointer_size;
    if (part->data.overrun || count == 0) {
        return false;
    }
    if (!part->is_key) {
        part->is_user = part->data.next[part->pointer_size - 1] < 0x80;
        part->is_whole = !part->is_user && part->data.next[count * part->pointer_size - 1] < 0x80;
    }
    return true;
}

bool stack_part_read_walk(const struct event *event, struct stack_part *part)
{
    *part = (struct stack_part){
        .data = cursor_over(event->payload, event->payload_size),
        .pointer_size = event->pointer_size,
        .is_key = event->opcode != STACK_WALK_FRAMES,
        .is_user = event->opcode == STACK_WALK_USER_KEY,
    };
    part->stamp = (int64_t)cursor_u64le(&part->data);
    part->pid = cursor_u32le(&part->data);
    part->tid = stack_thread(cursor_u32le(&part->data), event);
    part->link = (struct stack_link){STACK_LINK_THREAD, (uint64_t)part->pid << 32 | part->tid};
    return classify(part);
}

bool stack_part_read_definition(const struct event *event, struct stack_part *part)
{
    *part = (struct stack_part){.data = cursor_over(event->payload, event->payload_size),
                                .pointer_size = event->pointer_size};
    part->link = (struct stack_link){STACK_LINK_KEY, take_pointer(&part->data, part->pointer_size)};
    return !part->data.overrun;
}

bool stack_part_find_attached(const struct event *event, struct stack_part *part)
{
    struct cursor chain = cursor_over(event->extended, event->extended_size);
    struct cursor data;
    uint16_t type = 0;
    while (chain.left > 0 && event_next_extended(&chain, &type, &data)) {
        bool is_key = type == EVENT_EXTENDED_STACK_KEY_32 || type == EVENT_EXTENDED_STACK_KEY_64;
        bool is_wide = type == EVENT_EXTENDED_STACK_64 || type == EVENT_EXTENDED_STACK_KEY_64;
        if (is_key || is_wide || type == EVENT_EXTENDED_STACK_32) {
            struct stack_link link = {STACK_LINK_MATCH, cursor_u64le(&data)};
            *part = (struct stack_part){.stamp = event->stamp,
                                        .pid = event->pid,
                                        .tid = stack_thread(event->tid, event),
                                        .link = link,
                                        .data = data,
                                        .pointer_size = is_wide ? 8 : 4,
                                        .is_key = is_key};
            return classify(part);
        }
    }
    return false;
}

struct stack_link stack_part_key(const struct stack_part *part)
{
    struct cursor data = part->data;
    return (struct stack_link){STACK_LINK_KEY, take_pointer(&data, part->pointer_size)};
}

size_t stack_part_frame_count(const struct stack_part *part)
{
    size_t count = part->data.left / part->pointer_size;
    return count < STACK_MAX_HALF_FRAMES ? count : STACK_MAX_HALF_FRAMES;
}

void stack_part_read_frames(const struct stack_part *part, uint64_t *frames)
{
    struct cursor data = part->data;
    for (size_t i = 0, count = stack_part_frame_count(part); i < count; i++) {
        frames[i] = take_pointer(&data, part->pointer_size);
    }
}

bool stack_sample_read(const struct event *event, struct stack_sample *sample)
{
    if ((event->opcode != PERF_INFO_SAMPLE && event->opcode != PERF_INFO_COUNTER_SAMPLE) ||
        !event_is_class(event, &class_perf_info)) {
        return false;
    }
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    sample->address = take_pointer(&payload, event->pointer_size);
    sample->tid = cursor_u32le(&payload);
    sample->is_timed = event->opcode == PERF_INFO_SAMPLE;
    return !payload.overrun;
}
