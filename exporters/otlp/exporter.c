#include "exporters/otlp/exporter.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/timestamp.h"
#include "exporters/http/client.h"
#include "exporters/libraries.h"
#include "exporters/otlp/metrics.h"
#include "exporters/otlp/post.h"
#include "exporters/otlp/queue.h"
#include "exporters/otlp/retry.h"
#include "exporters/otlp/spans.h"

enum { GRACE_MS = 100, WARNING_WINDOW_MS = 60000, WARNINGS_PER_WINDOW = 3 };

static const struct otlp_codec *const codecs[OTLP_SIGNAL_COUNT] = {
    [OTLP_SIGNAL_METRICS] = &otlp_metrics_codec,
    [OTLP_SIGNAL_SPANS] = &otlp_spans_codec,
};

/* Sends the line of one signal. */
struct sender {
    struct otlp_exporter *exporter;
    enum otlp_signal signal;
    struct otlp_line *line;
    struct otlp_post post;
    uint64_t attempt_serial; /* Of the batch that was sent last. */
    uint64_t attempt_ms;
    uint64_t failures; /* In a row. The next two hold while there are any. */
    uint64_t failing_since_ms;
    uint64_t next_attempt_ms;
    uint64_t window_end_ms;
    int warnings; /* In this window. */
    int warned_status;
};

