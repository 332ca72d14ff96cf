#include "exporters/otlp/destination.h"

#include <string.h>

#include "base/folder.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "exporters/otlp/secrets.h"
#include "exporters/tls/roots.h"

enum { ROOTS_CHECK_MS = 60000, SHORTEST_PATH_TOKEN = 20 };

static const char *const paths[OTLP_SIGNAL_COUNT] = {"/v1/metrics", "/v1/traces", "/v1/logs"};

/* Some services put a token in the path. Returns the first part after `at` that is long enough to
 * be one, or NULL. */
static const char *find_token(const char *at, size_t *length)
{
    for (at = strchr(at, '/'); at != NULL; at = strchr(at + 1, '/')) {
        *length = strcspn(at + 1, "/");
        if (*length >= SHORTEST_PATH_TOKEN) {
            return at + 1;
        }
    }
    return NULL;
}

static const char *skip_scheme(const char *url)
{
    const char *mark = strstr(url, "://");
    return mark == NULL ? url : mark + strlen("://");
}

static void hide_tokens(struct otlp_destination *destination)
{
    const char *rest = destination->url.data;
    size_t length = 0;
    for (const char *token = find_token(skip_scheme(rest), &length); token != NULL;
         token = find_token(rest, &length)) {
        buffer_printf(&destination->shown, "%.*s***", (int)(token - rest), rest);
        buffer_append(&destination->secrets, token, length);
        buffer_append_char(&destination->secrets, '\0');
        rest = token + length;
    }
    buffer_append_text(&destination->shown, rest);
}

/* A URL can hold a secret before its host, in its path or in its query, and is then not shown. */
static bool refuse_endpoint(const char *endpoint, const char *fault, struct error *err)
{
    if (strpbrk(endpoint, "@?") != NULL ||
        find_token(skip_scheme(endpoint), &(size_t){0}) != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "endpoint: %s", fault);
    }
    return error_set(err, ERROR_KIND_USAGE, "endpoint '%.200s': %s", endpoint, fault);
}

static bool check_url(const char *endpoint, struct error *err)
{
    CURLU *url = curl_url();
    CURLUcode status = url == NULL
                           ? CURLUE_OUT_OF_MEMORY
                           : curl_url_set(url, CURLUPART_URL, endpoint, CURLU_DISALLOW_USER);
    curl_url_cleanup(url);
    if (status == CURLUE_OUT_OF_MEMORY) {
        return error_no_memory(err);
    }
    if (status == CURLUE_USER_NOT_ALLOWED) {
        return refuse_endpoint(endpoint, "put credentials in a header, not in the URL", err);
    }
    return status == CURLUE_OK || refuse_endpoint(endpoint, curl_url_strerror(status), err);
}

/* `path` is NULL for a URL that is whole. */
static bool read_url(struct otlp_destination *destination, const char *endpoint, const char *path,
                     struct error *err)
{
    destination->uses_tls = text_starts_with_nocase(endpoint, "https://");
    if (!destination->uses_tls && !text_starts_with_nocase(endpoint, "http://")) {
        return refuse_endpoint(endpoint, "it must start with http:// or https://", err);
    }
    if (!check_url(endpoint, err)) {
        return false;
    }
    size_t length = strcspn(endpoint, "?#");
    buffer_append(&destination->url, endpoint,
                  length - (path != NULL && endpoint[length - 1] == '/'));
    buffer_append(&destination->query, endpoint + length, strcspn(endpoint + length, "#"));
    if (destination->url.failed || destination->query.failed) {
        return error_no_memory(err);
    }
    otlp_secrets_add(&destination->secrets, destination->query.data);
    for (size_t i = 0; path != NULL && i < COUNT_OF(paths); i++) {
        if (text_ends_with_nocase(destination->url.data, paths[i])) {
            return refuse_endpoint(
                endpoint, "give the base URL; /v1/metrics, /v1/traces and /v1/logs are added to it",
                err);
        }
    }
    buffer_append_text(&destination->url, path != NULL ? path : "");
    hide_tokens(destination);
    return true;
}

