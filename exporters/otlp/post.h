/* post.h: one signal's requests, one at a time. */
#ifndef EXPORTERS_OTLP_POST_H
#define EXPORTERS_OTLP_POST_H

#include "exporters/otlp/batch.h"
#include "exporters/otlp/outcome.h"

struct otlp_post {
    struct otlp_destination destination;
    CURL *transfer; /* NULL until a request needs it. */
    uint8_t *plain; /* The body under way, if it is sent without compression. */
    struct buffer reply;
    bool reply_too_large;
    char curl_error[CURL_ERROR_SIZE];
};

/* Fills a zeroed post, which must not move, and needs otlp_post_deinit after a failure too. */
bool otlp_post_init(struct otlp_post *post, const struct otlp_options *options,
                    enum otlp_signal signal, struct error *err);

/* Takes up renewed files (see otlp_destination_renew). No request may be under way. */
void otlp_post_renew(struct otlp_post *post, bool is_failing, uint64_t now_ms);

/* Readies the transfer, which borrows the batch until it ends. With NULL for a batch the request
 * is empty. `owner` becomes its CURLOPT_PRIVATE. False when memory runs out. */
bool otlp_post_prepare(struct otlp_post *post, const struct otlp_batch *batch, void *owner);

struct otlp_outcome otlp_post_finish(struct otlp_post *post, CURLcode result);

/* Instead of otlp_post_finish, for a request that was cancelled. */
void otlp_post_abandon(struct otlp_post *post);

void otlp_post_deinit(struct otlp_post *post);

#endif
