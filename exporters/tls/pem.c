#include "exporters/tls/pem.h"

#include <mbedtls/error.h>
#include <mbedtls/pk.h>
#include <mbedtls/psa_util.h>
#include <mbedtls/x509_crt.h>
#include <string.h>

#include "base/file.h"
#include "base/mem.h"

/* mbedTLS passes over a last block that has no end, as in a file that is still being written. */
static bool is_cut_short(const char *text)
{
    const char *last = NULL;
    for (const char *at = strstr(text, "-----BEGIN"); at != NULL;
         at = strstr(at + 1, "-----BEGIN")) {
        last = at;
    }
    const char *end = last == NULL ? NULL : strstr(last, "-----END");
    return end == NULL || strstr(end + strlen("-----END"), "-----") == NULL;
}

static bool read_pem(const char *path, const char *marker, const char *what, struct buffer *pem,
                     struct error *err)
{
    if (!file_read_text(path, TLS_PEM_MAX_BYTES, pem, err)) {
        return false;
    }
    if (pem->length == 0 || strstr(pem->data, marker) == NULL) {
        return error_set(err, ERROR_KIND_USAGE, "it holds no %s in PEM form", what);
    }
    return !is_cut_short(pem->data) || error_set(err, ERROR_KIND_USAGE, "it is cut short");
}

/* mbedTLS has many codes for a failed allocation, so the allocator is asked instead: `refusals` is
 * its count from before the work. */
static bool fail_with(struct error *err, uint64_t refusals, const char *what, int status)
{
    if (mem_refusal_count() != refusals) {
        return error_no_memory(err);
    }
    char cause[160] = "";
    if (status < 0) {
        mbedtls_strerror(status, cause, sizeof cause);
    }
    return error_set(err, ERROR_KIND_USAGE, "%s%s%s", what, status < 0 ? ": " : "", cause);
}

/* Returns how many certificates could not be read, or a negative code if none could. mbedTLS knows
 * PEM by a length that counts the terminator. */
static int parse_certificates(mbedtls_x509_crt *certificates, const struct buffer *pem)
{
    mbedtls_x509_crt_init(certificates);
    return mbedtls_x509_crt_parse(certificates, (const unsigned char *)pem->data, pem->length + 1);
}

static bool load_certificates(const char *path, bool is_chain, struct buffer *pem,
                              struct error *err)
{
    if (!read_pem(path, "-----BEGIN CERTIFICATE-----", "certificate", pem, err)) {
        return false;
    }
    uint64_t refusals = mem_refusal_count();
    mbedtls_x509_crt certificates;
    int status = parse_certificates(&certificates, pem);
    mbedtls_x509_time end = certificates.valid_to;
    mbedtls_x509_crt_free(&certificates);
    if (is_chain && status == 0 && mbedtls_x509_time_is_past(&end) != 0) {
        return error_set(err, ERROR_KIND_USAGE, "it expired on %04d-%02d-%02d", end.year, end.mon,
                         end.day);
    }
    return status == 0 || (status > 0 && !is_chain) ||
           fail_with(err, refusals, "a certificate in it cannot be read", status);
}

bool tls_pem_load_authorities(const char *path, struct buffer *pem, struct error *err)
{
    return load_certificates(path, false, pem, err);
}

bool tls_pem_load_chain(const char *path, struct buffer *pem, struct error *err)
{
    return load_certificates(path, true, pem, err);
}

bool tls_pem_check_begun(const struct buffer *chain, struct error *err)
{
    mbedtls_x509_crt certificates;
    int status = parse_certificates(&certificates, chain);
    mbedtls_x509_time start = certificates.valid_from;
    mbedtls_x509_crt_free(&certificates);
    if (status != 0) {
        return error_no_memory(err);
    }
    return mbedtls_x509_time_is_future(&start) == 0 ||
           error_set(err, ERROR_KIND_USAGE, "it is not valid before %04d-%02d-%02d %02d:%02d UTC",
                     start.year, start.mon, start.day, start.hour, start.min);
}

static bool belongs_to(const mbedtls_pk_context *key, const struct buffer *chain)
{
    mbedtls_x509_crt certificates;
    bool matches = parse_certificates(&certificates, chain) == 0 &&
                   mbedtls_pk_check_pair(&certificates.pk, key, mbedtls_psa_get_random,
                                         MBEDTLS_PSA_RANDOM_STATE) == 0;
    mbedtls_x509_crt_free(&certificates);
    return matches;
}

bool tls_pem_load_key(const char *path, const struct buffer *chain, struct buffer *pem,
                      struct error *err)
{
    if (!read_pem(path, "PRIVATE KEY-----", "private key", pem, err)) {
        return false;
    }
    if (strstr(pem->data, "ENCRYPTED") != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "the key is encrypted; save it without a password");
    }
    uint64_t refusals = mem_refusal_count();
    mbedtls_pk_context key;
    mbedtls_pk_init(&key);
    int status = mbedtls_pk_parse_key(&key, (const unsigned char *)pem->data, pem->length + 1, NULL,
                                      0, mbedtls_psa_get_random, MBEDTLS_PSA_RANDOM_STATE);
    bool matches = status == 0 && belongs_to(&key, chain);
    mbedtls_pk_free(&key);
    if (status != 0) {
        return fail_with(err, refusals, "the key cannot be read", status);
    }
    return matches || fail_with(err, refusals, "the key does not belong to the certificate", 0);
}
