#include "exporters/otlp/sender.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "exporters/otlp/retry.h"

enum { GRACE_MS = 100, WARNING_WINDOW_MS = 60000, WARNINGS_PER_WINDOW = 3 };

/* Then a batch is risked, in case the receiver refuses empty requests only. */
enum { PROBING_MS = 10 * 60 * 1000 };

/* In each window, a few warnings, and none for the status that the one before it had. Returns
 * whether this one was logged. */
static bool warn(struct otlp_sender *sender, const struct otlp_outcome *outcome, const char *effect)
{
    if (sender->now_ms >= sender->window_end_ms) {
        sender->window_end_ms = sender->now_ms + WARNING_WINDOW_MS;
        sender->warnings = 0;
    } else if (sender->warnings == WARNINGS_PER_WINDOW ||
               sender->warned_status == outcome->status) {
        return false;
    }
    sender->warnings++;
    sender->warned_status = outcome->status;
    log_warning("%s: %s (%s)", sender->post.destination.shown.data, outcome->remark, effect);
    return true;
}

static bool batches_expire(const struct otlp_sender *sender)
{
    return sender->queue->spool == NULL;
}

/* The time runs for all waiting batches at once, and only while the receiver fails. With a spool it
 * runs out once, and only ends the waiting of others. */
static uint64_t expiry_ms(const struct otlp_sender *sender)
{
    uint64_t since = sender->failing_since_ms;
    if (!batches_expire(sender)) {
        return sender->has_outlasted ? UINT64_MAX : since + sender->retry_for_ms;
    }
    uint64_t queued = sender->line->first->queued_ms;
    return (queued > since ? queued : since) + sender->retry_for_ms;
}

static void expire(struct otlp_sender *sender)
{
    while (sender->line->first != NULL && expiry_ms(sender) <= sender->now_ms) {
        sender->has_outlasted = true;
        sender->queue->changed = true;
        if (batches_expire(sender)) {
            otlp_queue_drop(sender->queue, sender->signal, OTLP_DROP_EXPIRED);
        }
    }
}

static uint16_t draw_jitter(void)
{
    struct hash_key key = hash_random_key();
    uint64_t moment = uv_hrtime();
    return (uint16_t)hash_bytes(&key, &moment, sizeof moment);
}

static void back_off(struct otlp_sender *sender, const struct otlp_outcome *outcome)
{
    if (sender->failures++ == 0) {
        sender->failing_since_ms = sender->attempt_ms;
    }
    uint64_t life_ms = batches_expire(sender) ? sender->retry_for_ms : UINT64_MAX;
    sender->next_attempt_ms =
        sender->now_ms +
        otlp_retry_delay_ms(sender->failures, outcome->retry_after_s, life_ms, draw_jitter());
    sender->owes_all_clear |= warn(sender, outcome, life_ms > 0 ? "will retry" : "retries are off");
    sender->queue->changed = true;
    expire(sender);
}

static void split(struct otlp_sender *sender, const struct otlp_outcome *outcome)
{
    struct otlp_batch_list parts = {0};
    otlp_batch_split(sender->codec, sender->line->first, &parts);
    const char *effect = parts.first != NULL ? "sending smaller requests" : "dropped";
    otlp_queue_replace(sender->queue, sender->signal, &parts);
    (void)warn(sender, outcome, effect);
}

static void settle(struct otlp_sender *sender, const struct otlp_outcome *outcome,
                   uint64_t rejected)
{
    uint64_t items = sender->line->first->items;
    otlp_queue_settle(sender->queue, sender->signal, rejected);
    if (*outcome->remark != '\0') {
        char effect[96];
        (void)snprintf(effect, sizeof effect, "%" PRIu64 " of %" PRIu64 " %s rejected",
                       rejected < items ? rejected : items, items, sender->codec->items);
        bool was_logged = warn(sender, outcome, effect);
        sender->owes_all_clear |= was_logged && outcome->status >= 300;
    } else if (sender->owes_all_clear) {
        sender->owes_all_clear = false;
        log_info("%s: delivering again", sender->post.destination.shown.data);
    }
}

static void conclude(struct otlp_sender *sender, const struct otlp_outcome *outcome)
{
    enum otlp_verdict verdict = otlp_retry_verdict(outcome->status, outcome->reply_too_large);
    sender->line->sending = false;
    if (verdict == OTLP_VERDICT_RETRY ||
        (sender->is_probe && outcome->status == sender->refused_status)) {
        back_off(sender, outcome);
        return;
    }
    sender->probe_until_ms = 0;
    if (sender->is_probe) {
        return; /* The failures stand: a relay can take an empty request and still refuse data. */
    }
    if (verdict == OTLP_VERDICT_SPLIT) {
        split(sender, outcome);
    } else {
        settle(sender, outcome, verdict == OTLP_VERDICT_DELIVERED ? outcome->rejected : UINT64_MAX);
    }
    if (verdict == OTLP_VERDICT_SUSPECT || verdict == OTLP_VERDICT_BARRED) {
        sender->probe_until_ms = sender->now_ms + PROBING_MS;
        sender->refused_status = outcome->status;
    }
    if (verdict == OTLP_VERDICT_BARRED) {
        back_off(sender, outcome);
    } else {
        sender->failures = 0;
        sender->has_outlasted = false;
    }
}

