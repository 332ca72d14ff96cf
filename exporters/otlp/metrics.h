/* metrics.h: snapshots as OTLP requests. */
#ifndef EXPORTERS_OTLP_METRICS_H
#define EXPORTERS_OTLP_METRICS_H

#include "aggregate/snapshot.h"
#include "exporters/otlp/message.h"

extern const struct otlp_codec otlp_metrics_codec;

size_t otlp_metrics_count(const struct snapshot *snapshot);

/* Builds a request of `count` points, from `first` on in the snapshot's order. NULL when memory
 * runs out. */
const ProtobufCMessage *otlp_metrics_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                           const struct snapshot *snapshot, size_t first,
                                           size_t count);

#endif
