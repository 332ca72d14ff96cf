#include "exporters/otlp/destination.h"

#include <mbedtls/platform_util.h>
#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "exporters/tls/pem.h"
#include "exporters/tls/roots.h"

/* A URL can hold a secret before its host or in its query, and is then not shown. */
static bool refuse_endpoint(const char *endpoint, const char *fault, struct error *err)
{
    if (strpbrk(endpoint, "@?") != NULL) {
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

static bool read_endpoint(struct otlp_destination *destination, const char *endpoint,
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
    buffer_append(&destination->base, endpoint, length);
    if (endpoint[length - 1] != '/') {
        buffer_append_char(&destination->base, '/');
    }
    buffer_append(&destination->query, endpoint + length, strcspn(endpoint + length, "#"));
    if (destination->base.failed || destination->query.failed) {
        return error_no_memory(err);
    }
    if (text_ends_with_nocase(destination->base.data, "/v1/metrics/") ||
        text_ends_with_nocase(destination->base.data, "/v1/traces/")) {
        return refuse_endpoint(
            endpoint, "give the base URL; /v1/metrics and /v1/traces are added to it", err);
    }
    return true;
}

static bool is_token(const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (!ascii_is_letter(*c) && !ascii_is_digit(*c) && strchr("!#$%&'*+-.^_`|~", *c) == NULL) {
            return false;
        }
    }
    return *text != '\0';
}

static const char *find_header_fault(const struct otlp_header *header)
{
    static const char *const own[] = {"Content-Type", "Content-Encoding", "Content-Length",
                                      "Transfer-Encoding", "Accept-Encoding"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (text_equal_nocase(header->name, own[i])) {
            return "cannot be changed";
        }
    }
    for (const char *c = header->value; *c != '\0'; c++) {
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == '\x7F') {
            return "has a line break or another control character in its value";
        }
    }
    bool too_long = strlen(header->name) + strlen(header->value) > OTLP_MAX_HEADER_BYTES;
    return too_long ? "is longer than 8 KiB" : NULL;
}

static bool add_line(struct otlp_destination *destination, const char *line, struct error *err)
{
    struct curl_slist *longer = curl_slist_append(destination->headers, line);
    if (longer == NULL) {
        return error_no_memory(err);
    }
    destination->headers = longer;
    return true;
}

static bool add_header(struct otlp_destination *destination, const struct otlp_header *header,
                       size_t number, struct error *err)
{
    /* A wrong name is not shown: it may be a whole line, with its secret. */
    if (!is_token(header->name)) {
        return error_set(err, ERROR_KIND_USAGE,
                         "headers: the name of header %zu must be one word, such as Authorization",
                         number);
    }
    const char *fault = find_header_fault(header);
    if (fault != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "headers: %.100s %s", header->name, fault);
    }
    /* To libcurl, "Name;" is an empty header and "Name:" is none. */
    const char *value = header->value + strspn(header->value, " \t");
    char line[OTLP_MAX_HEADER_BYTES + sizeof ": "];
    (void)snprintf(line, sizeof line, "%s%s%s", header->name, *value == '\0' ? ";" : ": ", value);
    return add_line(destination, line, err);
}

static bool read_headers(struct otlp_destination *destination, const struct otlp_options *options,
                         struct error *err)
{
    if (options->header_count > OTLP_MAX_HEADERS) {
        return error_set(err, ERROR_KIND_USAGE, "headers: there are more than %d",
                         OTLP_MAX_HEADERS);
    }
    for (size_t i = 0; i < options->header_count; i++) {
        if (!add_header(destination, &options->headers[i], i + 1, err)) {
            return false;
        }
    }
    return add_line(destination, "Content-Type: application/x-protobuf", err) &&
           add_line(destination, "Content-Encoding: gzip", err) &&
           add_line(destination, "Expect:", err);
}

static bool blame_file(const char *option, const char *path, struct error *err)
{
    if (err->kind != ERROR_KIND_MEMORY) {
        err->kind = ERROR_KIND_USAGE;
    }
    return error_wrap(err, "%s %s", option, path);
}

