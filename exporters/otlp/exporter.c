#include "exporters/otlp/exporter.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "exporters/libraries.h"
#include "exporters/otlp/logs.h"
#include "exporters/otlp/metrics.h"
#include "exporters/otlp/sender.h"
#include "exporters/otlp/spans.h"

enum { FULL_WARNING_MS = 60000 };

static const struct otlp_codec *const codecs[OTLP_SIGNAL_COUNT] = {
    [OTLP_SIGNAL_METRICS] = &otlp_metrics_codec,
    [OTLP_SIGNAL_SPANS] = &otlp_spans_codec,
    [OTLP_SIGNAL_LOGS] = &otlp_logs_codec,
};

struct otlp_exporter {
    uv_timer_t timer; /* Starts every request and calls on_change. */
    struct otlp_builder resource_storage;
    Otlp__Resource *resource;
    char *folder; /* Of the disk queue, or NULL. */
    bool is_delta;
    size_t max_request_bytes;
    bool supersedes;
    uint64_t warned_full; /* Items dropped for want of room, as of the last warning. */
    uint64_t next_full_warning_ms;
    void (*on_change)(void *context);
    void *context;
    struct http_client *client;
    struct otlp_queue queue;
    struct otlp_sender senders[OTLP_SIGNAL_COUNT];
};

struct otlp_change {
    struct otlp_builder resource_storage;
    Otlp__Resource *resource;
    struct otlp_destination destinations[OTLP_SIGNAL_COUNT];
};

static void on_timer(uv_timer_t *timer);

static uint64_t now_ms(const struct otlp_exporter *exporter)
{
    return uv_now(exporter->timer.loop);
}

static void wake(struct otlp_exporter *exporter)
{
    (void)uv_timer_start(&exporter->timer, on_timer, 0, 0);
}

static void on_done(void *owner, CURLcode result)
{
    struct otlp_sender *sender = owner;
    otlp_sender_finish(sender, result, now_ms(sender->owner));
    wake(sender->owner);
}

static void warn_if_full(struct otlp_exporter *exporter)
{
    uint64_t dropped = 0;
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        dropped += exporter->queue.lines[signal].stats.dropped[OTLP_DROP_QUEUE_FULL];
    }
    if (dropped > exporter->warned_full && now_ms(exporter) >= exporter->next_full_warning_ms) {
        log_warning("the OTLP queue is full, and drops its oldest items (%" PRIu64 " so far)",
                    dropped);
        exporter->warned_full = dropped;
        exporter->next_full_warning_ms = now_ms(exporter) + FULL_WARNING_MS;
    }
}

static void on_timer(uv_timer_t *timer)
{
    struct otlp_exporter *exporter = timer->data;
    uint64_t due = UINT64_MAX;
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        uint64_t next = otlp_sender_advance(&exporter->senders[signal], now_ms(exporter));
        due = next < due ? next : due;
    }
    if (due != UINT64_MAX) {
        uint64_t now = now_ms(exporter);
        (void)uv_timer_start(timer, on_timer, due > now ? due - now : 0, 0);
    }
    warn_if_full(exporter);
    bool changed = exporter->queue.changed;
    exporter->queue.changed = false;
    /* Last, because the callback may close the exporter. */
    if (changed && exporter->on_change != NULL) {
        exporter->on_change(exporter->context);
    }
}

static void log_stored(const struct otlp_exporter *exporter, const char *fate)
{
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        uint64_t queued = exporter->queue.lines[signal].stats.queued;
        if (queued > 0) {
            log_info("queue_dir %s: %" PRIu64 " %s %s", exporter->folder, queued,
                     codecs[signal]->items, fate);
        }
    }
}

static bool open_spool(struct otlp_exporter *exporter, const struct otlp_options *options,
                       struct error *err)
{
    exporter->folder = mem_strdup(options->queue_dir);
    if (exporter->folder == NULL) {
        return error_no_memory(err);
    }
    if (!otlp_queue_open_spool(&exporter->queue, exporter->folder, options->queue_dir_bytes, err)) {
        return false;
    }
    log_stored(exporter, "are left from before");
    wake(exporter);
    return true;
}

