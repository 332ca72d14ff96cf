/* batch.h: requests that are ready to send: encoded, within the size limit, and compressed. */
#ifndef EXPORTERS_OTLP_BATCH_H
#define EXPORTERS_OTLP_BATCH_H

#include "base/error.h"
#include "exporters/otlp/message.h"

enum {
    OTLP_BATCH_MAX_BYTES = 4 * 1024 * 1024 - 1, /* Before compression. */
    OTLP_BATCH_MAX_ITEMS = 2048,                /* Bounds the tree that is built for a request. */
};

struct otlp_batch {
    struct otlp_batch *next;
    uint64_t serial;    /* The batches of one snapshot or span batch share it. */
    uint64_t queued_ms; /* The queue sets this and the serial. */
    uint64_t file;      /* Its number in the disk queue, or 0. */
    bool is_stub;       /* The body, and its plain length, are in that file only. */
    size_t items;
    size_t plain_length;
    size_t length;
    uint8_t body[];
};

/* Batches in order, each released with mem_free, and the items that did not get into one. A zeroed
 * list is empty, and has no size limit of its own. */
struct otlp_batch_list {
    struct otlp_batch *first;
    struct otlp_batch *last;
    size_t too_large;
    size_t no_memory;
    size_t damaged;
    size_t max_bytes; /* Of a batch before compression, if less than the most there can be. */
};

/* Adds a request of `items` items, in as many batches as the size limit needs. A NULL request is
 * one for which memory ran out. */
void otlp_batch_pack(const struct otlp_codec *codec, const ProtobufCMessage *request, size_t items,
                     struct otlp_batch_list *list);

/* The `plain_length` bytes of the request, to release with mem_free, or NULL. */
uint8_t *otlp_batch_expand(const struct otlp_batch *batch, struct error *err);

/* Adds the items of a batch that the receiver found too large, as two batches. */
void otlp_batch_split(const struct otlp_codec *codec, const struct otlp_batch *batch,
                      struct otlp_batch_list *list);

#endif
