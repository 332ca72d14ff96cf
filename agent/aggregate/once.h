/* once.h: remembers keys for a short time, so that a fact which is reported twice counts once. */
#ifndef AGGREGATE_ONCE_H
#define AGGREGATE_ONCE_H

#include "aggregate/tuple.h"
#include "base/map.h"

enum { ONCE_MAX_KEYS = 16384 };

struct once {
    int64_t within_ns;
    struct map accepted; /* By key, when it was accepted; oldest first. */
    uint64_t evictions;  /* Keys forgotten early, for want of room. */
};

void once_init(struct once *once, int64_t within_ns);
void once_deinit(struct once *once);

/* Whether the key is new. */
bool once_offer(struct once *once, const struct tuple *key, int64_t now_ns);

#endif
