/* text.h: a snapshot in the two text formats. Each call appends, and the caller checks
 * `out->failed`. Labels with an empty value are left out, so the points of a metric must differ in
 * more than those. */
#ifndef EXPORTERS_PROMETHEUS_TEXT_H
#define EXPORTERS_PROMETHEUS_TEXT_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

/* The Prometheus text format, version 0.0.4. */
void prometheus_write_text(const struct snapshot *snapshot, struct buffer *out);

/* OpenMetrics 1.0, without the line that ends a page. */
void prometheus_write_openmetrics(const struct snapshot *snapshot, struct buffer *out);

#endif
