/* delta.h: what has been counted between two snapshots. */
#ifndef AGGREGATE_DELTA_H
#define AGGREGATE_DELTA_H

#include "aggregate/snapshot.h"

/* Returns a snapshot in which counters and histograms hold what `current` has beyond `previous`,
 * and those that have nothing new are left out. Other metrics are copied. `previous` is NULL the
 * first time. The result is NULL when memory runs out. */
struct snapshot *delta_between(const struct snapshot *previous, const struct snapshot *current);

#endif
