/* server.h: a small read-only HTTP/1.1 server on a libuv loop, with optional TLS. When it is full
 * it ends an old connection rather than refuse a new one, so idle or slow clients cannot keep
 * others out. */
#ifndef EXPORTERS_HTTP_SERVER_H
#define EXPORTERS_HTTP_SERVER_H

#include <uv.h>

#include "base/error.h"
#include "exporters/http/auth.h"
#include "exporters/http/reply.h"
#include "exporters/http/request.h"
#include "exporters/http/stats.h"
#include "exporters/http/tls.h"

struct http_limits {
    size_t connections;
    size_t head_bytes;    /* Of one request. */
    size_t pending_bytes; /* Held by unsent replies, not counting the newest. */
    uint64_t request_ms;  /* To send a request, a handshake before it included. */
    uint64_t reply_ms;    /* To take a reply. */
    uint64_t idle_ms;     /* Between requests. */
};

/* It covers every path. A zeroed one lets anyone in, over plain HTTP. */
struct http_security {
    struct tls_options tls; /* In use if it has a `cert_file`. */
    struct http_auth_options auth;
};

struct http_options {
    const char *listen; /* See address.h. */
    struct http_limits limits;
    /* Answers GET and HEAD from clients that were let in. `reply` starts as an empty 200. It must
     * not close the server. */
    void (*handle)(void *context, const struct http_request *request, struct http_reply *reply);
    void *context;
    struct http_security security;
};

struct http_server;

/* Reads the files and opens nothing. An error starts with the name of the option at fault. */
bool http_security_check(const struct http_security *security, struct error *err);

/* The options are borrowed for the call only. After a failure, too, the loop must run before it can
 * be closed. */
struct http_server *http_server_open(uv_loop_t *loop, const struct http_options *options,
                                     struct error *err);

const char *http_server_address(const struct http_server *server);
struct http_stats http_server_stats(const struct http_server *server);

/* The handler is not called again, and the memory is released as the loop drains. */
void http_server_close(struct http_server *server);

#endif
