/* connection.h: one client of the HTTP server, from its first byte to its end. For server.c, which
 * decides who is admitted, whose turn it is, and who must go. */
#ifndef EXPORTERS_HTTP_CONNECTION_H
#define EXPORTERS_HTTP_CONNECTION_H

#include "exporters/http/address.h"
#include "exporters/http/server.h"

enum { CONNECTION_INPUT_BYTES = 2048 };

enum phase {
    PHASE_FREE,
    PHASE_SILENT,
    PHASE_HANDSHAKE,
    PHASE_READING,
    PHASE_WAITING, /* For connection_answer. Nothing is read until the reply is out. */
    PHASE_WRITING,
    PHASE_IDLE,
    PHASE_FINISHING, /* The last bytes are on their way. */
    /* Closing with input unread would reset the connection, and the client could lose the last
     * reply; so input is discarded until the client closes. */
    PHASE_DRAINING,
    PHASE_CLOSING,
};

/* What the connections of a server share. */
struct connection_host {
    uv_loop_t *loop;
    struct http_limits limits;
    struct tls_acceptor *tls; /* NULL for plain HTTP. */
    struct http_auth auth;
    struct http_stats stats;
    uint64_t turns;
    uint64_t next_warning_ms;
    void (*on_waiting)(void *context);
    void (*on_free)(void *context);
    void *context;
};

struct connection {
    struct connection_host *host;
    enum phase phase;
    uint64_t turn; /* Orders connections by when they entered their phase. */
    uint64_t deadline_ms;
    char peer[HTTP_ADDRESS_TEXT_SIZE]; /* Without the port. */
    struct http_request request;
    struct buffer body;

    uv_tcp_t tcp;
    uv_write_t write;
    uv_shutdown_t shutdown;
    bool is_reading;
    bool is_sending;
    bool is_refused;
    struct tls_session *tls;
    struct cursor received; /* What is left of `input`. */
    struct cursor text;     /* What is left of `plain`, or without TLS of `input`. */
    struct buffer sealed;   /* TLS records to send. */
    size_t head_length;     /* Until the head is sent. */
    struct cursor unsent;   /* Of the body. */
    char input[CONNECTION_INPUT_BYTES];
    char plain[CONNECTION_INPUT_BYTES];
    char head[HTTP_REPLY_HEAD_SIZE];
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->phase != PHASE_FREE && connection->phase != PHASE_CLOSING;
}

/* Accepts a client into a free connection. `on_free` follows when it has ended, in any case. */
void connection_accept(struct connection *connection, struct connection_host *host,
                       uv_stream_t *listener);

/* Takes over the reply's body. */
void connection_answer(struct connection *connection, struct http_reply *reply);

/* Ends it, and counts that unless the client has had all its answers. */
void connection_drop(struct connection *connection, enum http_drop reason);

/* Accepts one that is not open. */
void connection_end(struct connection *connection);

#endif
