/* stack_record.h: what one record tells of a call stack. */
#ifndef EVENT_STACK_RECORD_H
#define EVENT_STACK_RECORD_H

#include "event/event.h"

enum { STACK_MAX_HALF_FRAMES = 256 }; /* The most that Windows collects. */

/* The opcodes of class_stack_walk. Those from CREATE to RUNDOWN define a key. */
enum {
    STACK_WALK_FRAMES = 32,
    STACK_WALK_KEY_CREATE = 34,
    STACK_WALK_KEY_RUNDOWN = 36,
    STACK_WALK_KERNEL_KEY = 37,
    STACK_WALK_USER_KEY = 38,
};

enum stack_link_kind { STACK_LINK_KEY, STACK_LINK_THREAD, STACK_LINK_MATCH };

/* What ties a half to one that comes later. */
struct stack_link {
    uint64_t kind;
    uint64_t id;
};

/* A half as a record has it. */
struct stack_part {
    int64_t stamp;
    uint32_t pid;
    uint32_t tid;
    struct stack_link link; /* What its two halves have in common. */
    struct cursor data;     /* Frames, or a key. */
    size_t pointer_size;
    bool is_key;
    bool is_user;  /* It has no kernel frames. */
    bool is_whole; /* No other half follows. */
};

/* Every CPU has an idle thread with the id 0, and they are often sampled at the same stamp. */
static inline uint32_t stack_thread(uint32_t tid, const struct event *event)
{
    return tid == 0 ? UINT32_C(1) << 31 | event->cpu : tid;
}

/* Each is false if the record holds no part. Of a definition, only `link`, which is its key, and
 * the frames are known. */
bool stack_part_read_walk(const struct event *event, struct stack_part *part);
bool stack_part_read_definition(const struct event *event, struct stack_part *part);
bool stack_part_find_attached(const struct event *event, struct stack_part *part);

/* For a part that is a key. */
struct stack_link stack_part_key(const struct stack_part *part);

/* For any other. */
size_t stack_part_frame_count(const struct stack_part *part);
void stack_part_read_frames(const struct stack_part *part, uint64_t *frames);

/* What a sample tells by itself. */
struct stack_sample {
    uint64_t address;
    uint32_t tid;
    bool is_timed; /* Otherwise a processor's counter prompted it. */
};

/* False for any other event, and for a sample that is cut short. */
bool stack_sample_read(const struct event *event, struct stack_sample *sample);

#endif
