/* protobuf.h: a snapshot in the Prometheus protobuf format. */
#ifndef EXPORTERS_PROMETHEUS_PROTOBUF_H
#define EXPORTERS_PROMETHEUS_PROTOBUF_H

#include "aggregate/snapshot.h"
#include "base/buffer.h"

/* Appends length-delimited families; the caller checks `out->failed`. An exponential histogram is
 * both native and classic, for a scraper that takes only the one. */
void prometheus_write_protobuf(const struct snapshot *snapshot, struct buffer *out);

#endif
