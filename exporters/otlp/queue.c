#include "exporters/otlp/queue.h"

#include "base/mem.h"

/* On Windows a virus scanner or a backup can hold a file for a while. */
enum { MAX_READ_FAILURES = 5 };

enum place { PLACE_MEMORY, PLACE_DISK };

static enum place place_of(const struct otlp_batch *batch)
{
    return batch->file != 0 ? PLACE_DISK : PLACE_MEMORY;
}

static uint64_t bytes_of(const struct otlp_batch *batch)
{
    return batch->file != 0 ? otlp_spool_cost(batch) : sizeof *batch + batch->length;
}

static uint64_t *bytes_in(struct otlp_line *line, enum place place)
{
    return place == PLACE_DISK ? &line->stats.disk_bytes : &line->stats.queued_bytes;
}

static uint64_t total_bytes(struct otlp_queue *queue, enum place place)
{
    uint64_t bytes = 0;
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        bytes += *bytes_in(&queue->lines[signal], place);
    }
    return bytes;
}

static enum otlp_signal signal_of(const struct otlp_queue *queue, const struct otlp_line *line)
{
    return (enum otlp_signal)(line - queue->lines);
}

/* Here and below, `previous` is NULL for the front of the line. */
static struct otlp_batch **link_after(struct otlp_line *line, struct otlp_batch *previous)
{
    return previous == NULL ? &line->first : &previous->next;
}

static void insert_after(struct otlp_line *line, struct otlp_batch *previous,
                         struct otlp_batch *batch)
{
    batch->next = *link_after(line, previous);
    *link_after(line, previous) = batch;
    if (batch->next == NULL) {
        line->last = batch;
    }
    line->stats.queued += batch->items;
    *bytes_in(line, place_of(batch)) += bytes_of(batch);
}

static struct otlp_batch *take_after(struct otlp_line *line, struct otlp_batch *previous)
{
    struct otlp_batch *batch = *link_after(line, previous);
    *link_after(line, previous) = batch->next;
    if (batch->next == NULL) {
        line->last = previous;
    }
    if (previous == NULL) {
        line->read_failures = 0;
    }
    line->stats.queued -= batch->items;
    *bytes_in(line, place_of(batch)) -= bytes_of(batch);
    return batch;
}

/* Returns the number of items removed, for the caller to count. */
static size_t remove_after(struct otlp_queue *queue, struct otlp_line *line,
                           struct otlp_batch *previous)
{
    struct otlp_batch *batch = take_after(line, previous);
    size_t items = batch->items;
    if (batch->file != 0 && !otlp_spool_remove(queue->spool, signal_of(queue, line), batch)) {
        line->stats.disk_errors++;
    }
    queue->changed = true;
    mem_free(batch);
    return items;
}

static struct otlp_batch *batch_in_use(const struct otlp_line *line)
{
    return line->sending ? line->first : NULL;
}

/* The first batch in `place` that is not in use, or NULL. */
static struct otlp_batch *find_waiting(struct otlp_line *line, enum place place,
                                       struct otlp_batch **previous)
{
    *previous = batch_in_use(line);
    struct otlp_batch *batch = *bytes_in(line, place) == 0 ? NULL : *link_after(line, *previous);
    for (; batch != NULL && place_of(batch) != place; batch = batch->next) {
        *previous = batch;
    }
    return batch;
}

/* Drops the oldest batches of any signal, except those in use. */
static void shrink_to(struct otlp_queue *queue, enum place place, uint64_t max_bytes)
{
    while (total_bytes(queue, place) > max_bytes) {
        struct otlp_line *line = NULL;
        struct otlp_batch *before_oldest = NULL;
        uint64_t oldest = UINT64_MAX;
        for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
            struct otlp_batch *previous = NULL;
            const struct otlp_batch *batch = find_waiting(&queue->lines[signal], place, &previous);
            if (batch != NULL && batch->serial < oldest) {
                oldest = batch->serial;
                line = &queue->lines[signal];
                before_oldest = previous;
            }
        }
        if (line == NULL) {
            return;
        }
        line->stats.dropped[OTLP_DROP_QUEUE_FULL] += remove_after(queue, line, before_oldest);
    }
}

static void make_disk_room(struct otlp_queue *queue, const struct otlp_batch *batch)
{
    if (queue->spool != NULL && otlp_spool_cost(batch) <= queue->max_disk_bytes) {
        shrink_to(queue, PLACE_DISK, queue->max_disk_bytes - otlp_spool_cost(batch));
    }
}

/* Puts a batch in line, and on disk if there is room. Returns it, since it may have moved. */
static struct otlp_batch *store_after(struct otlp_queue *queue, struct otlp_line *line,
                                      struct otlp_batch *previous, struct otlp_batch *batch)
{
    if (queue->spool != NULL &&
        total_bytes(queue, PLACE_DISK) + otlp_spool_cost(batch) <= queue->max_disk_bytes) {
        line->stats.disk_errors += !otlp_spool_write(queue->spool, signal_of(queue, line), batch);
    }
    /* The first in line would only have to be read back. */
    struct otlp_batch *stub = batch->file != 0 && previous != NULL ? mem_alloc(sizeof *stub) : NULL;
    if (stub != NULL) {
        *stub = *batch;
        stub->is_stub = true;
        mem_free(batch);
        batch = stub;
    }
    insert_after(line, previous, batch);
    return batch;
}

