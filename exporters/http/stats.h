/* stats.h: what an HTTP server has done since it opened. */
#ifndef EXPORTERS_HTTP_STATS_H
#define EXPORTERS_HTTP_STATS_H

#include <stdint.h>

/* Why the server ended a connection that the client had not finished with. */
enum http_drop {
    HTTP_DROP_DISPLACED, /* A newer client needed its place, or the memory of its reply. */
    HTTP_DROP_TIMEOUT,
    HTTP_DROP_MALFORMED,
    HTTP_DROP_TOO_LARGE,
    HTTP_DROP_HANDSHAKE, /* No TLS, no agreement on it, or a certificate that one side refused. */
    HTTP_DROP_UNAUTHORIZED,
    HTTP_DROP_NO_MEMORY,
    HTTP_DROP_COUNT,
};

struct http_stats {
    uint64_t requests; /* Well-formed ones, whatever the answer. */
    uint64_t dropped[HTTP_DROP_COUNT];
};

/* A label value, such as "timeout". */
const char *http_drop_name(enum http_drop reason);

#endif
