/* otlp.c: sends the receiver an export that holds no data, just as the exporter would send it. */
#include <string.h>

#include "base/mem.h"
#include "base/text.h"
#include "doctor/exam.h"
#include "exporters/gzip.h"
#include "exporters/otlp/post.h"
#include "rules/program.h"

static const struct fault otlp_setup = {
    CHECK_OTLP, "otlp_setup", "Nothing was sent. Correct what the message names, and try again."};
static const struct fault otlp_name = {
    CHECK_OTLP, "otlp_name", "Check the host name in 'endpoint', and this host's DNS settings."};
static const struct fault otlp_proxy = {
    CHECK_OTLP, "otlp_proxy", "Check 'proxy' and its credentials; 'proxy: none' does without."};
static const struct fault otlp_connect = {
    CHECK_OTLP, "otlp_connect",
    "Check that the receiver runs, the port in 'endpoint' (usually 4318), and firewalls."};
static const struct fault otlp_timeout = {
    CHECK_OTLP, "otlp_timeout",
    "Look for a firewall that drops packets, or an overloaded receiver; or raise 'timeout'."};
static const struct fault otlp_certificate = {
    CHECK_OTLP, "otlp_certificate",
    "Set 'ca_file' to the authority that signed the receiver's certificate. That must name the "
    "host in 'endpoint', and be valid by this host's clock."};
static const struct fault otlp_tls = {
    CHECK_OTLP, "otlp_tls",
    "Use http:// if the receiver has no TLS, and set 'cert_file' and 'key_file' if it asks for a "
    "client's certificate."};
static const struct fault otlp_protocol = {
    CHECK_OTLP, "otlp_protocol",
    "Point 'endpoint' at an OTLP/HTTP receiver (usually port 4318, as 4317 is gRPC's), with "
    "https:// if it uses TLS."};
static const struct fault otlp_credentials = {
    CHECK_OTLP, "otlp_credentials", "Check the token or key in 'headers' or 'headers_file'."};
static const struct fault otlp_path = {
    CHECK_OTLP, "otlp_path",
    "Give 'endpoint' the receiver's base URL, and give the receiver a pipeline for this signal."};
static const struct fault otlp_unavailable = {
    CHECK_OTLP, "otlp_unavailable",
    "See the receiver's log. The agent queues its data and tries again."};
static const struct fault otlp_refused = {
    CHECK_OTLP, "otlp_refused",
    "See the receiver's log. It must take binary protobuf, and gzip unless 'compression: none'."};

struct attempt {
    struct otlp_post post;
    CURLcode result;
    struct otlp_outcome outcome;
};

static long number_of(const struct attempt *attempt, CURLINFO what)
{
    long number = 0;
    (void)curl_easy_getinfo(attempt->post.transfer, what, &number);
    return number;
}

static const struct fault *blame_transport(const struct attempt *attempt)
{
    if (number_of(attempt, CURLINFO_HTTP_CONNECTCODE) >= 300) {
        return &otlp_proxy;
    }
    switch (attempt->result) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return &otlp_name;
    case CURLE_COULDNT_RESOLVE_PROXY:
        return &otlp_proxy;
    case CURLE_COULDNT_CONNECT:
        return number_of(attempt, CURLINFO_USED_PROXY) != 0 ? &otlp_proxy : &otlp_connect;
    case CURLE_OPERATION_TIMEDOUT:
        return text_starts_with(attempt->outcome.remark, "Resolving") ? &otlp_name : &otlp_timeout;
    case CURLE_PEER_FAILED_VERIFICATION:
        return &otlp_certificate;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return &otlp_protocol;
    default:
        /* With TLS 1.3, a client's certificate is refused only after the handshake. */
        return attempt->post.destination.uses_tls ? &otlp_tls : &otlp_protocol;
    }
}

static bool is_web_page(const struct attempt *attempt)
{
    const char *type = NULL;
    (void)curl_easy_getinfo(attempt->post.transfer, CURLINFO_CONTENT_TYPE, &type);
    return type != NULL && text_starts_with_nocase(type, "text/html");
}

/* NULL if all is well. */
static const struct fault *blame(const struct attempt *attempt)
{
    int status = attempt->outcome.status;
    if (status < 200) {
        return blame_transport(attempt);
    }
    if (status < 300) {
        return is_web_page(attempt) || attempt->outcome.reply_too_large ? &otlp_protocol : NULL;
    }
    if (status == 401 || status == 403) {
        return &otlp_credentials;
    }
    if (status < 400 || status == 404 || status == 405) {
        return &otlp_path;
    }
    if (status == 407) {
        return &otlp_proxy;
    }
    return status == 429 || status >= 500 ? &otlp_unavailable : &otlp_refused;
}

/* For every signal, this is a request of one resource with nothing in it. Some gateways refuse a
 * body of no bytes. */
