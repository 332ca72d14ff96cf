#include "etl/merge.h"

static inline bool precedes(struct merge_entry a, struct merge_entry b)
{
    return a.key < b.key || (a.key == b.key && a.lane->rank < b.lane->rank);
}

static inline void note_runner_up(struct merge *merge)
{
    int64_t left = merge->count > 1 ? merge->entries[1].key : INT64_MAX;
    int64_t right = merge->count > 2 ? merge->entries[2].key : INT64_MAX;
    merge->runner_up = left < right ? left : right;
}

void merge_add(struct merge *merge, struct lane *lane)
{
    struct merge_entry added = {merge_key(merge, lane), lane};
    size_t place = merge->count++;
    while (place > 0 && precedes(added, merge->entries[(place - 1) / 2])) {
        merge->entries[place] = merge->entries[(place - 1) / 2];
        place = (place - 1) / 2;
    }
    merge->entries[place] = added;
    note_runner_up(merge);
}

void merge_settle_top(struct merge *merge, int64_t key)
{
    struct merge_entry *entries = merge->entries;
    struct merge_entry moved = {key, entries[0].lane};
    size_t count = merge->count;
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        if (child + 1 < count && precedes(entries[child + 1], entries[child])) {
            child++;
        }
        if (!precedes(entries[child], moved)) {
            break;
        }
        entries[place] = entries[child];
        place = child;
    }
    entries[place] = moved;
    note_runner_up(merge);
}

void merge_remove_top(struct merge *merge)
{
    merge->entries[0] = merge->entries[--merge->count];
    merge_settle_top(merge, merge->entries[0].key);
}
