/* span_batch.h: finished spans on their way to an exporter. One thread holds a batch at a time. */
#ifndef AGGREGATE_SPAN_BATCH_H
#define AGGREGATE_SPAN_BATCH_H

#include "aggregate/attribute.h"

/* Numbered as in OTLP. */
enum span_kind {
    SPAN_KIND_INTERNAL = 1,
    SPAN_KIND_SERVER,
    SPAN_KIND_CLIENT,
    SPAN_KIND_PRODUCER,
    SPAN_KIND_CONSUMER,
};

struct span_record {
    uint8_t trace_id[16];
    uint8_t span_id[8];
    uint8_t parent_id[8]; /* All zero for a root. */
    const char *rule;  /* The span's name in its pack. Borrowed from the rules, and not exported. */
    struct value name; /* A STR; in a batch it is NUL-ended. */
    enum span_kind kind;
    bool failed;
    int64_t start_unix_ns;
    int64_t end_unix_ns;
    const struct attribute *attributes;
    size_t attribute_count;
    struct span_record *next;
};

/* Reached only while an exporter is stuck, which must not take the memory of the series. */
enum { SPAN_BATCH_MAX_BYTES = 16 * 1024 * 1024 };

/* A zeroed batch is empty. */
struct span_batch {
    struct span_record *first;
    struct span_record *last;
    size_t count;
    struct arena arena;
};

/* Copies the span in. False when the batch is full or memory runs out. */
bool span_batch_add(struct span_batch *batch, const struct span_record *span);

/* Leaves the batch empty. */
void span_batch_deinit(struct span_batch *batch);

#endif
