#include "exporters/otlp/queue.h"

#include "base/mem.h"

static size_t bytes_of(const struct otlp_batch *batch)
{
    return sizeof *batch + batch->length;
}

/* In both, `previous` is NULL for the front of the line. */
static void insert_after(struct otlp_line *line, struct otlp_batch *previous,
                         struct otlp_batch *batch)
{
    struct otlp_batch **link = previous == NULL ? &line->first : &previous->next;
    batch->next = *link;
    *link = batch;
    if (batch->next == NULL) {
        line->last = batch;
    }
    line->stats.queued += batch->items;
    line->stats.queued_bytes += bytes_of(batch);
}

/* Returns the number of items removed, for the caller to count. */
static size_t remove_after(struct otlp_queue *queue, struct otlp_line *line,
                           struct otlp_batch *previous)
{
    struct otlp_batch **link = previous == NULL ? &line->first : &previous->next;
    struct otlp_batch *batch = *link;
    size_t items = batch->items;
    *link = batch->next;
    if (batch->next == NULL) {
        line->last = previous;
    }
    line->stats.queued -= items;
    line->stats.queued_bytes -= bytes_of(batch);
    queue->changed = true;
    mem_free(batch);
    return items;
}

static struct otlp_batch *batch_in_use(const struct otlp_line *line)
{
    return line->sending ? line->first : NULL;
}

static struct otlp_batch *first_waiting(const struct otlp_line *line)
{
    return line->sending ? line->first->next : line->first;
}

static void enforce_limit(struct otlp_queue *queue)
{
    for (;;) {
        uint64_t bytes = 0;
        struct otlp_line *oldest = NULL;
        for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
            struct otlp_line *line = &queue->lines[signal];
            const struct otlp_batch *batch = first_waiting(line);
            bytes += line->stats.queued_bytes;
            if (batch != NULL &&
                (oldest == NULL || batch->serial < first_waiting(oldest)->serial)) {
                oldest = line;
            }
        }
        if (bytes <= queue->max_bytes || oldest == NULL) {
            return;
        }
        oldest->stats.dropped[OTLP_DROP_QUEUE_FULL] +=
            remove_after(queue, oldest, batch_in_use(oldest));
    }
}

static void count_unpacked(struct otlp_queue *queue, struct otlp_line *line,
                           const struct otlp_batch_list *list)
{
    line->stats.dropped[OTLP_DROP_TOO_LARGE] += list->too_large;
    line->stats.dropped[OTLP_DROP_NO_MEMORY] += list->no_memory;
    queue->changed |= list->too_large + list->no_memory > 0;
}

void otlp_queue_add(struct otlp_queue *queue, enum otlp_signal signal,
                    const struct otlp_batch_list *list, uint64_t now_ms)
{
    struct otlp_line *line = &queue->lines[signal];
    line->stats.accepted += list->too_large + list->no_memory;
    count_unpacked(queue, line, list);
    for (struct otlp_batch *batch = list->first, *next = NULL; batch != NULL; batch = next) {
        next = batch->next;
        struct otlp_batch *previous = line->last;
        batch->serial = queue->serial;
        batch->queued_ms = now_ms;
        line->stats.accepted += batch->items;
        insert_after(line, previous, batch);
        /* One that can never fit must not push the others out first. */
        if (bytes_of(batch) > queue->max_bytes) {
            line->stats.dropped[OTLP_DROP_QUEUE_FULL] += remove_after(queue, line, previous);
        }
    }
    enforce_limit(queue);
}

void otlp_queue_supersede(struct otlp_queue *queue, enum otlp_signal signal, uint64_t kept)
{
    struct otlp_line *line = &queue->lines[signal];
    struct otlp_batch *previous = batch_in_use(line);
    for (struct otlp_batch *batch = first_waiting(line), *next = NULL; batch != NULL;
         batch = next) {
        next = batch->next;
        if (batch->serial == kept) {
            previous = batch;
        } else {
            line->stats.superseded += remove_after(queue, line, previous);
        }
    }
}

void otlp_queue_settle(struct otlp_queue *queue, enum otlp_signal signal, uint64_t rejected)
{
    struct otlp_line *line = &queue->lines[signal];
    uint64_t items = remove_after(queue, line, NULL);
    rejected = rejected < items ? rejected : items;
    line->stats.rejected += rejected;
    line->stats.delivered += items - rejected;
}

void otlp_queue_drop(struct otlp_queue *queue, enum otlp_signal signal, enum otlp_drop reason)
{
    struct otlp_line *line = &queue->lines[signal];
    line->stats.dropped[reason] += remove_after(queue, line, NULL);
}

void otlp_queue_replace(struct otlp_queue *queue, enum otlp_signal signal,
                        const struct otlp_batch_list *parts)
{
    struct otlp_line *line = &queue->lines[signal];
    struct otlp_batch *previous = line->first;
    for (struct otlp_batch *part = parts->first, *next = NULL; part != NULL; part = next) {
        next = part->next;
        part->serial = previous->serial;
        part->queued_ms = previous->queued_ms;
        insert_after(line, previous, part);
        previous = part;
    }
    (void)remove_after(queue, line, NULL);
    count_unpacked(queue, line, parts);
    enforce_limit(queue);
}

void otlp_queue_deinit(struct otlp_queue *queue)
{
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        queue->lines[signal].sending = false;
        while (queue->lines[signal].first != NULL) {
            otlp_queue_drop(queue, signal, OTLP_DROP_SHUTDOWN);
        }
    }
}