struct otlp_exporter {
    uv_timer_t timer; /* Starts every request and calls on_change. */
    struct otlp_destination destination;
    struct otlp_builder resource_storage;
    Otlp__Resource *resource;
    uint64_t retry_for_ms;
    bool is_delta;
    void (*on_change)(void *context);
    void *context;
    struct http_client *client;
    struct otlp_queue queue;
    struct sender senders[OTLP_SIGNAL_COUNT];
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

/* In each window, a few warnings, and none for the status that the one before it had. */
static void warn(struct sender *sender, const struct otlp_outcome *outcome, const char *effect)
{
    uint64_t now = now_ms(sender->exporter);
    if (now >= sender->window_end_ms) {
        sender->window_end_ms = now + WARNING_WINDOW_MS;
        sender->warnings = 0;
    } else if (sender->warnings == WARNINGS_PER_WINDOW ||
               sender->warned_status == outcome->status) {
        return;
    }
    sender->warnings++;
    sender->warned_status = outcome->status;
    log_warning("%s%s: %s (%s)", sender->exporter->destination.base.data,
                codecs[sender->signal]->path, outcome->remark, effect);
}

/* The time runs for all waiting batches at once, and only while the receiver fails. */
static uint64_t expiry_ms(const struct sender *sender, const struct otlp_batch *batch)
{
    uint64_t since = sender->failing_since_ms;
    return (batch->queued_ms > since ? batch->queued_ms : since) + sender->exporter->retry_for_ms;
}

static void expire(struct sender *sender)
{
    const struct otlp_line *line = sender->line;
    while (line->first != NULL && expiry_ms(sender, line->first) <= now_ms(sender->exporter)) {
        otlp_queue_drop(&sender->exporter->queue, sender->signal, OTLP_DROP_EXPIRED);
    }
}

static uint16_t draw_jitter(void)
{
    struct hash_key key = hash_random_key();
    uint64_t moment = uv_hrtime();
    return (uint16_t)hash_bytes(&key, &moment, sizeof moment);
}

static void back_off(struct sender *sender, const struct otlp_outcome *outcome)
{
    const struct otlp_exporter *exporter = sender->exporter;
    if (sender->failures++ == 0) {
        sender->failing_since_ms = sender->attempt_ms;
    }
    sender->next_attempt_ms =
        now_ms(exporter) + otlp_retry_delay_ms(sender->failures, outcome->retry_after_s,
                                               exporter->retry_for_ms, draw_jitter());
    warn(sender, outcome, exporter->retry_for_ms > 0 ? "will retry" : "retries are off");
    expire(sender);
}

static void split(struct sender *sender, const struct otlp_outcome *outcome)
{
    struct otlp_batch_list parts = {0};
    otlp_batch_split(codecs[sender->signal], sender->line->first, &parts);
    otlp_queue_replace(&sender->exporter->queue, sender->signal, &parts);
    warn(sender, outcome, parts.first != NULL ? "sending smaller requests" : "dropped");
}

static void settle(struct sender *sender, const struct otlp_outcome *outcome, uint64_t rejected)
{
    uint64_t items = sender->line->first->items;
    otlp_queue_settle(&sender->exporter->queue, sender->signal, rejected);
    if (*outcome->remark != '\0') {
        char effect[96];
        (void)snprintf(effect, sizeof effect, "%" PRIu64 " of %" PRIu64 " %s rejected",
                       rejected < items ? rejected : items, items, codecs[sender->signal]->items);
        warn(sender, outcome, effect);
    }
}

static void conclude(struct sender *sender, const struct otlp_outcome *outcome)
{
    enum otlp_verdict verdict = otlp_retry_verdict(outcome->status, outcome->reply_too_large);
    sender->line->sending = false;
    if (verdict == OTLP_VERDICT_RETRY) {
        back_off(sender, outcome);
        return;
    }
    sender->failures = 0;
    if (verdict == OTLP_VERDICT_SPLIT) {
        split(sender, outcome);
    } else {
        settle(sender, outcome, verdict == OTLP_VERDICT_REJECTED ? UINT64_MAX : outcome->rejected);
    }
}

static void on_done(void *owner, CURLcode result)
{
    struct sender *sender = owner;
    struct otlp_outcome outcome = otlp_post_finish(&sender->post, result);
    conclude(sender, &outcome);
    wake(sender->exporter);
}

static void attempt(struct sender *sender)
{
    struct otlp_line *line = sender->line;
    line->sending = true;
    line->stats.retries += sender->failures > 0;
    sender->attempt_serial = line->first->serial;
    sender->attempt_ms = now_ms(sender->exporter);
    otlp_post_prepare(&sender->post, line->first);
    if (!http_client_start(sender->exporter->client, sender->post.transfer)) {
        conclude(sender, &(struct otlp_outcome){.remark = "out of memory"});
    }
}

/* libcurl keeps the timeout, but can lose track of a transfer when memory runs out. */
static uint64_t abandon_ms(const struct sender *sender)
{
    return sender->attempt_ms + (uint64_t)sender->exporter->destination.timeout_ms + GRACE_MS;
}

static void advance(struct sender *sender)
{
    struct otlp_exporter *exporter = sender->exporter;
    const struct otlp_line *line = sender->line;
    if (line->sending && abandon_ms(sender) <= now_ms(exporter)) {
        http_client_cancel(exporter->client, sender->post.transfer);
        on_done(sender, CURLE_OPERATION_TIMEDOUT);
    }
    if (line->first == NULL || line->sending) {
        return;
    }
    if (sender->failures == 0 || sender->next_attempt_ms <= now_ms(exporter)) {
        attempt(sender);
    } else {
        expire(sender);
    }
}

/* When `advance` next has something to do, or UINT64_MAX. */
static uint64_t due_ms(const struct sender *sender)
{
    const struct otlp_line *line = sender->line;
    if (line->first == NULL) {
        return UINT64_MAX;
    }
    if (line->sending) {
        return abandon_ms(sender);
    }
    uint64_t expiry = expiry_ms(sender, line->first);
    return expiry < sender->next_attempt_ms ? expiry : sender->next_attempt_ms;
}

static void on_timer(uv_timer_t *timer)
{
    struct otlp_exporter *exporter = timer->data;
    uint64_t due = UINT64_MAX;
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        advance(&exporter->senders[signal]);
        uint64_t next = due_ms(&exporter->senders[signal]);
        due = next < due ? next : due;
    }
    if (due != UINT64_MAX) {
        uint64_t now = now_ms(exporter);
        (void)uv_timer_start(timer, on_timer, due > now ? due - now : 0, 0);
    }
    bool changed = exporter->queue.changed;
    exporter->queue.changed = false;
    /* Last, because the callback may close the exporter. */
    if (changed && exporter->on_change != NULL) {
        exporter->on_change(exporter->context);
    }
}

