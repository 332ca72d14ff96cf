/* samples.h: input for the exporters, and the check that their books balance. */
#ifndef UNIT_EXPORTERS_SAMPLES_H
#define UNIT_EXPORTERS_SAMPLES_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "exporters/otlp/stats.h"

#define TEXT_VALUE(literal) value_str(literal, sizeof(literal) - 1)

enum { SAMPLE_POINTS = 6 };

/* A metric of each type, the counter with two points. Its time is 2000 and each start 1000. */
struct snapshot *sample_snapshot(void);

/* Spans that start at 0, 1, 2 and so on, each with an attribute of `padding` bytes. */
struct span_batch sample_spans(size_t count, size_t padding);

void assert_balanced(struct otlp_stats stats);

#endif
