/* figures.h: what a snapshot holds, as the JSON that the pages' scripts read. */
#ifndef PAGES_FIGURES_H
#define PAGES_FIGURES_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

/* Appends a list of the metrics whose names start with `prefix`. Histograms must be
 * exponential. */
void figures_write_metrics(const struct snapshot *snapshot, const char *prefix, struct buffer *out);

/* Appends a list of the slowest spans. */
void figures_write_spans(const struct snapshot *snapshot, struct buffer *out);

#endif
