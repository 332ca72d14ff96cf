#include "exporters/otlp/post.h"

#include <otlp/reply.pb-c.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/utf.h"
#include "exporters/gzip.h"
#include "exporters/otlp/secrets.h"

/* A reply of many tiny fields takes far more memory than its bytes. */
enum { MAX_DECODED_BYTES = 2 * OTLP_MAX_REPLY_BYTES, MAX_QUOTE_BYTES = 300 };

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
        body = post->plain = mem_alloc(length);
        if (body == NULL || !gzip_expand(batch->body, batch->length, post->plain, length)) {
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

/* Adds the start of a text from outside to the remark. Secrets go before the text is cut short,
 * or the start of one could be left. */
static void quote(const struct otlp_post *post, struct otlp_outcome *outcome, const char *lead,
                  const char *text, size_t length)
{
    char first[MAX_QUOTE_BYTES + OTLP_MAX_HEADER_BYTES];
    char second[MAX_QUOTE_BYTES];
    length =
        otlp_secrets_hide(&post->destination.headers.secrets, text, length, first, sizeof first);
    length = otlp_secrets_hide(&post->destination.secrets, first, length, second, sizeof second);
    char clean[MAX_QUOTE_BYTES + 1];
    clean[utf8_repair(clean, MAX_QUOTE_BYTES, (const uint8_t *)second, length)] = '\0';
    size_t used = strlen(outcome->remark);
    if (length > 0) {
        (void)snprintf(outcome->remark + used, sizeof outcome->remark - used, "%s%s", lead, clean);
    }
}

static void *decode(struct otlp_builder *builder, const ProtobufCMessageDescriptor *type,
                    const struct buffer *reply)
{
    return reply->length == 0
               ? NULL
               : otlp_builder_unpack(builder, type, reply->data, reply->length, MAX_DECODED_BYTES);
}

static void read_success(const struct otlp_post *post, struct otlp_outcome *outcome)
{
    struct otlp_builder builder = {0};
    const Otlp__Response *response = decode(&builder, &otlp__response__descriptor, &post->reply);
    const Otlp__PartialSuccess *partial = response == NULL ? NULL : response->partial_success;
    if (partial != NULL && (partial->rejected > 0 || *partial->error_message != '\0')) {
        outcome->rejected = partial->rejected > 0 ? (uint64_t)partial->rejected : 0;
        (void)snprintf(outcome->remark, sizeof outcome->remark, "partial success");
        quote(post, outcome, ": ", partial->error_message, strlen(partial->error_message));
    }
    otlp_builder_deinit(&builder);
}

static bool has_plain_text(const struct otlp_post *post)
{
    const char *type = NULL;
    (void)curl_easy_getinfo(post->transfer, CURLINFO_CONTENT_TYPE, &type);
    return type != NULL && (text_starts_with_nocase(type, "text/plain") ||
                            text_starts_with_nocase(type, "application/json"));
}

static void read_failure(const struct otlp_post *post, struct otlp_outcome *outcome)
{
    (void)snprintf(outcome->remark, sizeof outcome->remark, "HTTP %d", outcome->status);
    const char *location = NULL;
    (void)curl_easy_getinfo(post->transfer, CURLINFO_REDIRECT_URL, &location);
    if (location != NULL) {
        size_t length = strcspn(location, "?#");
        const char *at = memchr(location, '@', length);
        const char *shown = at == NULL ? location : at + 1;
        quote(post, outcome, ": redirects are not followed; this one leads to ", shown,
              length - (size_t)(shown - location));
        return;
    }
    /* Gateways and authenticators explain themselves in text, not in protobuf. */
    if (has_plain_text(post) && post->reply.length > 0) {
        quote(post, outcome, ": ", post->reply.data, strcspn(post->reply.data, "\r\n"));
        return;
    }
    struct otlp_builder builder = {0};
    const Otlp__Failure *failure = decode(&builder, &otlp__failure__descriptor, &post->reply);
    if (failure != NULL) {
        quote(post, outcome, ": ", failure->message, strlen(failure->message));
    }
    otlp_builder_deinit(&builder);
}

struct otlp_outcome otlp_post_finish(struct otlp_post *post, CURLcode result)
{
    long status = 0;
    curl_off_t retry_after = 0;
    (void)curl_easy_getinfo(post->transfer, CURLINFO_RESPONSE_CODE, &status);
    (void)curl_easy_getinfo(post->transfer, CURLINFO_RETRY_AFTER, &retry_after);
    struct otlp_outcome outcome = {.status = (int)status,
                                   .reply_too_large = post->reply_too_large,
                                   .retry_after_s = retry_after};
    if (status < 200) {
        const char *cause =
            *post->curl_error != '\0' ? post->curl_error : curl_easy_strerror(result);
        quote(post, &outcome, "", cause, strcspn(cause, "\r\n"));
    } else if (post->reply_too_large) {
        (void)snprintf(outcome.remark, sizeof outcome.remark, "HTTP %d with a reply above 4 MiB",
                       outcome.status);
    } else if (status < 300) {
        read_success(post, &outcome);
    } else {
        read_failure(post, &outcome);
    }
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
