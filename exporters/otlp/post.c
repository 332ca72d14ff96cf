#include "exporters/otlp/post.h"

#include <otlp/reply.pb-c.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"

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

bool otlp_post_init(struct otlp_post *post, const struct otlp_destination *destination,
                    const char *path, void *owner)
{
    post->transfer = otlp_destination_create_transfer(destination, path);
    if (post->transfer == NULL) {
        return false;
    }
    (void)curl_easy_setopt(post->transfer, CURLOPT_PRIVATE, owner);
    (void)curl_easy_setopt(post->transfer, CURLOPT_ERRORBUFFER, post->curl_error);
    (void)curl_easy_setopt(post->transfer, CURLOPT_WRITEFUNCTION, on_reply_bytes);
    (void)curl_easy_setopt(post->transfer, CURLOPT_WRITEDATA, post);
    return true;
}

void otlp_post_prepare(struct otlp_post *post, const struct otlp_batch *batch)
{
    post->reply_too_large = false;
    post->curl_error[0] = '\0';
    (void)curl_easy_setopt(post->transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)batch->length);
    (void)curl_easy_setopt(post->transfer, CURLOPT_POSTFIELDS, (const void *)batch->body);
}

/* Adds the start of a text from outside to the remark. */
static void quote(struct otlp_outcome *outcome, const char *lead, const char *text, size_t length)
{
    char clean[MAX_QUOTE_BYTES + 1];
    clean[utf8_repair(clean, MAX_QUOTE_BYTES, (const uint8_t *)text, length)] = '\0';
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
        quote(outcome, ": ", partial->error_message, strlen(partial->error_message));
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
        quote(outcome, ": redirects are not followed; this one leads to ", location,
              strcspn(location, "?"));
        return;
    }
    /* Gateways and authenticators explain themselves in text, not in protobuf. */
    if (has_plain_text(post) && post->reply.length > 0) {
        quote(outcome, ": ", post->reply.data, strcspn(post->reply.data, "\r\n"));
        return;
    }
    struct otlp_builder builder = {0};
    const Otlp__Failure *failure = decode(&builder, &otlp__failure__descriptor, &post->reply);
    if (failure != NULL) {
        quote(outcome, ": ", failure->message, strlen(failure->message));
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
        quote(&outcome, "", cause, strcspn(cause, "\r\n"));
    } else if (post->reply_too_large) {
        (void)snprintf(outcome.remark, sizeof outcome.remark, "HTTP %d with a reply above 4 MiB",
                       outcome.status);
    } else if (status < 300) {
        read_success(post, &outcome);
    } else {
        read_failure(post, &outcome);
    }
    buffer_deinit(&post->reply);
    return outcome;
}

void otlp_post_deinit(struct otlp_post *post)
{
    curl_easy_cleanup(post->transfer);
    post->transfer = NULL;
    buffer_deinit(&post->reply);
}