/* Gives what the disk refused earlier another try, as far as the first that fails again. */
static void store_stragglers(struct otlp_queue *queue, struct otlp_line *line)
{
    struct otlp_batch *previous = NULL;
    while (queue->spool != NULL && find_waiting(line, PLACE_MEMORY, &previous) != NULL &&
           store_after(queue, line, previous, take_after(line, previous))->file != 0) {
    }
}

static void on_found(void *context, enum otlp_signal signal, struct otlp_batch *stub)
{
    struct otlp_queue *queue = context;
    struct otlp_line *line = &queue->lines[signal];
    if (line->is_off) {
        mem_free(stub);
        return;
    }
    stub->serial = ++queue->serial;
    line->stats.accepted += stub->items;
    insert_after(line, line->last, stub);
}

bool otlp_queue_open_spool(struct otlp_queue *queue, const char *folder, uint64_t max_bytes,
                           struct error *err)
{
    queue->max_disk_bytes = max_bytes;
    queue->spool = otlp_spool_open(folder, err);
    if (queue->spool == NULL || !otlp_spool_list(queue->spool, on_found, queue, err)) {
        return false;
    }
    shrink_to(queue, PLACE_DISK, max_bytes);
    return true;
}

bool otlp_queue_is_crowded(const struct otlp_queue *queue, enum otlp_signal signal)
{
    const struct otlp_stats *stats = &queue->lines[signal].stats;
    return stats->queued_bytes > queue->max_bytes / 4 ||
           stats->disk_bytes > queue->max_disk_bytes / 4;
}

enum otlp_load otlp_queue_load(struct otlp_queue *queue, enum otlp_signal signal)
{
    struct otlp_line *line = &queue->lines[signal];
    if (!line->first->is_stub) {
        return OTLP_LOAD_READY;
    }
    enum error_kind failure = ERROR_KIND_NONE;
    struct otlp_batch *whole = otlp_spool_read(queue->spool, signal, line->first, &failure);
    if (whole != NULL) {
        mem_free(take_after(line, NULL));
        insert_after(line, NULL, whole);
        return OTLP_LOAD_READY;
    }
    line->stats.disk_errors += failure == ERROR_KIND_IO;
    line->read_failures += failure == ERROR_KIND_IO;
    if (failure != ERROR_KIND_CORRUPT && line->read_failures < MAX_READ_FAILURES) {
        return OTLP_LOAD_LATER;
    }
    otlp_queue_drop(queue, signal, OTLP_DROP_DAMAGED);
    return OTLP_LOAD_DROPPED;
}

static void count_unpacked(struct otlp_queue *queue, struct otlp_line *line,
                           const struct otlp_batch_list *list)
{
    line->stats.dropped[OTLP_DROP_TOO_LARGE] += list->too_large;
    line->stats.dropped[OTLP_DROP_NO_MEMORY] += list->no_memory;
    line->stats.dropped[OTLP_DROP_DAMAGED] += list->damaged;
    queue->changed |= list->too_large + list->no_memory + list->damaged > 0;
}

void otlp_queue_add(struct otlp_queue *queue, enum otlp_signal signal,
                    const struct otlp_batch_list *list, uint64_t now_ms)
{
    struct otlp_line *line = &queue->lines[signal];
    line->stats.accepted += list->too_large + list->no_memory;
    count_unpacked(queue, line, list);
    for (struct otlp_batch *batch = list->first, *next = NULL; batch != NULL; batch = next) {
        next = batch->next;
        make_disk_room(queue, batch);
        struct otlp_batch *previous = line->last;
        batch->serial = queue->serial;
        batch->queued_ms = now_ms;
        line->stats.accepted += batch->items;
        batch = store_after(queue, line, previous, batch);
        if (batch->file != 0) {
            store_stragglers(queue, line);
        } else if (bytes_of(batch) > queue->max_bytes) {
            /* One that can never fit must not push the others out first. */
            line->stats.dropped[OTLP_DROP_QUEUE_FULL] += remove_after(queue, line, previous);
        }
    }
    shrink_to(queue, PLACE_MEMORY, queue->max_bytes);
}

void otlp_queue_supersede(struct otlp_queue *queue, enum otlp_signal signal, uint64_t kept)
{
    struct otlp_line *line = &queue->lines[signal];
    struct otlp_batch *previous = batch_in_use(line);
    for (struct otlp_batch *batch = *link_after(line, previous), *next = NULL; batch != NULL;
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
        previous = store_after(queue, line, previous, part);
    }
    (void)remove_after(queue, line, NULL);
    count_unpacked(queue, line, parts);
    shrink_to(queue, PLACE_MEMORY, queue->max_bytes);
}

void otlp_queue_deinit(struct otlp_queue *queue)
{
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        queue->lines[signal].sending = false;
        store_stragglers(queue, &queue->lines[signal]);
    }
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        struct otlp_line *line = &queue->lines[signal];
        uint64_t kept = 0;
        uint64_t disk_bytes = line->stats.disk_bytes;
        while (line->first != NULL) {
            struct otlp_batch *batch = take_after(line, NULL);
            *(batch->file != 0 ? &kept : &line->stats.dropped[OTLP_DROP_SHUTDOWN]) += batch->items;
            mem_free(batch);
        }
        line->stats.queued = kept;
        line->stats.disk_bytes = disk_bytes;
    }
    otlp_spool_close(queue->spool);
    queue->spool = NULL;
}
