#include "exporters/libraries.h"

#include <curl/curl.h>
#include <mbedtls/platform.h>
#include <uv.h>

#include "base/mem.h"

static void route_mbedtls(void)
{
    (void)mbedtls_platform_set_calloc_free(mem_calloc, mem_free);
}

/* libcurl counts these calls, and starts and stops the cryptography of mbedTLS. */
static CURLcode start_curl(void)
{
    return curl_global_init_mem(CURL_GLOBAL_DEFAULT, mem_alloc, mem_free, mem_realloc, mem_strdup,
                                mem_calloc);
}

bool libraries_acquire(struct error *err)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, route_mbedtls);
    uint64_t refusals = mem_refusal_count();
    CURLcode status = start_curl();
    if (status == CURLE_OK) {
        return true;
    }
    /* After a failure libcurl takes its half-started TLS for started. Only a cleanup resets that,
     * and only a start that succeeded allows one. */
    if (start_curl() == CURLE_OK) {
        curl_global_cleanup();
    }
    if (mem_refusal_count() != refusals) {
        return error_no_memory(err);
    }
    return error_set(err, ERROR_KIND_IO, "start libcurl: %s", curl_easy_strerror(status));
}

void libraries_release(void)
{
    curl_global_cleanup();
}
