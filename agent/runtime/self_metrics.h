/* self_metrics.h: the figures of the sessions, the exporters and the process itself. */
#ifndef RUNTIME_SELF_METRICS_H
#define RUNTIME_SELF_METRICS_H

#include "aggregate/self_metric.h"
#include "event/source.h"
#include "runtime/exports.h"

/* `lag_ns` is for files; live sessions know their own. */
void self_metrics_add_sessions(struct self_report *report, const struct source *source,
                               int64_t lag_ns);
void self_metrics_add_exports(struct self_report *report, const struct exports_stats *stats);
void self_metrics_add_process(struct self_report *report);

/* The CPU time of all threads so far. */
int64_t self_metrics_cpu_ns(void);

#endif
