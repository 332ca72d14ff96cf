/* provider_guid.c: the part of catalog.h that derives a GUID from a name. It is the start of the
 * SHA-1 digest of a fixed namespace and the name, in upper case and as big-endian UTF-16. */
#include <mbedtls/sha1.h>

#include "base/utf.h"
#include "schema/catalog.h"

static const uint8_t name_space[] = {0x48, 0x2C, 0x2D, 0xB2, 0xC3, 0x90, 0x47, 0xC8,
                                     0x87, 0xF8, 0x1A, 0x15, 0xBF, 0xC1, 0x30, 0xFB};

static void add_unit(mbedtls_sha1_context *sha1, uint32_t unit)
{
    const uint8_t bytes[] = {(uint8_t)(unit >> 8), (uint8_t)unit};
    (void)mbedtls_sha1_update(sha1, bytes, sizeof bytes);
}

static void add_name(mbedtls_sha1_context *sha1, const uint8_t *name, size_t length)
{
    for (size_t i = 0; i < length;) {
        uint32_t code = name[i++];
        unsigned more = (unsigned)((code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0));
        for (code &= 0x7FU >> more; more > 0; more--) {
            code = code << 6 | (name[i++] & 0x3FU);
        }
        if (code > 0xFFFF) {
            add_unit(sha1, 0xD800 + ((code - 0x10000) >> 10));
            code = 0xDC00 + (code & 0x3FF);
        }
        add_unit(sha1, code >= 'a' && code <= 'z' ? code - ('a' - 'A') : code);
    }
}

struct guid catalog_guid_from_name(const char *name)
{
    /* Only a hardware implementation of these calls can fail. */
    mbedtls_sha1_context sha1;
    uint8_t digest[20];
    mbedtls_sha1_init(&sha1);
    (void)mbedtls_sha1_starts(&sha1);
    (void)mbedtls_sha1_update(&sha1, name_space, sizeof name_space);
    add_name(&sha1, (const uint8_t *)name, utf8_valid_length((const uint8_t *)name, strlen(name)));
    (void)mbedtls_sha1_finish(&sha1, digest);
    mbedtls_sha1_free(&sha1);

    struct guid guid;
    memcpy(guid.bytes, digest, sizeof guid.bytes);
    guid.bytes[7] = (uint8_t)((guid.bytes[7] & 0x0F) | 0x50); /* Version 5. */
    return guid;
}
