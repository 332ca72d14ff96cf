/* pem.h: reads certificates and keys, and checks that mbedTLS can use them. The caller holds the
 * libraries open (see libraries.h). Errors give the cause only, and never a file's content. */
#ifndef EXPORTERS_TLS_PEM_H
#define EXPORTERS_TLS_PEM_H

#include "base/buffer.h"
#include "base/error.h"

enum { TLS_PEM_MAX_BYTES = 4 * 1024 * 1024 };

/* Each fills an empty buffer, which the caller releases after a failure too. */

/* A bundle may hold certificates that mbedTLS cannot read, as long as it can read one. */
bool tls_pem_load_authorities(const char *path, struct buffer *pem, struct error *err);

/* The first certificate must not have expired. */
bool tls_pem_load_chain(const char *path, struct buffer *pem, struct error *err);

/* Fails if the first certificate of a loaded chain is not valid yet. */
bool tls_pem_check_begun(const struct buffer *chain, struct error *err);

/* The key must belong to the first certificate of `chain`. */
bool tls_pem_load_key(const char *path, const struct buffer *chain, struct buffer *pem,
                      struct error *err);

#endif