static bool read_tls_files(struct otlp_destination *destination, const struct otlp_options *options,
                           struct error *err)
{
    if ((options->cert_file == NULL) != (options->key_file == NULL)) {
        return error_set(err, ERROR_KIND_USAGE, "%s",
                         options->key_file == NULL ? "cert_file needs a key_file"
                                                   : "key_file needs a cert_file");
    }
    if (!destination->uses_tls && (options->ca_file != NULL || options->cert_file != NULL)) {
        return error_set(err, ERROR_KIND_USAGE, "%s needs an https:// endpoint",
                         options->ca_file != NULL ? "ca_file" : "cert_file");
    }
    if (options->ca_file != NULL &&
        !tls_pem_load_authorities(options->ca_file, &destination->authorities, err)) {
        return blame_file("ca_file", options->ca_file, err);
    }
    if (options->cert_file == NULL) {
        return true;
    }
    if (!tls_pem_load_chain(options->cert_file, &destination->chain, err)) {
        return blame_file("cert_file", options->cert_file, err);
    }
    return tls_pem_load_key(options->key_file, &destination->chain, &destination->key, err) ||
           blame_file("key_file", options->key_file, err);
}

static bool read_limits(struct otlp_destination *destination, const struct otlp_options *options,
                        struct error *err)
{
    if (options->timeout_ns <= 0) {
        return error_set(err, ERROR_KIND_USAGE, "timeout must be above 0");
    }
    if (options->retry_for_ns < 0) {
        return error_set(err, ERROR_KIND_USAGE, "retry_for cannot be negative");
    }
    if (options->queue_bytes == 0) {
        return error_set(err, ERROR_KIND_USAGE, "queue must be above 0");
    }
    /* Rounded up, since 0 means no limit to libcurl. A long has 32 bits on Windows. */
    int64_t timeout_ms = (options->timeout_ns - 1) / NS_PER_MS + 1;
    destination->timeout_ms = (long)(timeout_ms < INT32_MAX ? timeout_ms : INT32_MAX);
    return true;
}

bool otlp_destination_init(struct otlp_destination *destination, const struct otlp_options *options,
                           struct error *err)
{
    return read_endpoint(destination, options->endpoint, err) &&
           read_headers(destination, options, err) && read_tls_files(destination, options, err) &&
           read_limits(destination, options, err);
}

bool otlp_destination_load_roots(struct otlp_destination *destination, struct error *err)
{
    return !destination->uses_tls || destination->authorities.length > 0 ||
           tls_roots_load(&destination->authorities, err) ||
           error_wrap(err, "no ca_file is set, and the system's root certificates cannot be read");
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
    return set_text(transfer, CURLOPT_CAINFO, NULL) && set_text(transfer, CURLOPT_CAPATH, NULL) &&
           set_number(transfer, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2) &&
           set_pem(transfer, CURLOPT_CAINFO_BLOB, &destination->authorities) &&
           set_pem(transfer, CURLOPT_SSLCERT_BLOB, &destination->chain) &&
           set_pem(transfer, CURLOPT_SSLKEY_BLOB, &destination->key);
}

CURL *otlp_destination_create_transfer(const struct otlp_destination *destination, const char *path)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s%s%s", destination->base.data, path, destination->query.data);
    CURL *transfer = url.failed ? NULL : curl_easy_init();
    bool ready = transfer != NULL && set_text(transfer, CURLOPT_URL, url.data) &&
                 set_text(transfer, CURLOPT_USERAGENT, "etwmeter/" ETWMETER_VERSION " (C)") &&
                 set_text(transfer, CURLOPT_PROXY, "") && /* Not even from the environment. */
                 set_number(transfer, CURLOPT_NOSIGNAL, 1) &&
                 set_number(transfer, CURLOPT_TCP_KEEPALIVE, 1) &&
                 set_number(transfer, CURLOPT_TIMEOUT_MS, destination->timeout_ms) &&
                 curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, destination->headers) == CURLE_OK &&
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
    mbedtls_platform_zeroize(destination->key.data, destination->key.length);
    buffer_deinit(&destination->key);
    buffer_deinit(&destination->chain);
    buffer_deinit(&destination->authorities);
    buffer_deinit(&destination->query);
    buffer_deinit(&destination->base);
    curl_slist_free_all(destination->headers);
    destination->headers = NULL;
}
