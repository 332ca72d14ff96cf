#include "aggregate/top.h"

#include <stdlib.h>

#include "aggregate/tuple.h"
#include "base/map.h"
#include "base/mem.h"

struct entry {
    double weight;
    double inherited; /* The part of the weight that an evicted value may have earned. */
    size_t index;
};

struct top {
    struct map by_value;
    size_t places;
    size_t capacity;
    /* The values with a place, then the challengers as a heap with the lightest on top. */
    struct entry *entries[];
};

struct top *top_create(size_t places)
{
    size_t capacity = 4 * places + 64;
    struct top *top = mem_zalloc(sizeof *top + capacity * sizeof(struct entry *));
    if (top != NULL) {
        map_init(&top->by_value, sizeof(struct entry));
        top->places = places;
        top->capacity = capacity;
    }
    return top;
}

void top_destroy(struct top *top)
{
    if (top != NULL) {
        map_deinit(&top->by_value);
        mem_free(top);
    }
}

static void place(struct top *top, struct entry *entry, size_t index)
{
    top->entries[index] = entry;
    entry->index = index;
}

/* Moves a challenger up or down the heap to where its weight belongs. */
static void settle(struct top *top, struct entry *entry)
{
    struct entry **heap = top->entries + top->places;
    size_t count = top->by_value.count - top->places;
    size_t at = entry->index - top->places;
    for (; at > 0 && heap[(at - 1) / 2]->weight > entry->weight; at = (at - 1) / 2) {
        place(top, heap[(at - 1) / 2], top->places + at);
    }
    for (size_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1]->weight < heap[child]->weight;
        if (heap[child]->weight >= entry->weight) {
            break;
        }
        place(top, heap[child], top->places + at);
        at = child;
    }
    place(top, entry, top->places + at);
}

static struct entry *add(struct top *top, const struct tuple *key)
{
    size_t count = top->by_value.count;
    struct entry *entry = map_insert(&top->by_value, key->bytes, key->length);
    if (entry == NULL) {
        return NULL;
    }
    if (count == top->capacity || (count > top->places && !mem_state_may_grow())) {
        struct entry *lightest = top->entries[top->places];
        entry->weight = lightest->weight;
        entry->inherited = lightest->weight;
        map_remove(&top->by_value, lightest);
        count = top->places;
    }
    place(top, entry, count);
    return entry;
}

bool top_offer(struct top *top, struct value value, double weight)
{
    struct tuple key;
    tuple_encode(&key, &value, 1);
    struct entry *entry = map_find(&top->by_value, key.bytes, key.length);
    entry = entry != NULL ? entry : add(top, &key);
    if (entry == NULL) {
        return false;
    }
    entry->weight += weight;
    if (entry->index >= top->places) {
        settle(top, entry);
    }
    return entry->index < top->places;
}

bool top_has_place(const struct top *top, struct value value)
{
    struct tuple key;
    tuple_encode(&key, &value, 1);
    const struct entry *entry = map_find(&top->by_value, key.bytes, key.length);
    return entry != NULL && entry->index < top->places;
}

static int by_index(const struct entry *a, const struct entry *b)
{
    return (a->index > b->index) - (a->index < b->index);
}

/* Only weight that is certain wins a place, and a tie leaves things as they are. */
static int heaviest_first(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left;
    const struct entry *b = *(struct entry *const *)right;
    double lead = (a->weight - a->inherited) - (b->weight - b->inherited);
    int order = (lead < 0) - (lead > 0);
    return order != 0 ? order : by_index(a, b);
}

static int lightest_first(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left;
    const struct entry *b = *(struct entry *const *)right;
    int order = (a->weight > b->weight) - (a->weight < b->weight);
    return order != 0 ? order : by_index(a, b);
}

void top_rerank(struct top *top)
{
    size_t count = top->by_value.count;
    if (count > top->places) {
        qsort(top->entries, count, sizeof(struct entry *), heaviest_first);
        qsort(top->entries + top->places, count - top->places, sizeof(struct entry *),
              lightest_first);
    }
    for (size_t i = 0; i < count; i++) {
        top->entries[i]->index = i;
        top->entries[i]->weight /= 2;
        top->entries[i]->inherited /= 2;
    }
}

void top_clear(struct top *top)
{
    while (top->by_value.count > 0) {
        map_remove(&top->by_value, map_oldest(&top->by_value));
    }
}