/* libcurl gives one code for a part that cannot be decoded and for no memory to decode it in. */
static void note_credential(struct otlp_destination *destination, CURLU *url, CURLUPart part,
                            unsigned flags)
{
    char *text = NULL;
    uint64_t refusals = mem_refusal_count();
    CURLUcode status = curl_url_get(url, part, &text, flags);
    otlp_secrets_add(&destination->secrets, status == CURLUE_OK ? text : "");
    destination->secrets.failed |= status != CURLUE_OK && mem_refusal_count() != refusals;
    curl_free(text);
}

/* No message shows the URL, which may hold a password. */
static bool read_proxy(struct otlp_destination *destination, const char *proxy, struct error *err)
{
    bool has_scheme = strstr(proxy, "://") != NULL;
    if (has_scheme && !text_starts_with_nocase(proxy, "http://")) {
        return error_set(err, ERROR_KIND_USAGE,
                         "proxy: only an http:// proxy can be used; 'proxy: none' does without");
    }
    buffer_printf(&destination->proxy, "%s%s", has_scheme ? "" : "http://", proxy);
    CURLU *url = destination->proxy.failed ? NULL : curl_url();
    CURLUcode status = url == NULL ? CURLUE_OUT_OF_MEMORY
                                   : curl_url_set(url, CURLUPART_URL, destination->proxy.data, 0);
    if (status == CURLUE_OK) {
        note_credential(destination, url, CURLUPART_USER, CURLU_URLDECODE);
        note_credential(destination, url, CURLUPART_PASSWORD, CURLU_URLDECODE);
        note_credential(destination, url, CURLUPART_PASSWORD, 0);
    }
    curl_url_cleanup(url);
    if (status == CURLUE_OUT_OF_MEMORY) {
        return error_no_memory(err);
    }
    return status == CURLUE_OK ||
           error_set(err, ERROR_KIND_USAGE, "proxy: %s", curl_url_strerror(status));
}

static bool read_tls_files(struct otlp_destination *destination, const struct tls_files *files,
                           struct error *err)
{
    if (!destination->uses_tls && (files->ca_file != NULL || files->cert_file != NULL)) {
        return error_set(err, ERROR_KIND_USAGE, "%s needs an https:// endpoint",
                         files->ca_file != NULL ? "ca_file" : "cert_file");
    }
    return tls_credentials_init(&destination->credentials, files, err);
}

static bool check_limits(const struct otlp_options *options, int64_t timeout_ns, struct error *err)
{
    if (timeout_ns <= 0) {
        return error_set(err, ERROR_KIND_USAGE, "timeout must be above 0");
    }
    if (options->retry_for_ns < 0) {
        return error_set(err, ERROR_KIND_USAGE, "retry_for cannot be negative");
    }
    if (options->queue_bytes == 0) {
        return error_set(err, ERROR_KIND_USAGE, "queue must be above 0");
    }
    return options->queue_dir == NULL || folder_check(options->queue_dir, err) ||
           error_wrap(err, "queue_dir %s", options->queue_dir);
}

bool otlp_destination_init(struct otlp_destination *destination, const struct otlp_options *options,
                           enum otlp_signal signal, struct error *err)
{
    const struct otlp_signal_options *own = &options->signals[signal];
    if (!read_url(destination, own->url != NULL ? own->url : options->endpoint,
                  own->url != NULL ? NULL : paths[signal], err) ||
        (own->proxy != NULL && !read_proxy(destination, own->proxy, err)) ||
        !otlp_headers_init(&destination->headers, own, err) ||
        !read_tls_files(destination, &own->tls, err) ||
        !check_limits(options, own->timeout_ns, err)) {
        return false;
    }
    /* Rounded up, since 0 means no limit to libcurl. A long has 32 bits on Windows. */
    int64_t timeout_ms = (own->timeout_ns - 1) / NS_PER_MS + 1;
    destination->timeout_ms = (long)(timeout_ms < INT32_MAX ? timeout_ms : INT32_MAX);
    buffer_append_text(&destination->no_proxy, options->no_proxy != NULL ? options->no_proxy : "");
    return !(destination->url.failed || destination->shown.failed || destination->secrets.failed ||
             destination->no_proxy.failed) ||
           error_no_memory(err);
}

static bool uses_roots(const struct otlp_destination *destination)
{
    return destination->uses_tls && destination->credentials.authorities.length == 0;
}

bool otlp_destination_load_roots(struct otlp_destination *destination, struct error *err)
{
    return !uses_roots(destination) || tls_roots_load(&destination->roots, err) ||
           error_wrap(err, "no ca_file is set, and the system's root certificates cannot be read");
}

