/* server.h: serves /metrics, the health routes and a page. Once the loop runs, every call and
 * callback belongs to its thread. */
#ifndef EXPORTERS_PROMETHEUS_SERVER_H
#define EXPORTERS_PROMETHEUS_SERVER_H

#include <uv.h>

#include "aggregate/snapshot.h"
#include "base/error.h"
#include "exporters/http/server.h"

struct prometheus_options {
    /* "IPV4:PORT", "[IPV6]:PORT", "localhost:PORT", or ":PORT" for every interface. Port 0 picks a
     * free one. Borrowed for the call only. */
    const char *listen;
    /* Returns a reference that the server releases, or NULL, which the client sees as 503. */
    struct snapshot *(*acquire)(void *context);
    bool (*is_ready)(void *context);
    void *context;
    /* Writes the HTML of "/", which is not found without it. */
    void (*write_page)(const struct snapshot *target, const struct snapshot *snapshot,
                       struct buffer *out);
    struct http_security security;    /* Borrowed for the call only, as is the resource. */
    const struct attribute *resource; /* For target_info. */
    size_t resource_count;
};

struct prometheus_server;

/* Checks the form of an address and opens nothing. The error's kind is USAGE. */
bool prometheus_listen_check(const char *listen, struct error *err);

/* After a failure, too, the loop must run before it can be closed. */
struct prometheus_server *prometheus_server_open(uv_loop_t *loop,
                                                 const struct prometheus_options *options,
                                                 struct error *err);

/* The bound address, as "127.0.0.1:9464" or "[::]:9464". Valid until the server is closed. */
const char *prometheus_server_address(const struct prometheus_server *server);

/* The same behind "http://" or "https://". */
const char *prometheus_server_origin(const struct prometheus_server *server);

struct http_stats prometheus_server_stats(const struct prometheus_server *server);

/* Ends every connection. No callback follows, and the memory is released as the loop drains.
 * Accepts NULL. */
void prometheus_server_close(struct prometheus_server *server);

#endif
