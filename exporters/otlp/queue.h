/* queue.h: the batches that wait, in a line for each signal. With a spool they wait on disk, and in
 * memory only while that fails; each place has one limit in bytes. It keeps the books: every item
 * that enters or leaves is counted here. It reads no clock. */
#ifndef EXPORTERS_OTLP_QUEUE_H
#define EXPORTERS_OTLP_QUEUE_H

#include "exporters/otlp/spool.h"

struct otlp_line {
    struct otlp_batch *first;
    struct otlp_batch *last;
    bool sending; /* The first batch is in use, and stays whatever comes. The owner sets this. */
    bool is_off;  /* Its files are left where they are. The owner sets this too. */
    unsigned read_failures; /* Of the first batch's file. */
    struct otlp_stats stats;
};

/* Ready for use when zeroed and given a limit. */
struct otlp_queue {
    size_t max_bytes;
    struct otlp_spool *spool; /* Or NULL. */
    uint64_t max_disk_bytes;
    uint64_t serial; /* Given to new batches. The owner raises it. */
    bool changed;    /* Items have left or failed to enter. The owner clears this. */
    struct otlp_line lines[OTLP_SIGNAL_COUNT];
};

/* Gives an empty queue a spool, and accepts the batches that are in it. */
bool otlp_queue_open_spool(struct otlp_queue *queue, const char *folder, uint64_t max_bytes,
                           struct error *err);

/* Whether more than a quarter of a limit is in use. */
bool otlp_queue_is_crowded(const struct otlp_queue *queue, enum otlp_signal signal);

enum otlp_load {
    OTLP_LOAD_READY,
    OTLP_LOAD_DROPPED, /* It was damaged, and another batch may now be first. */
    OTLP_LOAD_LATER,
};

/* Brings the body of a line's first batch into memory. */
enum otlp_load otlp_queue_load(struct otlp_queue *queue, enum otlp_signal signal);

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

/* What is not on disk and cannot be put there is dropped, for the reason of shutdown. The figures
 * stay. */
void otlp_queue_deinit(struct otlp_queue *queue);

#endif