static bool renew_roots(struct otlp_destination *destination, uint64_t now_ms)
{
    if (!uses_roots(destination) || now_ms < destination->next_roots_ms) {
        return false;
    }
    destination->next_roots_ms = now_ms + ROOTS_CHECK_MS;
    struct buffer fresh = {0};
    struct error ignored; /* The old ones stay, and the failing requests are logged. */
    if (!tls_roots_load(&fresh, &ignored) || fresh.length == 0) {
        buffer_deinit(&fresh);
        return false;
    }
    buffer_deinit(&destination->roots);
    destination->roots = fresh;
    return true;
}

bool otlp_destination_renew(struct otlp_destination *destination, bool is_failing, uint64_t now_ms)
{
    bool has_headers = otlp_headers_renew(&destination->headers);
    bool has_roots = is_failing && renew_roots(destination, now_ms);
    return tls_credentials_renew(&destination->credentials, now_ms) || has_headers || has_roots;
}

static bool set_pem(CURL *transfer, CURLoption option, const struct buffer *pem)
{
    struct curl_blob blob = {pem->data, pem->length + 1, CURL_BLOB_NOCOPY};
    return pem->length == 0 || curl_easy_setopt(transfer, option, &blob) == CURLE_OK;
}

static bool set_text(CURL *transfer, CURLoption option, const char *text)
{
    return curl_easy_setopt(transfer, option, text) == CURLE_OK;
}

static bool set_number(CURL *transfer, CURLoption option, long number)
{
    return curl_easy_setopt(transfer, option, number) == CURLE_OK;
}

/* libcurl verifies the peer and its name unless told not to. The paths that it was built with are
 * cleared, or it would trust those authorities as well. */
static bool set_tls(CURL *transfer, const struct otlp_destination *destination)
{
    const struct tls_credentials *own = &destination->credentials;
    return set_text(transfer, CURLOPT_CAINFO, NULL) && set_text(transfer, CURLOPT_CAPATH, NULL) &&
           set_number(transfer, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2) &&
           set_pem(transfer, CURLOPT_CAINFO_BLOB,
                   uses_roots(destination) ? &destination->roots : &own->authorities) &&
           set_pem(transfer, CURLOPT_SSLCERT_BLOB, &own->chain) &&
           set_pem(transfer, CURLOPT_SSLKEY_BLOB, &own->key);
}

/* With both set, if only to "", libcurl leaves the environment alone. */
static bool set_proxy(CURL *transfer, const struct otlp_destination *destination)
{
    return set_text(transfer, CURLOPT_PROXY,
                    destination->proxy.length > 0 ? destination->proxy.data : "") &&
           set_text(transfer, CURLOPT_NOPROXY, destination->no_proxy.data);
}

CURL *otlp_destination_create_transfer(const struct otlp_destination *destination)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s%s", destination->url.data, destination->query.data);
    CURL *transfer = url.failed ? NULL : curl_easy_init();
    bool ready =
        transfer != NULL && set_text(transfer, CURLOPT_URL, url.data) &&
        set_text(transfer, CURLOPT_USERAGENT, "etwmeter/" ETWMETER_VERSION " (C)") &&
        set_proxy(transfer, destination) && set_number(transfer, CURLOPT_NOSIGNAL, 1) &&
        set_number(transfer, CURLOPT_TCP_KEEPALIVE, 1) &&
        set_number(transfer, CURLOPT_TIMEOUT_MS, destination->timeout_ms) &&
        curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, destination->headers.list) == CURLE_OK &&
        set_tls(transfer, destination);
    buffer_deinit(&url);
    if (!ready) {
        curl_easy_cleanup(transfer);
        return NULL;
    }
    return transfer;
}

void otlp_destination_deinit(struct otlp_destination *destination)
{
    tls_credentials_deinit(&destination->credentials);
    otlp_headers_deinit(&destination->headers);
    buffer_deinit(&destination->roots);
    buffer_deinit(&destination->secrets);
    buffer_deinit(&destination->no_proxy);
    buffer_deinit(&destination->proxy);
    buffer_deinit(&destination->query);
    buffer_deinit(&destination->shown);
    buffer_deinit(&destination->url);
}
