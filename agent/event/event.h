/* event.h: one event, the same whether it was recorded or is live. The view borrows everything
 * from its source, and is valid until the source is asked for the next event. */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/guid.h"
#include "event/clock.h"

enum event_kind {
    EVENT_KIND_MANIFEST,
    EVENT_KIND_TRACELOGGING, /* It has an EVENT_EXTENDED_METADATA item. */
    EVENT_KIND_CLASSIC,      /* Kernel and MOF events: `provider` is the class GUID. */
    EVENT_KIND_WPP,          /* `provider` is the message GUID, `id` the message number. */
};

/* The pid or tid of a record that has none. */
#define EVENT_NO_ID UINT32_MAX

struct event {
    const struct guid *provider;
    const struct event_clock *clock;
    int64_t stamp;
    uint64_t keywords;
    uint64_t cpu_time; /* The thread's, in timer ticks: kernel mode in the low half, user above. */
    uint32_t pid;
    uint32_t tid;
    uint16_t id; /* What selects the event. For a classic one, that is its opcode. */
    uint16_t version;
    uint16_t task;
    uint16_t cpu;
    uint16_t session; /* Index among the source's sessions. */
    uint8_t opcode;
    uint8_t level;
    uint8_t channel;
    uint8_t pointer_size;        /* 4 or 8. */
    uint8_t kind;                /* An enum event_kind. */
    const struct guid *activity; /* NULL if the header has no such field. */
    const uint8_t *extended;     /* A chain of items, laid out as in a trace file. */
    const uint8_t *payload;      /* Never NULL. */
    uint32_t extended_size;
    uint32_t payload_size;
};

enum event_extended_type {
    EVENT_EXTENDED_RELATED_ACTIVITY = 1,
    EVENT_EXTENDED_SID = 2,
    EVENT_EXTENDED_SESSION = 3,
    EVENT_EXTENDED_INSTANCE = 4,
    EVENT_EXTENDED_STACK_32 = 5,
    EVENT_EXTENDED_STACK_64 = 6,
    EVENT_EXTENDED_PEBS_INDEX = 7,
    EVENT_EXTENDED_PMC_COUNTERS = 8,
    EVENT_EXTENDED_PSM_KEY = 9,
    EVENT_EXTENDED_EVENT_KEY = 10,
    EVENT_EXTENDED_METADATA = 11,
    EVENT_EXTENDED_PROVIDER_TRAITS = 12,
    EVENT_EXTENDED_PROCESS_KEY = 13,
    EVENT_EXTENDED_CONTROL_GUID = 14,
    EVENT_EXTENDED_QPC_DELTA = 15,
    EVENT_EXTENDED_CONTAINER = 16,
    EVENT_EXTENDED_STACK_KEY_32 = 17,
    EVENT_EXTENDED_STACK_KEY_64 = 18,
    EVENT_EXTENDED_STACK_TEXT = 0x8000, /* Ours, not Windows's: the value of `$stack`. */
};

/* Takes the next item off a cursor over an event's `extended`. False at the end, and at an item
 * that is malformed. */
bool event_next_extended(struct cursor *chain, uint16_t *type, struct cursor *data);

/* Finds the data of the first extended item of a type. */
bool event_find_extended(const struct event *event, uint16_t type, struct cursor *data);

/* Appends an item of less than 64 KiB to a chain. */
void event_append_extended(struct buffer *chain, uint16_t type, const void *data, size_t size);

static inline int64_t event_time(const struct event *event)
{
    return event_clock_time(event->clock, event->stamp);
}

#endif
