/* logs.h: log records as OTLP requests. */
#ifndef EXPORTERS_OTLP_LOGS_H
#define EXPORTERS_OTLP_LOGS_H

#include "aggregate/log_batch.h"
#include "exporters/otlp/message.h"

extern const struct otlp_codec otlp_logs_codec;

/* Builds a request of the `count` records from `*next` on. It moves `*next` past them, also when
 * memory runs out and the result is NULL. */
const ProtobufCMessage *otlp_logs_build(struct otlp_builder *builder, Otlp__Resource *resource,
                                        const struct log_record **next, size_t count);

#endif
