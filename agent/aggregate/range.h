/* range.h: an ordered index of address ranges that do not overlap. The ranges live in their
 * owners' memory, so the index never allocates. It is a treap: with random priorities, each
 * operation takes logarithmic time in whatever order the ranges come. */
#ifndef AGGREGATE_RANGE_H
#define AGGREGATE_RANGE_H

#include <stdint.h>

struct range {
    uint64_t space; /* Ranges in different spaces have nothing to do with each other. */
    uint64_t first;
    uint64_t last;
    uint64_t priority;
    struct range *lower;
    struct range *higher;
};

/* An empty index is a NULL root. `range` overlaps none in the index. */
void range_insert(struct range **root, struct range *range);
void range_remove(struct range **root, const struct range *range);

/* The highest range that has an address from `first` to `last`, or NULL. */
struct range *range_find(struct range *root, uint64_t space, uint64_t first, uint64_t last);

#endif
