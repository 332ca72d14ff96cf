/* queue.h: the batches that wait, in a line for each signal under one limit in bytes. It keeps the
 * books: every item that enters or leaves is counted here. It does no I/O and reads no clock. */
#ifndef EXPORTERS_OTLP_QUEUE_H
#define EXPORTERS_OTLP_QUEUE_H

#include "exporters/otlp/batch.h"
#include "exporters/otlp/stats.h"

struct otlp_line {
    struct otlp_batch *first;
    struct otlp_batch *last;
    bool sending; /* The first batch is in use, and stays whatever comes. The owner sets this. */
    struct otlp_stats stats;
};

/* Ready for use when zeroed and given a limit. */
struct otlp_queue {
    size_t max_bytes;
    uint64_t serial; /* Given to new batches. The owner raises it. */
    bool changed;    /* Items have left or failed to enter. The owner clears this. */
    struct otlp_line lines[OTLP_SIGNAL_COUNT];
};

/* Takes over the batches, and drops the oldest of any signal to stay within the limit. */
void otlp_queue_add(struct otlp_queue *queue, enum otlp_signal signal,
                    const struct otlp_batch_list *list, uint64_t now_ms);

/* Removes the waiting batches, except those with the serial `kept`. */
void otlp_queue_supersede(struct otlp_queue *queue, enum otlp_signal signal, uint64_t kept);

/* Each of these removes the first batch of a line. At most all of its items count as rejected. */
void otlp_queue_settle(struct otlp_queue *queue, enum otlp_signal signal, uint64_t rejected);
void otlp_queue_drop(struct otlp_queue *queue, enum otlp_signal signal, enum otlp_drop reason);

/* Puts the parts that the first batch was split into in its place. */
void otlp_queue_replace(struct otlp_queue *queue, enum otlp_signal signal,
                        const struct otlp_batch_list *parts);

/* Drops everything, for the reason of shutdown. The figures stay. */
void otlp_queue_deinit(struct otlp_queue *queue);

#endif
