/* metrics_table.h: a snapshot for people: the largest series of each metric, in readable units. */
#ifndef CLI_METRICS_TABLE_H
#define CLI_METRICS_TABLE_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

void metrics_table_write(const struct snapshot *snapshot, struct buffer *out);

#endif
