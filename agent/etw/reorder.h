/* reorder.h: puts the events and gaps of all inboxes in order of time, on the reading thread.
 * Events stay in their rings. Windows delivers them in long ascending runs, so only the head of
 * each run is in the heap. */
#ifndef ETW_REORDER_H
#define ETW_REORDER_H

#include "etw/inbox.h"

enum { REORDER_MAX_LANES = 32, REORDER_MAX_RUNS = 32768 };

struct reorder_lane {
    struct inbox *inbox;
    struct ring_entry *run_end; /* The entry seen last, unless it has been taken. */
};

struct reorder_item {
    int64_t time_ns;
    uint64_t number;          /* Equal times keep the order in which they came. */
    struct ring_entry *entry; /* NULL for a gap. */
    struct reorder_lane *lane;
};

struct reorder {
    int64_t window_ns;
    int64_t now_ns;
    struct reorder_lane lanes[REORDER_MAX_LANES];
    size_t lane_count;
    struct reorder_item *heap;
    size_t count;
    uint64_t next_number;
    struct reorder_item taken;
};

bool reorder_init(struct reorder *reorder, int64_t window_ns, struct error *err);

/* Accepts a zeroed one. */
void reorder_deinit(struct reorder *reorder);

void reorder_add(struct reorder *reorder, struct inbox *inbox);

/* Forgets the inbox and its items. It needs reorder_release first. */
void reorder_remove(struct reorder *reorder, const struct inbox *inbox);

/* Gives the room of the event taken last back to its ring. It comes before the calls below. */
void reorder_release(struct reorder *reorder);

/* Takes in what has arrived. */
void reorder_collect(struct reorder *reorder, int64_t now_ns);

/* The oldest item, or NULL. */
static inline const struct reorder_item *reorder_peek(const struct reorder *reorder)
{
    return reorder->count > 0 ? reorder->heap : NULL;
}

/* Whether there is an oldest item and it has waited long enough, or room is short. */
bool reorder_is_due(const struct reorder *reorder);

/* Whether waiting any longer, for whatever reason, risks dropping events. */
bool reorder_is_crowded(const struct reorder *reorder);

/* Removes the oldest item. Its event is valid until reorder_release. */
struct reorder_item reorder_take(struct reorder *reorder);

#endif
