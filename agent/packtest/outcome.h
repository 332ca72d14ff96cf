/* outcome.h: what a test's run produced, and every name that it could have produced. Metrics are
 * the lines of the real Prometheus page; each span and log record is one more line of that form. */
#ifndef PACKTEST_OUTCOME_H
#define PACKTEST_OUTCOME_H

#include "aggregate/log_batch.h"
#include "base/buffer.h"
#include "packtest/series_line.h"
#include "rules/program.h"

/* A name with one of its labels, or with none. */
struct outcome_term {
    const char *name;
    const char *label;
    struct outcome_term *next;
};

/* A zeroed outcome is empty. */
struct outcome {
    struct series_line *lines;
    struct outcome_term *terms;

    struct arena arena;
    struct buffer page;
    bool failed;
};

/* A snapshot that tells the outcome of the self-metrics that are added. NULL without memory. */
struct snapshot *outcome_start_snapshot(struct outcome *outcome, int64_t now_ns);

/* `snapshot` is a finished one, or NULL. */
bool outcome_fill(struct outcome *outcome, const struct ruleset *set,
                  const struct snapshot *snapshot, const struct span_batch *spans,
                  const struct log_batch *logs, struct error *err);

void outcome_deinit(struct outcome *outcome);

#endif
