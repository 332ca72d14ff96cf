/* subscription.h: which events the rules want from a live session, in ETW's own terms. */
#ifndef EVENT_SUBSCRIPTION_H
#define EVENT_SUBSCRIPTION_H

#include <stddef.h>

#include "base/guid.h"

/* A bit for each event id, or opcode of a classic event. */
struct id_set {
    uint64_t words[65536 / 64];
};

static inline bool id_set_has(const struct id_set *set, uint16_t id)
{
    return (set->words[id / 64] >> (id % 64) & 1) != 0;
}

static inline void id_set_add(struct id_set *set, uint16_t id)
{
    set->words[id / 64] |= UINT64_C(1) << (id % 64);
}

enum extended_data {
    EXTENDED_SID = 1 << 0,
    EXTENDED_SESSION = 1 << 1,
    EXTENDED_PROCESS_KEY = 1 << 2,
    EXTENDED_CONTAINER = 1 << 3,
    EXTENDED_STACK = 1 << 4, /* Of rules only: a subscription asks for stacks event by event. */
};

/* The union of what all packs want of one provider or kernel class in one session. */
struct provider_subscription {
    struct guid guid;
    const char *name;
    bool is_kernel_class;
    bool is_enabled; /* Otherwise its events are only read if they arrive anyway. */

    /* What the agent keeps of the events that arrive. */
    struct id_set ids;
    bool wants_tracelogging; /* Such events have no useful id. */

    /* What ETW is asked for. None of it applies to a kernel class. */
    uint8_t level;
    uint64_t any;
    uint64_t all;
    const uint32_t *pids; /* None means all. */
    size_t pid_count;
    unsigned extended;   /* A set of enum extended_data. */
    bool spares_classic; /* A MOF or WPP provider serves one session, and is left to another. */
    bool wants_rundown;  /* State capture, at the start and after loss. */
    bool has_all_stacks; /* On every event, or else on those of `stack_ids`. */
    struct id_set stack_ids;
};

struct kernel_stack_event {
    struct guid class_guid;
    uint8_t opcode;
};

struct session_subscription {
    struct provider_subscription *providers;
    size_t provider_count;
    uint32_t kernel_flags; /* EnableFlags; not 0 only for a system logger. */
    struct kernel_stack_event *kernel_stacks;
    size_t kernel_stack_count;
    bool keeps_all; /* Whatever arrives, under any GUID, as WPP messages do. */
};

#endif
