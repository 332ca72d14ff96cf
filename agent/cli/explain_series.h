/* explain_series.h: how many series a metric can have, worked out from its labels' expressions. */
#ifndef CLI_EXPLAIN_SERIES_H
#define CLI_EXPLAIN_SERIES_H

#include "rules/program.h"

/* Sets of label values, the overflow series apart. Both are 0 for a metric that is switched off. */
struct label_sets {
    uint64_t most;
    uint64_t steady; /* While no place of a `top` changes hands. */
};

struct label_sets explain_series_count(const struct ruleset *set, const struct metric_def *metric);

#endif