static bool set_up(struct otlp_exporter *exporter, const struct otlp_options *options,
                   struct error *err)
{
    exporter->queue.max_bytes = options->queue_bytes;
    exporter->max_request_bytes = options->max_request_bytes;
    exporter->is_delta = options->is_delta;
    exporter->supersedes = !options->is_delta && options->queue_dir == NULL;
    exporter->on_change = options->on_change;
    exporter->context = options->context;
    exporter->resource = otlp_builder_resource(&exporter->resource_storage, options->resource,
                                               options->resource_count);
    exporter->client = http_client_open(exporter->timer.loop, on_done);
    bool ok = (exporter->resource != NULL && exporter->client != NULL) || error_no_memory(err);
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT && ok; signal++) {
        exporter->senders[signal] = (struct otlp_sender){.owner = exporter,
                                                         .signal = signal,
                                                         .codec = codecs[signal],
                                                         .queue = &exporter->queue,
                                                         .client = exporter->client};
        ok = otlp_sender_init(&exporter->senders[signal], options, err);
    }
    return ok && (options->queue_dir == NULL || open_spool(exporter, options, err));
}

struct otlp_exporter *otlp_exporter_open(uv_loop_t *loop, const struct otlp_options *options,
                                         struct error *err)
{
    struct otlp_exporter *exporter = mem_zalloc(sizeof *exporter);
    if (exporter == NULL) {
        error_no_memory(err);
        return NULL;
    }
    if (!libraries_acquire(err)) {
        mem_free(exporter);
        return NULL;
    }
    (void)uv_timer_init(loop, &exporter->timer);
    exporter->timer.data = exporter;
    if (!set_up(exporter, options, err)) {
        otlp_exporter_close(exporter, NULL);
        return NULL;
    }
    return exporter;
}

static bool can_take(const struct otlp_exporter *exporter, const struct otlp_options *options,
                     struct error *err)
{
    bool is_same_folder = text_equal_or_absent(exporter->folder, options->queue_dir);
    return (is_same_folder && exporter->is_delta == options->is_delta) ||
           error_set(err, ERROR_KIND_USAGE, "exporters.otlp: changing '%s' needs a restart",
                     is_same_folder ? "temporality" : "queue_dir");
}

struct otlp_change *otlp_exporter_prepare(const struct otlp_exporter *exporter,
                                          const struct otlp_options *options, struct error *err)
{
    struct otlp_change *change = mem_zalloc(sizeof *change);
    if (change == NULL) {
        error_no_memory(err);
        return NULL;
    }
    change->resource = otlp_builder_resource(&change->resource_storage, options->resource,
                                             options->resource_count);
    bool ok =
        (change->resource != NULL || error_no_memory(err)) && can_take(exporter, options, err);
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT && ok; signal++) {
        struct otlp_destination *destination = &change->destinations[signal];
        ok = options->signals[signal].is_off ||
             (otlp_destination_init(destination, options, signal, err) &&
              otlp_destination_load_roots(destination, err));
    }
    if (!ok) {
        otlp_change_discard(change);
        return NULL;
    }
    return change;
}

void otlp_exporter_change(struct otlp_exporter *exporter, const struct otlp_options *options,
                          struct otlp_change *change)
{
    struct otlp_builder old_storage = exporter->resource_storage;
    exporter->resource_storage = change->resource_storage;
    exporter->resource = change->resource;
    change->resource_storage = old_storage;
    exporter->queue.max_bytes = options->queue_bytes;
    exporter->queue.max_disk_bytes = options->queue_dir_bytes;
    exporter->max_request_bytes = options->max_request_bytes;
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        otlp_sender_change(&exporter->senders[signal], options, &change->destinations[signal]);
    }
    otlp_change_discard(change);
    wake(exporter);
}

void otlp_change_discard(struct otlp_change *change)
{
    if (change != NULL) {
        for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
            otlp_destination_deinit(&change->destinations[signal]);
        }
        otlp_builder_deinit(&change->resource_storage);
        mem_free(change);
    }
}

static bool is_on(const struct otlp_exporter *exporter, enum otlp_signal signal)
{
    return !exporter->queue.lines[signal].is_off;
}

static size_t next_run(size_t left)
{
    return left < OTLP_BATCH_MAX_ITEMS ? left : OTLP_BATCH_MAX_ITEMS;
}

