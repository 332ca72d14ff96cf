#include "etw/reorder.h"

#include "base/mem.h"
#include "base/timestamp.h"

/* A backlog is older than the window when it arrives, one CPU's buffer after another. This much
 * of a wait still sorts it. */
#define BACKLOG_WAIT_NS (200 * NS_PER_MS)

enum { GAPS_PER_LANE = 2 };

bool reorder_init(struct reorder *reorder, int64_t window_ns, struct error *err)
{
    *reorder = (struct reorder){
        .window_ns = window_ns,
        .heap = mem_alloc_source(REORDER_MAX_RUNS * sizeof *reorder->heap),
    };
    return reorder->heap != NULL || error_no_memory(err);
}

void reorder_deinit(struct reorder *reorder)
{
    mem_free(reorder->heap);
}

void reorder_add(struct reorder *reorder, struct inbox *inbox)
{
    reorder->lanes[reorder->lane_count++] = (struct reorder_lane){inbox, NULL};
}

static bool precedes(const struct reorder_item *a, const struct reorder_item *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->number < b->number;
}

static void insert(struct reorder *reorder, struct reorder_item item)
{
    size_t at = reorder->count++;
    for (; at > 0 && precedes(&item, &reorder->heap[(at - 1) / 2]); at = (at - 1) / 2) {
        reorder->heap[at] = reorder->heap[(at - 1) / 2];
    }
    reorder->heap[at] = item;
}

static void push(struct reorder *reorder, struct reorder_lane *lane, struct ring_entry *entry,
                 int64_t time_ns)
{
    insert(reorder, (struct reorder_item){time_ns, reorder->next_number++, entry, lane});
}

/* The last lane takes its place. */
void reorder_remove(struct reorder *reorder, const struct inbox *inbox)
{
    struct reorder_lane *lane = reorder->lanes;
    while (lane->inbox != inbox) {
        lane++;
    }
    const struct reorder_lane *last = &reorder->lanes[--reorder->lane_count];
    *lane = *last;
    size_t count = reorder->count;
    reorder->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct reorder_item item = reorder->heap[i];
        if (item.lane != lane) {
            item.lane = item.lane == last ? lane : item.lane;
            insert(reorder, item);
        }
    }
}

static void replace_oldest(struct reorder *reorder, struct reorder_item item)
{
    struct reorder_item *heap = reorder->heap;
    size_t at = 0;
    for (size_t child = 1; child < reorder->count; child = 2 * at + 1) {
        child += child + 1 < reorder->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &item)) {
            break;
        }
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = item;
}

static bool has_room(const struct reorder *reorder)
{
    return reorder->count + GAPS_PER_LANE <= REORDER_MAX_RUNS;
}

/* Gaps go first, so that none is held back behind events that it precedes. */
static void collect_lane(struct reorder *reorder, struct reorder_lane *lane)
{
    int64_t gaps_ns[GAPS_PER_LANE];
    size_t gap_count = has_room(reorder) ? inbox_take_gaps(lane->inbox, gaps_ns) : 0;
    for (size_t i = 0; i < gap_count; i++) {
        push(reorder, lane, NULL, gaps_ns[i] < reorder->now_ns ? gaps_ns[i] : reorder->now_ns);
    }
    struct ring_entry *entry = NULL;
    while (has_room(reorder) && (entry = ring_see(&lane->inbox->ring)) != NULL) {
        entry->successor = NULL;
        entry->seen_ns = reorder->now_ns;
        if (lane->run_end != NULL && lane->run_end->time_ns <= entry->time_ns) {
            lane->run_end->successor = entry;
        } else {
            push(reorder, lane, entry, entry->time_ns);
        }
        lane->run_end = entry;
    }
}

void reorder_collect(struct reorder *reorder, int64_t now_ns)
{
    reorder->now_ns = now_ns;
    /* Lanes take turns to be first, or one could keep the others out of a full heap. */
    size_t first = (size_t)(reorder->next_number % REORDER_MAX_LANES);
    for (size_t i = 0; i < reorder->lane_count; i++) {
        collect_lane(reorder, &reorder->lanes[(first + i) % reorder->lane_count]);
    }
}

void reorder_release(struct reorder *reorder)
{
    if (reorder->taken.entry != NULL) {
        ring_finish(&reorder->taken.lane->inbox->ring, reorder->taken.entry);
        reorder->taken.entry = NULL;
    }
}

bool reorder_is_crowded(const struct reorder *reorder)
{
    for (size_t i = 0; i < reorder->lane_count; i++) {
        if (ring_is_crowded(&reorder->lanes[i].inbox->ring)) {
            return true;
        }
    }
    return reorder->count >= REORDER_MAX_RUNS / 4 * 3;
}

/* Whether any event has been here for the whole window, whatever its stamp says. */
static bool is_any_overdue(const struct reorder *reorder)
{
    for (size_t i = 0; i < reorder->lane_count; i++) {
        const struct ring_entry *first = ring_first(&reorder->lanes[i].inbox->ring);
        if (first != NULL && reorder->now_ns - first->seen_ns >= reorder->window_ns) {
            return true;
        }
    }
    return false;
}

bool reorder_is_due(const struct reorder *reorder)
{
    const struct reorder_item *oldest = reorder_peek(reorder);
    if (oldest == NULL) {
        return false;
    }
    bool is_ripe =
        oldest->time_ns <= reorder->now_ns - reorder->window_ns &&
        (oldest->entry == NULL || reorder->now_ns - oldest->entry->seen_ns >= BACKLOG_WAIT_NS);
    return is_ripe || reorder_is_crowded(reorder) || is_any_overdue(reorder);
}

struct reorder_item reorder_take(struct reorder *reorder)
{
    struct reorder_item item = reorder->heap[0];
    struct ring_entry *successor = item.entry != NULL ? item.entry->successor : NULL;
    if (successor != NULL) {
        replace_oldest(
            reorder, (struct reorder_item){successor->time_ns, item.number, successor, item.lane});
    } else {
        replace_oldest(reorder, reorder->heap[--reorder->count]);
    }
    if (item.entry == item.lane->run_end) {
        item.lane->run_end = NULL;
    }
    reorder->taken = item;
    return item;
}
