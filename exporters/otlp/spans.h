/* spans.h: spans as OTLP requests. */
#ifndef EXPORTERS_OTLP_SPANS_H
#define EXPORTERS_OTLP_SPANS_H

#include "aggregate/span_batch.h"
#include "exporters/otlp/message.h"

extern const struct otlp_codec otlp_spans_codec;

/* Builds a request of the `count` spans from `*next` on. It moves `*next` past them, also when
 * memory runs out and the result is NULL. */
const ProtobufCMessage *otlp_spans_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                         const struct span_record **next, size_t count);

#endif
