/* message.h: requests as trees of protobuf-c messages, and what the signals share in building
 * them. A tree lives in an arena, and borrows its text from what it was built from. */
#ifndef EXPORTERS_OTLP_MESSAGE_H
#define EXPORTERS_OTLP_MESSAGE_H

#include <otlp/common.pb-c.h>

#include "aggregate/attribute.h"

enum { OTLP_FLAG_SAMPLED = 1 }; /* Of W3C's trace flags. */

/* A zeroed builder is ready for use. Failure sticks, and a tree is whole only without it. */
struct otlp_builder {
    struct arena arena;
    bool failed;
};

/* What the rest of the exporter needs to know about one signal's requests. */
struct otlp_codec {
    const char *items; /* What messages call them. */
    const ProtobufCMessageDescriptor *request;
    /* Its items, or 0 unless it has the shape that is built here, which `slice` relies on. */
    size_t (*count)(const ProtobufCMessage *request);
    /* A request with `count` items of another, from `first` on, that shares them with it. */
    const ProtobufCMessage *(*slice)(struct otlp_builder *builder, const ProtobufCMessage *request,
                                     size_t first, size_t count);
};

/* Each returns NULL once the builder has failed. */
void *otlp_builder_copy(struct otlp_builder *builder, const void *bytes, size_t size);
void *otlp_builder_pointers(struct otlp_builder *builder, size_t count);

/* Values and attributes are in the form that attribute_copy_all gives. */
Otlp__AnyValue *otlp_builder_value(struct otlp_builder *builder, struct value value);
Otlp__KeyValue **otlp_builder_attributes(struct otlp_builder *builder,
                                         const struct attribute *attributes, size_t count);
Otlp__Scope *otlp_builder_scope(struct otlp_builder *builder);

/* Unlike the trees that are built, this copies the attributes, which may be in any form. */
Otlp__Resource *otlp_builder_resource(struct otlp_builder *builder,
                                      const struct attribute *attributes, size_t count);

/* NULL if the bytes are no such message, or if memory or the allowance of `max_bytes` ran out. */
void *otlp_builder_unpack(struct otlp_builder *builder, const ProtobufCMessageDescriptor *type,
                          const void *bytes, size_t length, size_t max_bytes);

void otlp_builder_deinit(struct otlp_builder *builder);

/* A trace or span id, which is left out if it is all zero. */
ProtobufCBinaryData otlp_id(const uint8_t *bytes, size_t length);

/* OTLP has no times before 1970. */
static inline uint64_t otlp_time(int64_t unix_ns)
{
    return unix_ns < 0 ? 0 : (uint64_t)unix_ns;
}

#endif
