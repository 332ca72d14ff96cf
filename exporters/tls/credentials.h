/* credentials.h: a certificate, its key and the authorities to trust, kept in step with their
 * files. One thread uses a set, and holds the libraries open (see libraries.h). */
#ifndef EXPORTERS_TLS_CREDENTIALS_H
#define EXPORTERS_TLS_CREDENTIALS_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum { TLS_CREDENTIALS_CHECK_MS = 1000 };

/* Any may be NULL, but the certificate and the key go together. */
struct tls_files {
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    const char *ca_option; /* A constant: what messages call `ca_file`, if not that. */
};

struct tls_credentials {
    struct buffer authorities; /* Checked PEM, or empty, as are the next two. */
    struct buffer chain;
    struct buffer key;

    struct tls_files files; /* Copies. */
    uint64_t stamp;         /* Of the files that were loaded, */
    uint64_t refused_stamp; /* and of those that were warned of. */
    uint64_t next_check_ms;
};

/* Fills a zeroed set, which needs tls_credentials_deinit after a failure too. A wrong file gives an
 * error of kind USAGE that starts with the option's name. */
bool tls_credentials_init(struct tls_credentials *credentials, const struct tls_files *files,
                          struct error *err);

/* Returns whether the buffers were replaced. Files that are half-written or do not match leave them
 * as they are, with one warning. It looks once in TLS_CREDENTIALS_CHECK_MS at most. */
bool tls_credentials_renew(struct tls_credentials *credentials, uint64_t now_ms);

void tls_credentials_deinit(struct tls_credentials *credentials);

#endif
