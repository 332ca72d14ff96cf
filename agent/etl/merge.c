#include "etl/merge.h"

/* Entry i has the children 2i and 2i + 1, so the top has only one, which is the runner-up. Most
 * changes of lane are between these two. */

static inline bool precedes(const struct merge_entry *a, const struct merge_entry *b)
{
    return a->key < b->key || (a->key == b->key && a->lane->rank < b->lane->rank);
}

static inline void note_runner_up(struct merge *merge)
{
    merge->runner_up = merge->count > 1 ? merge->entries[1].key : INT64_MAX;
}

void merge_add(struct merge *merge, struct lane *lane)
{
    struct merge_entry added = {merge_key(merge, lane), lane};
    size_t place = merge->count++;
    for (; place > 0 && precedes(&added, &merge->entries[place / 2]); place /= 2) {
        merge->entries[place] = merge->entries[place / 2];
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
    for (size_t child = 1; child < count && precedes(&entries[child], &moved);) {
        entries[place] = entries[child];
        place = child;
        child *= 2;
        if (child + 1 < count && precedes(&entries[child + 1], &entries[child])) {
            child++;
        }
    }
    entries[place] = moved;
    note_runner_up(merge);
}

void merge_remove_top(struct merge *merge)
{
    merge->entries[0] = merge->entries[--merge->count];
    merge_settle_top(merge, merge->entries[0].key);
}
