#include "exporters/otlp/post.h"

#include "base/mem.h"

static size_t on_reply_bytes(char *bytes, size_t size, size_t count, void *context)
{
    struct otlp_post *post = context;
    size_t length = size * count;
    post->reply_too_large = length > OTLP_MAX_REPLY_BYTES - post->reply.length;
    if (!post->reply_too_large) {
        buffer_append(&post->reply, bytes, length);
    }
    return post->reply_too_large || post->reply.failed ? CURL_WRITEFUNC_ERROR : length;
}

bool otlp_post_init(struct otlp_post *post, const struct otlp_options *options,
                    enum otlp_signal signal, struct error *err)
{
    return otlp_destination_init(&post->destination, options, signal, err) &&
           otlp_destination_load_roots(&post->destination, err);
}

void otlp_post_renew(struct otlp_post *post, bool is_failing, uint64_t now_ms)
{
    if (otlp_destination_renew(&post->destination, is_failing, now_ms)) {
        curl_easy_cleanup(post->transfer);
        post->transfer = NULL;
    }
}

static bool set_body(struct otlp_post *post, const struct otlp_batch *batch)
{
    static const uint8_t nothing_in_gzip[20] = {0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF, 3};
    const void *body = nothing_in_gzip;
    size_t length = post->destination.headers.is_plain ? 0 : sizeof nothing_in_gzip;
    if (batch != NULL && !post->destination.headers.is_plain) {
        body = batch->body;
        length = batch->length;
    } else if (batch != NULL) {
        mem_free(post->plain);
        length = batch->plain_length;
        body = post->plain = otlp_batch_expand(batch, &(struct error){0});
        if (body == NULL) {
            return false;
        }
    }
    (void)curl_easy_setopt(post->transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
    (void)curl_easy_setopt(post->transfer, CURLOPT_POSTFIELDS, body);
    return true;
}

bool otlp_post_prepare(struct otlp_post *post, const struct otlp_batch *batch, void *owner)
{
    if (post->transfer == NULL) {
        post->transfer = otlp_destination_create_transfer(&post->destination);
    }
    if (post->transfer == NULL) {
        return false;
    }
    post->reply_too_large = false;
    post->curl_error[0] = '\0';
    (void)curl_easy_setopt(post->transfer, CURLOPT_PRIVATE, owner);
    (void)curl_easy_setopt(post->transfer, CURLOPT_ERRORBUFFER, post->curl_error);
    (void)curl_easy_setopt(post->transfer, CURLOPT_WRITEFUNCTION, on_reply_bytes);
    (void)curl_easy_setopt(post->transfer, CURLOPT_WRITEDATA, post);
    return set_body(post, batch);
}

struct otlp_outcome otlp_post_finish(struct otlp_post *post, CURLcode result)
{
    long status = 0;
    curl_off_t retry_after = 0;
    struct otlp_reply reply = {.failure = *post->curl_error != '\0' ? post->curl_error
                                                                    : curl_easy_strerror(result),
                               .body = &post->reply,
                               .is_too_large = post->reply_too_large};
    (void)curl_easy_getinfo(post->transfer, CURLINFO_RESPONSE_CODE, &status);
    (void)curl_easy_getinfo(post->transfer, CURLINFO_RETRY_AFTER, &retry_after);
    (void)curl_easy_getinfo(post->transfer, CURLINFO_CONTENT_TYPE, &reply.content_type);
    (void)curl_easy_getinfo(post->transfer, CURLINFO_REDIRECT_URL, &reply.location);
    reply.status = (int)status;
    reply.retry_after_s = retry_after;
    struct otlp_outcome outcome = otlp_outcome_read(&reply, &post->destination);
    otlp_post_abandon(post);
    return outcome;
}

void otlp_post_abandon(struct otlp_post *post)
{
    buffer_deinit(&post->reply);
    mem_free(post->plain);
    post->plain = NULL;
}

void otlp_post_deinit(struct otlp_post *post)
{
    curl_easy_cleanup(post->transfer);
    buffer_deinit(&post->reply);
    mem_free(post->plain);
    otlp_destination_deinit(&post->destination);
    *post = (struct otlp_post){0};
}
