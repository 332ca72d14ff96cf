/* sender.h: sends one signal's line of the queue in order, and waits after failures. OTLP forbids
 * sending a rejected batch again, so after a rejection empty requests find out whether the next
 * would fare any better. Its owner has the timer and reads the clock. */
#ifndef EXPORTERS_OTLP_SENDER_H
#define EXPORTERS_OTLP_SENDER_H

#include "exporters/http/client.h"
#include "exporters/otlp/post.h"
#include "exporters/otlp/queue.h"

struct otlp_sender {
    /* The owner sets these in a zeroed sender, which must not move. */
    void *owner;
    enum otlp_signal signal;
    const struct otlp_codec *codec;
    struct otlp_queue *queue;
    struct http_client *client;

    struct otlp_line *line;
    struct otlp_post post;
    struct otlp_destination next; /* Takes over once no request is under way. */
    bool has_next;
    uint64_t retry_for_ms;
    uint64_t now_ms;
    uint64_t attempt_serial; /* Of the batch that was sent last. */
    uint64_t attempt_ms;
    uint64_t failures; /* In a row. The next three hold while there are any. */
    uint64_t failing_since_ms;
    uint64_t next_attempt_ms;
    bool has_outlasted;      /* They have gone on for `retry_for_ms`. */
    bool owes_all_clear;     /* One of them was logged. */
    uint64_t probe_until_ms; /* Requests are empty until then, or until one gets */
    int refused_status;      /* another answer than this. */
    bool is_probe;           /* The last request was empty. */
    uint64_t window_end_ms;
    int warnings; /* In this window. */
    int warned_status;
};

/* It needs otlp_sender_deinit after a failure too. The client's callback gets the sender. */
bool otlp_sender_init(struct otlp_sender *sender, const struct otlp_options *options,
                      struct error *err);

/* Takes over `destination`, and sends what is queued there too. A signal that is turned off has no
 * destination, and finishes with the old one. */
void otlp_sender_change(struct otlp_sender *sender, const struct otlp_options *options,
                        struct otlp_destination *destination);

/* Does what is due. Returns when that will next be, unless the line changes, or UINT64_MAX. */
uint64_t otlp_sender_advance(struct otlp_sender *sender, uint64_t now_ms);

/* Takes the result of the request that was under way. */
void otlp_sender_finish(struct otlp_sender *sender, CURLcode result, uint64_t now_ms);

/* Aborts the request under way. Accepts a zeroed sender. */
void otlp_sender_deinit(struct otlp_sender *sender);

#endif
