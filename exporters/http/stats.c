#include "exporters/http/stats.h"

const char *http_drop_name(enum http_drop reason)
{
    static const char *const names[HTTP_DROP_COUNT] = {
        [HTTP_DROP_DISPLACED] = "displaced", [HTTP_DROP_TIMEOUT] = "timeout",
        [HTTP_DROP_MALFORMED] = "malformed", [HTTP_DROP_TOO_LARGE] = "too_large",
        [HTTP_DROP_HANDSHAKE] = "handshake", [HTTP_DROP_UNAUTHORIZED] = "unauthorized",
        [HTTP_DROP_NO_MEMORY] = "no_memory",
    };
    return names[reason];
}
