/* roots.h: the certificate authorities that the system trusts. */
#ifndef EXPORTERS_TLS_ROOTS_H
#define EXPORTERS_TLS_ROOTS_H

#include "base/buffer.h"
#include "base/error.h"

/* Fills an empty buffer with PEM. */
bool tls_roots_load(struct buffer *pem, struct error *err);

#endif