void otlp_sender_finish(struct otlp_sender *sender, CURLcode result, uint64_t now_ms)
{
    sender->now_ms = now_ms;
    struct otlp_outcome outcome = otlp_post_finish(&sender->post, result);
    conclude(sender, &outcome);
}

static void attempt(struct otlp_sender *sender)
{
    struct otlp_line *line = sender->line;
    sender->attempt_ms = sender->now_ms;
    enum otlp_load load = otlp_queue_load(sender->queue, sender->signal);
    if (load == OTLP_LOAD_LATER) {
        back_off(sender, &(struct otlp_outcome){.remark = "a batch cannot be read from queue_dir"});
    }
    if (load != OTLP_LOAD_READY) {
        return;
    }
    line->sending = true;
    line->stats.retries += sender->failures > 0;
    sender->attempt_serial = line->first->serial;
    sender->is_probe = sender->now_ms < sender->probe_until_ms;
    otlp_post_renew(&sender->post, sender->failures > 0, sender->now_ms);
    if (!otlp_post_prepare(&sender->post, sender->is_probe ? NULL : line->first, sender) ||
        !http_client_start(sender->client, sender->post.transfer)) {
        conclude(sender, &(struct otlp_outcome){.remark = "out of memory"});
    }
}

/* libcurl keeps the timeout, but can lose track of a transfer when memory runs out. */
static uint64_t abandon_ms(const struct otlp_sender *sender)
{
    return sender->attempt_ms + (uint64_t)sender->post.destination.timeout_ms + GRACE_MS;
}

static uint64_t due_ms(const struct otlp_sender *sender)
{
    if (sender->line->first == NULL) {
        return UINT64_MAX;
    }
    if (sender->line->sending) {
        return abandon_ms(sender);
    }
    if (sender->failures == 0) {
        return sender->now_ms;
    }
    uint64_t expiry = expiry_ms(sender);
    return expiry < sender->next_attempt_ms ? expiry : sender->next_attempt_ms;
}

void otlp_sender_change(struct otlp_sender *sender, const struct otlp_options *options,
                        struct otlp_destination *destination)
{
    sender->line->is_off = options->signals[sender->signal].is_off;
    sender->retry_for_ms = (uint64_t)(options->retry_for_ns / NS_PER_MS);
    if (!sender->line->is_off) {
        otlp_destination_deinit(&sender->next);
        sender->next = *destination;
        sender->has_next = true;
        *destination = (struct otlp_destination){0};
    }
}

/* The change may be the cure for a failure, so the next attempt is made at once. */
static void move_on(struct otlp_sender *sender)
{
    otlp_post_deinit(&sender->post);
    sender->post.destination = sender->next;
    sender->next = (struct otlp_destination){0};
    sender->has_next = false;
    sender->next_attempt_ms = sender->now_ms;
    sender->probe_until_ms = 0;
    sender->window_end_ms = 0;
}

uint64_t otlp_sender_advance(struct otlp_sender *sender, uint64_t now_ms)
{
    const struct otlp_line *line = sender->line;
    sender->now_ms = now_ms;
    if (line->sending && abandon_ms(sender) <= now_ms) {
        /* A transfer that never began would still show the status of the one before it. */
        http_client_cancel(sender->client, sender->post.transfer);
        otlp_post_abandon(&sender->post);
        conclude(sender, &(struct otlp_outcome){.remark = "the request timed out"});
    }
    if (sender->has_next && !line->sending) {
        move_on(sender);
    }
    if (line->first != NULL && !line->sending) {
        if (sender->failures == 0 || sender->next_attempt_ms <= now_ms) {
            attempt(sender);
        } else {
            expire(sender);
        }
    }
    return due_ms(sender);
}

bool otlp_sender_init(struct otlp_sender *sender, const struct otlp_options *options,
                      struct error *err)
{
    sender->line = &sender->queue->lines[sender->signal];
    sender->line->is_off = options->signals[sender->signal].is_off;
    sender->retry_for_ms = (uint64_t)(options->retry_for_ns / NS_PER_MS);
    return sender->line->is_off || otlp_post_init(&sender->post, options, sender->signal, err);
}

void otlp_sender_deinit(struct otlp_sender *sender)
{
    if (sender->line != NULL && sender->line->sending) {
        http_client_cancel(sender->client, sender->post.transfer);
    }
    otlp_post_deinit(&sender->post);
    otlp_destination_deinit(&sender->next);
}