static void enqueue(struct otlp_exporter *exporter, enum otlp_signal signal,
                    const ProtobufCMessage *request, size_t items)
{
    struct otlp_batch_list list = {.max_bytes = exporter->max_request_bytes};
    otlp_batch_pack(codecs[signal], request, items, &list);
    /* The loop's clock stands still while its thread encodes, and before the loop first runs. */
    uv_update_time(exporter->timer.loop);
    otlp_queue_add(&exporter->queue, signal, &list, now_ms(exporter));
    wake(exporter);
}

void otlp_exporter_send_metrics(struct otlp_exporter *exporter, const struct snapshot *snapshot)
{
    size_t total = otlp_metrics_count(snapshot);
    if (total == 0 || !is_on(exporter, OTLP_SIGNAL_METRICS)) {
        return;
    }
    /* A snapshot that is getting through is finished. Otherwise, on a link too slow for the
     * interval, the last metrics would never be sent. No batch has the serial 0. */
    const struct otlp_sender *sender = &exporter->senders[OTLP_SIGNAL_METRICS];
    if (exporter->supersedes) {
        otlp_queue_supersede(&exporter->queue, OTLP_SIGNAL_METRICS,
                             sender->failures == 0 ? sender->attempt_serial : 0);
    }
    exporter->queue.serial++;
    for (size_t first = 0; first < total; first += OTLP_BATCH_MAX_ITEMS) {
        struct otlp_builder builder = {0};
        size_t count = next_run(total - first);
        enqueue(exporter, OTLP_SIGNAL_METRICS,
                otlp_metrics_build(&builder, exporter->resource, snapshot, first, count), count);
        otlp_builder_deinit(&builder);
    }
}

void otlp_exporter_send_spans(struct otlp_exporter *exporter, const struct span_batch *batch)
{
    if (!is_on(exporter, OTLP_SIGNAL_SPANS)) {
        return;
    }
    const struct span_record *next = batch->first;
    exporter->queue.serial++;
    for (size_t first = 0; first < batch->count; first += OTLP_BATCH_MAX_ITEMS) {
        struct otlp_builder builder = {0};
        size_t count = next_run(batch->count - first);
        enqueue(exporter, OTLP_SIGNAL_SPANS,
                otlp_spans_build(&builder, exporter->resource, &next, count), count);
        otlp_builder_deinit(&builder);
    }
}

void otlp_exporter_send_logs(struct otlp_exporter *exporter, const struct log_batch *batch)
{
    if (!is_on(exporter, OTLP_SIGNAL_LOGS)) {
        return;
    }
    const struct log_record *next = batch->first;
    exporter->queue.serial++;
    for (size_t first = 0; first < batch->count; first += OTLP_BATCH_MAX_ITEMS) {
        struct otlp_builder builder = {0};
        size_t count = next_run(batch->count - first);
        enqueue(exporter, OTLP_SIGNAL_LOGS,
                otlp_logs_build(&builder, exporter->resource, &next, count), count);
        otlp_builder_deinit(&builder);
    }
}

struct otlp_stats otlp_exporter_stats(const struct otlp_exporter *exporter, enum otlp_signal signal)
{
    struct otlp_stats stats = exporter->queue.lines[signal].stats;
    bool has_outlasted = exporter->senders[signal].has_outlasted;
    stats.is_overdue = has_outlasted && exporter->folder != NULL;
    stats.is_crowded = !has_outlasted && otlp_queue_is_crowded(&exporter->queue, signal);
    return stats;
}

static void on_closed(uv_handle_t *timer)
{
    mem_free(timer->data);
}

void otlp_exporter_close(struct otlp_exporter *exporter, struct otlp_stats last[OTLP_SIGNAL_COUNT])
{
    if (exporter == NULL) {
        return;
    }
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        otlp_sender_deinit(&exporter->senders[signal]);
    }
    http_client_close(exporter->client);
    otlp_queue_deinit(&exporter->queue);
    log_stored(exporter, "are kept for the next start");
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT && last != NULL; signal++) {
        last[signal] = exporter->queue.lines[signal].stats;
    }
    otlp_builder_deinit(&exporter->resource_storage);
    mem_free(exporter->folder);
    libraries_release();
    uv_close((uv_handle_t *)&exporter->timer, on_closed);
}
