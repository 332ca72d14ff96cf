#include "exporters/tls/roots.h"

#include <windows.h>

#include <wincrypt.h>

static void append_pem(struct buffer *pem, const CERT_CONTEXT *certificate)
{
    const DWORD format = CRYPT_STRING_BASE64HEADER | CRYPT_STRING_NOCR;
    const BYTE *der = certificate->pbCertEncoded;
    DWORD size = 0;
    if (CryptBinaryToStringA(der, certificate->cbCertEncoded, format, NULL, &size)) {
        size_t start = pem->length;
        char *text = buffer_extend(pem, size);
        bool written = text != NULL &&
                       CryptBinaryToStringA(der, certificate->cbCertEncoded, format, text, &size);
        /* The first size counts the terminator, and the second does not. */
        buffer_truncate(pem, written ? start + size : start);
    }
}

bool tls_roots_load(struct buffer *pem, struct error *err)
{
    /* The user's view of the store includes the machine's certificates. */
    HCERTSTORE store = CertOpenSystemStoreW(0, L"ROOT");
    if (store == NULL) {
        return error_set(err, ERROR_KIND_IO, "the ROOT store does not open (error %lu)",
                         GetLastError());
    }
    for (const CERT_CONTEXT *certificate = CertEnumCertificatesInStore(store, NULL);
         certificate != NULL; certificate = CertEnumCertificatesInStore(store, certificate)) {
        append_pem(pem, certificate);
    }
    (void)CertCloseStore(store, 0);
    if (pem->failed) {
        return error_no_memory(err);
    }
    return pem->length > 0 || error_set(err, ERROR_KIND_IO, "the ROOT store is empty");
}
