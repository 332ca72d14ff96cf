/* certificates.c: how long the certificates in use still last. */
#include <curl/curl.h>
#include <mbedtls/x509_crt.h>
#include <string.h>

#include "base/timestamp.h"
#include "doctor/exam.h"
#include "exporters/tls/pem.h"

/* Automatic renewal commonly comes 30 days ahead, so less than half of that means it has failed. */
enum { WARNING_DAYS = 14, SECONDS_PER_DAY = 86400 };

static const struct fault certificate_expiring = {
    CHECK_CERTIFICATES, "certificate_expiring",
    "Renew it. The agent takes up a replaced file without a restart."};
static const struct fault certificate_expired = {CHECK_CERTIFICATES, "certificate_expired",
                                                 "Renew it, or set this host's clock right."};
static const struct fault certificate_unreadable = {CHECK_CERTIFICATES, "certificate_unreadable",
                                                    "Replace it with a certificate in PEM form."};

static bool find_end(const char *pem, enum certificate_use use, mbedtls_x509_time *end)
{
    mbedtls_x509_crt certificates;
    mbedtls_x509_crt_init(&certificates);
    bool ok =
        mbedtls_x509_crt_parse(&certificates, (const unsigned char *)pem, strlen(pem) + 1) >= 0;
    *end = certificates.valid_to;
    for (const mbedtls_x509_crt *each = certificates.next; each != NULL; each = each->next) {
        bool is_earlier = mbedtls_x509_time_cmp(&each->valid_to, end) < 0;
        if (is_earlier == (use == CERTIFICATE_CHAIN)) {
            *end = each->valid_to;
        }
    }
    mbedtls_x509_crt_free(&certificates);
    return ok;
}

static int64_t seconds_until(const mbedtls_x509_time *end)
{
    char text[80];
    (void)snprintf(text, sizeof text, "%04d%02d%02d %02d:%02d:%02d UTC", end->year, end->mon,
                   end->day, end->hour, end->min, end->sec);
    return (int64_t)curl_getdate(text, NULL) - timestamp_now() / NS_PER_SECOND;
}

void exam_certificate(const struct exam *exam, const char *name, const char *pem,
                      enum certificate_use use)
{
    mbedtls_x509_time end;
    if (!find_end(pem, use, &end)) {
        verdicts_warn(exam->verdicts, &certificate_unreadable, "%s cannot be read", name);
        return;
    }
    char date[40];
    (void)snprintf(date, sizeof date, "%04d-%02d-%02d", end.year, end.mon, end.day);
    int64_t seconds = seconds_until(&end);
    if (seconds < 0) {
        verdicts_fail(exam->verdicts, &certificate_expired, "%s expired on %s", name, date);
    } else if (seconds < (int64_t)WARNING_DAYS * SECONDS_PER_DAY) {
        verdicts_warn(exam->verdicts, &certificate_expiring, "%s expires on %s", name, date);
    } else {
        verdicts_pass(exam->verdicts, CHECK_CERTIFICATES, "%s lasts until %s", name, date);
    }
}

void exam_certificate_file(const struct exam *exam, const char *path, enum certificate_use use)
{
    if (path == NULL) {
        return;
    }
    struct buffer pem = {0};
    struct error err;
    if (tls_pem_load_authorities(path, &pem, &err)) {
        exam_certificate(exam, path, pem.data, use);
    } else {
        verdicts_fail(exam->verdicts, &certificate_unreadable, "%s: %s", path, err.message);
    }
    buffer_deinit(&pem);
}