static bool set_up(struct otlp_exporter *exporter, const struct otlp_options *options,
                   struct error *err)
{
    if (!otlp_destination_init(&exporter->destination, options, err) ||
        !otlp_destination_load_roots(&exporter->destination, err)) {
        return false;
    }
    exporter->retry_for_ms = (uint64_t)(options->retry_for_ns / NS_PER_MS);
    exporter->queue.max_bytes = options->queue_bytes;
    exporter->is_delta = options->is_delta;
    exporter->on_change = options->on_change;
    exporter->context = options->context;
    exporter->resource = otlp_builder_resource(&exporter->resource_storage, options->resource,
                                               options->resource_count);
    exporter->client = http_client_open(exporter->timer.loop, on_done);
    bool ready = exporter->resource != NULL && exporter->client != NULL;
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT && ready; signal++) {
        struct sender *sender = &exporter->senders[signal];
        sender->exporter = exporter;
        sender->signal = signal;
        sender->line = &exporter->queue.lines[signal];
        ready = codecs[signal] == NULL ||
                otlp_post_init(&sender->post, &exporter->destination, codecs[signal]->path, sender);
    }
    return ready || error_no_memory(err);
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

static size_t next_run(size_t left)
{
    return left < OTLP_BATCH_MAX_ITEMS ? left : OTLP_BATCH_MAX_ITEMS;
}

static void enqueue(struct otlp_exporter *exporter, enum otlp_signal signal,
                    const ProtobufCMessage *request, size_t items)
{
    struct otlp_batch_list list = {0};
    otlp_batch_pack(codecs[signal], request, items, &list);
    /* The loop's clock stands still while its thread encodes, and before the loop first runs. */
    uv_update_time(exporter->timer.loop);
    otlp_queue_add(&exporter->queue, signal, &list, now_ms(exporter));
    wake(exporter);
}

void otlp_exporter_send_metrics(struct otlp_exporter *exporter, const struct snapshot *snapshot)
{
    size_t total = otlp_metrics_count(snapshot);
    if (total == 0) {
        return;
    }
    /* A snapshot that is getting through is finished. Otherwise, on a link too slow for the
     * interval, the last metrics would never be sent. No batch has the serial 0. */
    const struct sender *sender = &exporter->senders[OTLP_SIGNAL_METRICS];
    if (!exporter->is_delta) {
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

struct otlp_stats otlp_exporter_stats(const struct otlp_exporter *exporter, enum otlp_signal signal)
{
    struct otlp_stats stats = exporter->queue.lines[signal].stats;
    stats.is_overdue = stats.dropped[OTLP_DROP_EXPIRED] > 0 && stats.queued == 0;
    stats.is_crowded =
        stats.queued_bytes > exporter->queue.max_bytes / 4 && stats.dropped[OTLP_DROP_EXPIRED] == 0;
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
        struct otlp_post *post = &exporter->senders[signal].post;
        if (exporter->queue.lines[signal].sending) {
            http_client_cancel(exporter->client, post->transfer);
        }
        otlp_post_deinit(post);
    }
    http_client_close(exporter->client);
    otlp_queue_deinit(&exporter->queue);
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT && last != NULL; signal++) {
        last[signal] = exporter->queue.lines[signal].stats;
    }
    otlp_builder_deinit(&exporter->resource_storage);
    otlp_destination_deinit(&exporter->destination);
    libraries_release();
    uv_close((uv_handle_t *)&exporter->timer, on_closed);
}
