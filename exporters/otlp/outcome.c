#include "exporters/otlp/outcome.h"

#include <otlp/reply.pb-c.h>
#include <string.h>

#include "base/text.h"
#include "base/utf.h"
#include "exporters/otlp/message.h"
#include "exporters/otlp/secrets.h"

/* A reply of many tiny fields takes far more memory than its bytes. */
enum { MAX_DECODED_BYTES = 2 * OTLP_MAX_REPLY_BYTES, MAX_QUOTE_BYTES = 300 };

/* Adds the start of a text from outside to the remark. Secrets go before the text is cut short,
 * or the start of one could be left. */
static void quote(const struct otlp_destination *destination, struct otlp_outcome *outcome,
                  const char *lead, const char *text, size_t length)
{
    const struct buffer lists[] = {destination->secrets, destination->headers.secrets};
    char safe[MAX_QUOTE_BYTES];
    length = otlp_secrets_hide(lists, COUNT_OF(lists), text, length, safe, sizeof safe);
    char clean[MAX_QUOTE_BYTES + 1];
    clean[utf8_repair(clean, MAX_QUOTE_BYTES, (const uint8_t *)safe, length)] = '\0';
    size_t used = strlen(outcome->remark);
    if (length > 0) {
        (void)snprintf(outcome->remark + used, sizeof outcome->remark - used, "%s%s", lead, clean);
    }
}

static void *decode(struct otlp_builder *builder, const ProtobufCMessageDescriptor *type,
                    const struct buffer *body)
{
    return body->length == 0
               ? NULL
               : otlp_builder_unpack(builder, type, body->data, body->length, MAX_DECODED_BYTES);
}

static void read_success(const struct otlp_reply *reply, const struct otlp_destination *destination,
                         struct otlp_outcome *outcome)
{
    struct otlp_builder builder = {0};
    const Otlp__Response *response = decode(&builder, &otlp__response__descriptor, reply->body);
    const Otlp__PartialSuccess *partial = response == NULL ? NULL : response->partial_success;
    if (partial != NULL && (partial->rejected > 0 || *partial->error_message != '\0')) {
        outcome->rejected = partial->rejected > 0 ? (uint64_t)partial->rejected : 0;
        (void)snprintf(outcome->remark, sizeof outcome->remark, "partial success");
        quote(destination, outcome, ": ", partial->error_message, strlen(partial->error_message));
    }
    otlp_builder_deinit(&builder);
}

static bool is_text(const char *type)
{
    return type != NULL && (text_starts_with_nocase(type, "text/plain") ||
                            text_starts_with_nocase(type, "application/json"));
}

static void read_failure(const struct otlp_reply *reply, const struct otlp_destination *destination,
                         struct otlp_outcome *outcome)
{
    (void)snprintf(outcome->remark, sizeof outcome->remark, "HTTP %d", reply->status);
    if (reply->location != NULL) {
        size_t length = strcspn(reply->location, "?#");
        const char *at = memchr(reply->location, '@', length);
        const char *shown = at == NULL ? reply->location : at + 1;
        quote(destination, outcome, ": redirects are not followed; this one leads to ", shown,
              length - (size_t)(shown - reply->location));
        return;
    }
    /* Gateways and authenticators explain themselves in text, not in protobuf. */
    if (is_text(reply->content_type) && reply->body->length > 0) {
        quote(destination, outcome, ": ", reply->body->data, strcspn(reply->body->data, "\r\n"));
        return;
    }
    struct otlp_builder builder = {0};
    const Otlp__Failure *failure = decode(&builder, &otlp__failure__descriptor, reply->body);
    if (failure != NULL) {
        quote(destination, outcome, ": ", failure->message, strlen(failure->message));
    }
    otlp_builder_deinit(&builder);
}

struct otlp_outcome otlp_outcome_read(const struct otlp_reply *reply,
                                      const struct otlp_destination *destination)
{
    struct otlp_outcome outcome = {.status = reply->status,
                                   .reply_too_large = reply->is_too_large,
                                   .retry_after_s = reply->retry_after_s};
    if (reply->status < 200) {
        quote(destination, &outcome, "", reply->failure, strcspn(reply->failure, "\r\n"));
    } else if (reply->is_too_large) {
        (void)snprintf(outcome.remark, sizeof outcome.remark, "HTTP %d with a reply above 4 MiB",
                       reply->status);
    } else if (reply->status < 300) {
        read_success(reply, destination, &outcome);
    } else {
        read_failure(reply, destination, &outcome);
    }
    return outcome;
}
