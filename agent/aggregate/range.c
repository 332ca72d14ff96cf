#include "aggregate/range.h"

#include <stdbool.h>
#include <stddef.h>

static bool starts_after(const struct range *range, uint64_t space, uint64_t address)
{
    return range->space != space ? range->space > space : range->first > address;
}

static struct range **toward(struct range *node, const struct range *range)
{
    return starts_after(node, range->space, range->first) ? &node->lower : &node->higher;
}

void range_insert(struct range **root, struct range *range)
{
    struct range **link = root;
    while (*link != NULL && (*link)->priority > range->priority) {
        link = toward(*link, range);
    }
    /* The subtree that gives up its place is split between the new range's two sides. */
    struct range **lower = &range->lower;
    struct range **higher = &range->higher;
    for (struct range *node = *link; node != NULL;) {
        if (starts_after(node, range->space, range->first)) {
            *higher = node;
            higher = &node->lower;
            node = node->lower;
        } else {
            *lower = node;
            lower = &node->higher;
            node = node->higher;
        }
    }
    *lower = NULL;
    *higher = NULL;
    *link = range;
}

void range_remove(struct range **root, const struct range *range)
{
    struct range **link = root;
    while (*link != range) {
        link = toward(*link, range);
    }
    struct range *lower = range->lower;
    struct range *higher = range->higher;
    while (lower != NULL && higher != NULL) {
        if (lower->priority > higher->priority) {
            *link = lower;
            link = &lower->higher;
            lower = lower->higher;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = higher->lower;
        }
    }
    *link = lower != NULL ? lower : higher;
}

struct range *range_find(struct range *root, uint64_t space, uint64_t first, uint64_t last)
{
    struct range *best = NULL;
    for (struct range *node = root; node != NULL;) {
        if (starts_after(node, space, last)) {
            node = node->lower;
        } else {
            best = node;
            node = node->higher;
        }
    }
    return best != NULL && best->space == space && best->last >= first ? best : NULL;
}
