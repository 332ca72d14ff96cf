/* event_source.h: the manifests that .NET's EventSource writes into a trace, in chunks. Any process
 * can write one, so each is bounded and describes only the events of the process that sent it. */
#ifndef SCHEMA_EVENT_SOURCE_H
#define SCHEMA_EVENT_SOURCE_H

#include "base/buffer.h"
#include "schema/quota.h"
#include "schema/schema_set.h"

enum {
    EVENT_SOURCE_CHUNK_ID = 65534,
    EVENT_SOURCE_CHUNK_OPCODE = 254,

    EVENT_SOURCE_MAX_TEXT_BYTES = 1024 * 1024,
    EVENT_SOURCE_MAX_ELEMENTS = 20000,
    /* Manifests that still lack chunks; the oldest gives way. */
    EVENT_SOURCE_MAX_PARTIAL = 64,
    EVENT_SOURCE_MAX_PARTIAL_BYTES = 4 * 1024 * 1024,
    /* Distinct manifests; once either is reached, no more are taken. */
    EVENT_SOURCE_MAX_MANIFESTS = 512,
    EVENT_SOURCE_MAX_BYTES = 8 * 1024 * 1024,
    /* Pairs of process and provider; the one that was looked up longest ago gives way. */
    EVENT_SOURCE_MAX_SENDERS = 8192,
};

struct event_sources {
    struct map partial;   /* Sender -> the chunks so far */
    struct map manifests; /* Digest of a text -> its schemas */
    struct map senders;   /* Sender -> const struct schema_set * */
    struct buffer spare;  /* Empty; the room of an earlier text, as manifests are sent often. */
    size_t partial_bytes;
    struct quota quota; /* Of `manifests`. */
    uint64_t refused;
};

void event_sources_init(struct event_sources *sources);
void event_sources_deinit(struct event_sources *sources);

/* Returns true if the chunk ended a manifest, so that event_sources_find may answer differently. */
bool event_sources_add_chunk(struct event_sources *sources, const struct event *chunk);

/* What the event's process has sent for the event's provider, or NULL. */
const struct schema_set *event_sources_find(struct event_sources *sources,
                                            const struct event *event);

/* Steps through the distinct manifests, from NULL to NULL. */
const struct schema_set *event_sources_next(const struct event_sources *sources,
                                            const struct schema_set *set);

#endif
