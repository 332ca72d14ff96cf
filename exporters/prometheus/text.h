/* text.h: a snapshot in the Prometheus text format, version 0.0.4. */
#ifndef EXPORTERS_PROMETHEUS_TEXT_H
#define EXPORTERS_PROMETHEUS_TEXT_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

/* Appends the page; the caller checks `out->failed`. Labels with an empty value are left out, so
 * the points of a metric must differ in more than those. An exponential histogram gets bounds that
 * depend on its unit alone, which keeps its series comparable across hosts and over time. */
void prometheus_write_text(const struct snapshot *snapshot, struct buffer *out);

#endif
