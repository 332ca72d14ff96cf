/* log_batch.h: log records on their way to an exporter. One thread holds a batch at a time. */
#ifndef AGGREGATE_LOG_BATCH_H
#define AGGREGATE_LOG_BATCH_H

#include "aggregate/attribute.h"

struct log_record {
    const char *severity_text; /* A constant, which is not copied. */
    int severity;              /* Numbered as in OTLP. */
    const char *name;          /* The event name. */
    int64_t time_unix_ns;
    int64_t observed_unix_ns;
    struct value body; /* In a batch it is null, or has the form of an attribute's value. */
    const struct attribute *attributes;
    size_t attribute_count;
    uint8_t trace_id[16]; /* All zero, as is the span id, if it belongs to no exported span. */
    uint8_t span_id[8];
    struct log_record *next;
};

/* Reached only while an exporter is stuck, which must not take the memory of the series. */
enum { LOG_BATCH_MAX_BYTES = 16 * 1024 * 1024 };

/* A zeroed batch is empty. */
struct log_batch {
    struct log_record *first;
    struct log_record *last;
    size_t count;
    struct arena arena;
};

/* Copies the record in. False when the batch is full or memory runs out. */
bool log_batch_add(struct log_batch *batch, const struct log_record *record);

/* Leaves the batch empty. */
void log_batch_deinit(struct log_batch *batch);

#endif
