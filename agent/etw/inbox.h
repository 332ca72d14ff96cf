/* inbox.h: where one ETW session's events arrive. Its consumer's thread filters them and copies
 * them into a ring, and never allocates or logs. On a full ring it waits with a backlog in hand,
 * and otherwise for up to 500 ms in each second. */
#ifndef ETW_INBOX_H
#define ETW_INBOX_H

#include "base/wakeup.h"
#include "etw/api.h"
#include "etw/live_clock.h"
#include "etw/ring.h"

struct inbox {
    /* The owner sets these before inbox_init. */
    _Atomic(const struct session_subscription *) subscription;
    const struct live_clock *clock;
    struct wakeup *reader;

    uint16_t session; /* The reader's own number for it. */
    struct ring ring;

    /* The consumer's; others may change them only while there is none. */
    bool has_filetime_stamps; /* Then events have no clock, and only their entry has a time. */
    bool follows_loss;
    bool may_wait;            /* For room for a backlog. */
    int64_t patience_ns;      /* What other events may still wait, */
    int64_t patience_ends_ns; /* until this time. */
    int64_t newest_ns;
    size_t recent_provider;

    /* Any thread's. */
    atomic_uint filterings;      /* Odd while the consumer reads the subscription. */
    _Atomic int64_t attached_ns; /* Older events are a backlog, as that of a boot session. */
    _Atomic int64_t first_gap_ns;
    _Atomic int64_t last_gap_ns;
    atomic_bool needs_rundown;
    _Atomic uint64_t dropped_ring_full;
    _Atomic uint64_t dropped_oversize;
};

bool inbox_init(struct inbox *inbox, size_t ring_bytes, struct error *err);

/* Accepts a zeroed inbox. */
void inbox_deinit(struct inbox *inbox);

/* Filters by another subscription from now on. Returns once the consumer has let go of the old. */
void inbox_resubscribe(struct inbox *inbox, const struct session_subscription *subscription);

/* The `receive` of an etw_consumer whose context is the inbox. */
void inbox_receive(void *context, const struct etw_record *record);

/* Notes that events of about this time are missing. Any thread. */
void inbox_mark_gap(struct inbox *inbox, int64_t time_ns);

/* For the reader: the first and last time marked since it last asked. Returns how many differ. */
size_t inbox_take_gaps(struct inbox *inbox, int64_t times_ns[2]);

#endif
