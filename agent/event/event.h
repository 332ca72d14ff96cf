/* event.h: one event, the same whether it was recorded or is live. The view borrows everything
 * from its source, and is valid until the source is asked for the next event. */
#ifndef EVENT_EVENT_H
#define EVENT_EVENT_H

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
    EVENT_EXTENDED_METADATA = 11,
    EVENT_EXTENDED_PROVIDER_TRAITS = 12,
    EVENT_EXTENDED_PROCESS_KEY = 13,
    EVENT_EXTENDED_CONTAINER = 16,
};

/* Finds the data of the first extended item of a type. */
bool event_find_extended(const struct event *event, uint16_t type, struct cursor *data);

static inline int64_t event_time(const struct event *event)
{
    return event_clock_time(event->clock, event->stamp);
}

#endif
