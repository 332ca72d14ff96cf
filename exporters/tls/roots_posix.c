#include "exporters/tls/roots.h"

#include <unistd.h>

#include "base/file.h"
#include "exporters/tls/pem.h"

bool tls_roots_load(struct buffer *pem, struct error *err)
{
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, RHEL */
        "/etc/ssl/ca-bundle.pem",             /* SUSE */
        "/etc/ssl/cert.pem",
    };
    for (size_t i = 0; i < COUNT_OF(bundles); i++) {
        if (access(bundles[i], F_OK) == 0) {
            return file_read_all(bundles[i], TLS_PEM_MAX_BYTES, pem, err) ||
                   error_wrap(err, "%s", bundles[i]);
        }
    }
    return error_set(err, ERROR_KIND_IO, "there is no bundle such as %s", bundles[0]);
}