static struct otlp_batch *create_empty_batch(void)
{
    static const uint8_t request[] = {0x0A, 0x00};
    struct buffer packed = {0};
    gzip_compress(request, sizeof request, &packed);
    struct otlp_batch *batch = packed.failed ? NULL : mem_zalloc(sizeof *batch + packed.length);
    if (batch != NULL) {
        batch->plain_length = sizeof request;
        batch->length = packed.length;
        memcpy(batch->body, packed.data, packed.length);
    }
    buffer_deinit(&packed);
    return batch;
}

static bool send_empty(struct attempt *attempt, struct error *err)
{
    struct otlp_batch *batch = create_empty_batch();
    bool ok = batch != NULL && otlp_post_prepare(&attempt->post, batch, NULL);
    if (ok) {
        (void)curl_easy_setopt(attempt->post.transfer, CURLOPT_CERTINFO, 1L);
        attempt->result = curl_easy_perform(attempt->post.transfer);
        attempt->outcome = otlp_post_finish(&attempt->post, attempt->result);
    }
    mem_free(batch);
    return ok || error_no_memory(err);
}

static void examine_peer(const struct exam *exam, const struct attempt *attempt)
{
    static const char key[] = "Cert:";
    struct curl_certinfo *chain = NULL;
    (void)curl_easy_getinfo(attempt->post.transfer, CURLINFO_CERTINFO, &chain);
    const struct curl_slist *fact =
        chain != NULL && chain->num_of_certs > 0 ? chain->certinfo[0] : NULL;
    for (; fact != NULL; fact = fact->next) {
        if (text_starts_with(fact->data, key)) {
            exam_certificate(exam, "the OTLP receiver's", fact->data + strlen(key),
                             CERTIFICATE_CHAIN);
        }
    }
}

static void report(const struct exam *exam, const struct attempt *attempt)
{
    const struct fault *fault = blame(attempt);
    const char *url = attempt->post.destination.shown.data;
    const char *remark = attempt->outcome.remark;
    if (fault == NULL) {
        verdicts_pass(exam->verdicts, CHECK_OTLP, "%s took an empty export", url);
    } else {
        verdicts_fail(exam->verdicts, fault, "%s: %s", url,
                      remark[0] != '\0' ? remark : "the reply is a web page");
    }
}

/* Returns whether a reply came. */
static bool examine_signal(const struct exam *exam, enum otlp_signal signal, bool is_new_peer)
{
    struct attempt attempt = {0};
    struct error err;
    if (!otlp_post_init(&attempt.post, &exam->setup->otlp.options, signal, &err) ||
        !send_empty(&attempt, &err)) {
        verdicts_fail(exam->verdicts, &otlp_setup, "%s", err.message);
    } else {
        report(exam, &attempt);
        if (is_new_peer) {
            examine_peer(exam, &attempt);
        }
    }
    otlp_post_deinit(&attempt.post);
    return attempt.outcome.status != 0;
}

/* A receiver need not take a signal that no pack makes. */
static bool is_sent(const struct setup *setup, enum otlp_signal signal)
{
    bool is_made = signal == OTLP_SIGNAL_METRICS ||
                   (signal == OTLP_SIGNAL_LOGS && ruleset_measure(setup->rules).logs > 0);
    for (const struct span_def *span = setup->rules->spans; span != NULL; span = span->next) {
        is_made |= signal == OTLP_SIGNAL_SPANS && span->is_traced;
    }
    return is_made && !setup->otlp.options.signals[signal].is_off;
}

static bool is_same(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static bool has_same_peer(const struct otlp_signal_options *a, const struct otlp_signal_options *b)
{
    return is_same(a->url, b->url) && is_same(a->proxy, b->proxy) &&
           is_same(a->tls.ca_file, b->tls.ca_file) && is_same(a->tls.cert_file, b->tls.cert_file);
}

void exam_otlp(const struct exam *exam)
{
    const struct otlp_options *options = &exam->setup->otlp.options;
    const struct otlp_signal_options *previous = NULL;
    bool has_replied = false;
    for (enum otlp_signal signal = 0; options->endpoint != NULL && signal < OTLP_SIGNAL_COUNT;
         signal++) {
        const struct otlp_signal_options *own = &options->signals[signal];
        bool is_new_peer = previous == NULL || !has_same_peer(previous, own);
        if (!is_sent(exam->setup, signal) || (!is_new_peer && !has_replied)) {
            continue;
        }
        has_replied = examine_signal(exam, signal, is_new_peer);
        if (is_new_peer) {
            exam_certificate_file(exam, own->tls.cert_file, CERTIFICATE_CHAIN);
            exam_certificate_file(exam, own->tls.ca_file, CERTIFICATE_AUTHORITIES);
        }
        previous = own;
    }
    verdicts_skip_rest(exam->verdicts, CHECK_OTLP, CHECK_OTLP, "nothing is sent by OTLP");
}
