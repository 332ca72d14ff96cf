/* exemplars.h: the exported spans that stand for one histogram series. The newest of each explicit
 * bucket is kept, or of each power of two, so that a rare slow span outlasts many fast ones. */
#ifndef AGGREGATE_EXEMPLARS_H
#define AGGREGATE_EXEMPLARS_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"

enum { EXEMPLARS_MAX = 16 }; /* Beyond it, the oldest makes room. */

/* Empty when zeroed. */
struct exemplars {
    size_t count;
    struct exemplar items[EXEMPLARS_MAX]; /* Ascending by value. */
};

/* `value` is finite and not negative. */
void exemplars_offer(struct exemplars *exemplars, const struct metric_info *info, double value,
                     const struct span_record *span);

#endif
