/* post.h: one signal's requests, one at a time, and what their replies say. */
#ifndef EXPORTERS_OTLP_POST_H
#define EXPORTERS_OTLP_POST_H

#include "exporters/otlp/batch.h"
#include "exporters/otlp/destination.h"

enum { OTLP_MAX_REPLY_BYTES = 4 * 1024 * 1024 };

struct otlp_post {
    CURL *transfer;
    struct buffer reply;
    bool reply_too_large;
    char curl_error[CURL_ERROR_SIZE];
};

struct otlp_outcome {
    int status; /* 0 if no reply came. */
    bool reply_too_large;
    int64_t retry_after_s;
    uint64_t rejected; /* By a partial success. */
    char remark[400];  /* For the operator; empty after a plain success. */
};

/* Fills a zeroed post, which must not move. `owner` becomes the transfer's CURLOPT_PRIVATE. */
bool otlp_post_init(struct otlp_post *post, const struct otlp_destination *destination,
                    const char *path, void *owner);

/* Readies the transfer. It borrows the batch until it ends. */
void otlp_post_prepare(struct otlp_post *post, const struct otlp_batch *batch);

struct otlp_outcome otlp_post_finish(struct otlp_post *post, CURLcode result);

void otlp_post_deinit(struct otlp_post *post);

#endif
