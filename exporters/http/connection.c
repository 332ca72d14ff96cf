#include "exporters/http/connection.h"

#include <limits.h>

#include "base/log.h"

/* A reply is encrypted piece by piece, as the client takes it. */
enum { PIECE_BYTES = 64 * 1024, WARNING_PERIOD_MS = 20000 };

static void advance(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->tcp;
}

/* The deadline stays as it is. */
static void move_to(struct connection *connection, enum phase phase)
{
    connection->phase = phase;
    connection->turn = connection->host->turns++;
}

static void enter(struct connection *connection, enum phase phase, uint64_t allowed_ms)
{
    move_to(connection, phase);
    connection->deadline_ms = uv_now(connection->host->loop) + allowed_ms;
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    tls_session_destroy(connection->tls);
    buffer_deinit(&connection->sealed);
    buffer_deinit(&connection->body);
    connection->phase = PHASE_FREE;
    connection->host->on_free(connection->host->context);
}

void connection_end(struct connection *connection)
{
    if (connection_is_open(connection)) {
        connection->phase = PHASE_CLOSING;
        uv_close((uv_handle_t *)&connection->tcp, on_closed);
    }
}

void connection_drop(struct connection *connection, enum http_drop reason)
{
    /* A refusal was counted when it was made. */
    if (connection->phase >= PHASE_SILENT && connection->phase <= PHASE_WRITING &&
        !connection->is_refused) {
        connection->host->stats.dropped[reason]++;
    }
    connection_end(connection);
}

/* Such a client is most often a scraper that was set up wrongly, so the cause is worth a line. */
static void warn(const struct connection *connection, const char *cause)
{
    struct connection_host *host = connection->host;
    if (uv_now(host->loop) >= host->next_warning_ms) {
        host->next_warning_ms = uv_now(host->loop) + WARNING_PERIOD_MS;
        log_warning("refused the HTTP client %s: %s", connection->peer, cause);
    }
}

static void on_sent(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    connection->is_sending = false;
    buffer_truncate(&connection->sealed, 0);
    if (status != 0) {
        connection_end(connection);
    }
    advance(connection);
}

static void send_parts(struct connection *connection, const uv_buf_t *parts, unsigned count)
{
    connection->is_sending =
        uv_write(&connection->write, stream_of(connection), parts, count, on_sent) == 0;
    if (!connection->is_sending) {
        connection_end(connection);
    }
}

static void send_piece(struct connection *connection)
{
    struct cursor *unsent = &connection->unsent;
    bool is_cut = connection->tls != NULL && unsent->left > PIECE_BYTES;
    size_t length = is_cut ? PIECE_BYTES : unsent->left;
    const uv_buf_t parts[] = {uv_buf_init(connection->head, (unsigned)connection->head_length),
                              uv_buf_init((char *)cursor_take(unsent, length), (unsigned)length)};
    connection->head_length = 0;
    if (connection->tls == NULL) {
        send_parts(connection, parts, length > 0 ? 2 : 1);
    } else if (!tls_session_write(connection->tls, parts[0].base, parts[0].len) ||
               !tls_session_write(connection->tls, parts[1].base, parts[1].len)) {
        connection_drop(connection, HTTP_DROP_NO_MEMORY);
    }
}

static void continue_reply(struct connection *connection)
{
    const struct http_limits *limits = &connection->host->limits;
    if (connection->head_length > 0 || connection->unsent.left > 0) {
        send_piece(connection);
        return;
    }
    buffer_deinit(&connection->body);
    buffer_deinit(&connection->sealed);
    if (!connection->request.is_last) {
        http_request_init(&connection->request, limits->head_bytes);
        enter(connection, PHASE_IDLE, limits->idle_ms);
        return;
    }
    enter(connection, PHASE_FINISHING, limits->request_ms);
    if (connection->tls != NULL) {
        tls_session_finish(connection->tls);
    }
}

static void begin_reply(struct connection *connection, struct http_reply *reply)
{
    const struct http_request *request = &connection->request;
    reply->body.failed |= reply->body.length > UINT_MAX;
    connection->head_length =
        http_reply_finish(reply, request->accepts_gzip, request->is_last, connection->head);
    connection->body = reply->body;
    connection->unsent =
        cursor_over(reply->body.data, request->verb == HTTP_VERB_HEAD ? 0 : reply->body.length);
    enter(connection, PHASE_WRITING, connection->host->limits.reply_ms);
}

void connection_answer(struct connection *connection, struct http_reply *reply)
{
    begin_reply(connection, reply);
    advance(connection);
}

static void refuse(struct connection *connection, struct http_reply reply, enum http_drop reason)
{
    connection->host->stats.dropped[reason]++;
    connection->is_refused = true;
    connection->request.is_last = true;
    begin_reply(connection, &reply);
}

static void take_request(struct connection *connection)
{
    struct connection_host *host = connection->host;
    struct http_request *request = &connection->request;
    host->stats.requests++;
    if (connection->tls != NULL) {
        /* A scraper keeps its connection for ever, and would never meet new certificates. */
        tls_acceptor_renew(host->tls, uv_now(host->loop));
        request->is_last |= tls_session_is_outdated(connection->tls);
    }
    if (http_auth_admits(&host->auth, request->authorization, uv_now(host->loop))) {
        enter(connection, PHASE_WAITING, host->limits.reply_ms);
        host->on_waiting(host->context);
        return;
    }
    warn(connection, request->authorization[0] == '\0' ? "it sent no credentials"
                                                       : "it sent the wrong credentials");
    refuse(connection,
           (struct http_reply){.status = HTTP_CODE_UNAUTHORIZED, .challenge = host->auth.scheme},
           HTTP_DROP_UNAUTHORIZED);
}

static void decode_input(struct connection *connection)
{
    if (connection->tls == NULL) {
        connection->text = connection->received;
        connection->received.left = 0;
        return;
    }
    size_t count = 0;
    enum tls_step step =
        tls_session_read(connection->tls, connection->plain, sizeof connection->plain, &count);
    connection->text = cursor_over(connection->plain, count);
    if (step == TLS_STEP_FAILED) {
        connection->host->stats.dropped[HTTP_DROP_MALFORMED]++;
    }
    if (step == TLS_STEP_FAILED || step == TLS_STEP_CLOSED) {
        connection_end(connection);
    }
}

/* Like the next two, it returns false if it needs more from the client. */
static bool read_request(struct connection *connection)
{
    struct cursor *text = &connection->text;
    if (text->left == 0) {
        decode_input(connection);
    }
    if (text->left == 0) {
        return false;
    }
    if (connection->phase == PHASE_IDLE) {
        enter(connection, PHASE_READING, connection->host->limits.request_ms);
    }
    size_t used = 0;
    enum http_step step =
        http_request_read(&connection->request, (const char *)text->next, text->left, &used);
    (void)cursor_take(text, used);
    if (step == HTTP_STEP_DONE) {
        take_request(connection);
    } else if (step == HTTP_STEP_MALFORMED) {
        refuse(connection, (struct http_reply){.status = HTTP_CODE_BAD_REQUEST},
               HTTP_DROP_MALFORMED);
    } else if (step == HTTP_STEP_TOO_LARGE) {
        refuse(connection, (struct http_reply){.status = HTTP_CODE_HEAD_TOO_LARGE},
               HTTP_DROP_TOO_LARGE);
    }
    return true;
}

/* The session starts with the first byte, so a silent client costs no memory. */
static bool greet(struct connection *connection)
{
    struct connection_host *host = connection->host;
    if (connection->received.left == 0) {
        return false;
    }
    if (host->tls == NULL) {
        move_to(connection, PHASE_READING);
    } else if (tls_starts_with(*connection->received.next)) {
        move_to(connection, PHASE_HANDSHAKE);
        tls_acceptor_renew(host->tls, uv_now(host->loop));
        connection->tls = tls_session_create(host->tls, &connection->received, &connection->sealed);
        if (connection->tls == NULL) {
            connection_drop(connection, HTTP_DROP_NO_MEMORY);
        }
    } else {
        struct http_reply reply = {.status = HTTP_CODE_BAD_REQUEST};
        buffer_append_text(&reply.body, "This port takes HTTPS only.\n");
        warn(connection, "it does not use TLS");
        refuse(connection, reply, HTTP_DROP_HANDSHAKE);
    }
    return true;
}

static bool shake_hands(struct connection *connection)
{
    struct error err;
    enum tls_step step = tls_session_handshake(connection->tls, &err);
    if (step == TLS_STEP_DONE) {
        move_to(connection, PHASE_READING);
    } else if (step == TLS_STEP_FAILED) {
        connection->host->stats.dropped[HTTP_DROP_HANDSHAKE]++;
        warn(connection, err.message);
        enter(connection, PHASE_FINISHING, connection->host->limits.request_ms);
    }
    return step != TLS_STEP_NEEDS_INPUT;
}

static void drain(struct connection *connection)
{
    move_to(connection, PHASE_DRAINING);
    if (uv_shutdown(&connection->shutdown, stream_of(connection), NULL) != 0) {
        connection_end(connection);
    }
}

/* Returns whether there may be more to do at once. */
static bool take_step(struct connection *connection)
{
    switch (connection->phase) {
    case PHASE_SILENT:
        return greet(connection);
    case PHASE_HANDSHAKE:
        return shake_hands(connection);
    case PHASE_IDLE:
    case PHASE_READING:
        return read_request(connection);
    case PHASE_WRITING:
        continue_reply(connection);
        return true;
    case PHASE_FINISHING:
        drain(connection);
        return false;
    default:
        return false;
    }
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct connection *connection = handle->data;
    *space = uv_buf_init(connection->input, sizeof connection->input);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *space)
{
    (void)space;
    struct connection *connection = stream->data;
    if (count >= 0) {
        connection->received = cursor_over(connection->input, (size_t)count);
        advance(connection);
    } else if (connection->phase == PHASE_HANDSHAKE) {
        warn(connection, "it hung up in the TLS handshake");
        connection_drop(connection, HTTP_DROP_HANDSHAKE);
    } else {
        connection_end(connection);
    }
}

static void set_reading(struct connection *connection, bool wanted)
{
    if (wanted == connection->is_reading) {
        return;
    }
    connection->is_reading = wanted;
    uv_stream_t *stream = stream_of(connection);
    if ((wanted ? uv_read_start(stream, on_alloc, on_read) : uv_read_stop(stream)) != 0) {
        connection_end(connection);
    }
}

/* Goes as far as it can without the client. It reads only when it has nothing to send and has used
 * all input, so a connection holds one reply at most and `input` is free to be overwritten. */
static void advance(struct connection *connection)
{
    bool can_step = true;
    while (connection_is_open(connection) && !connection->is_sending) {
        if (connection->sealed.length > 0) {
            uv_buf_t records =
                uv_buf_init(connection->sealed.data, (unsigned)connection->sealed.length);
            send_parts(connection, &records, 1);
        } else if (can_step) {
            can_step = take_step(connection);
        } else {
            break;
        }
    }
    if (connection_is_open(connection)) {
        set_reading(connection, !connection->is_sending && connection->phase != PHASE_WAITING);
    }
}

void connection_accept(struct connection *connection, struct connection_host *host,
                       uv_stream_t *listener)
{
    *connection = (struct connection){.host = host};
    /* This cannot fail: it makes no socket yet. */
    (void)uv_tcp_init(host->loop, &connection->tcp);
    connection->tcp.data = connection;
    http_request_init(&connection->request, host->limits.head_bytes);
    enter(connection, PHASE_SILENT, host->limits.request_ms);
    struct http_address peer;
    int length = sizeof peer.v6;
    if (uv_accept(listener, stream_of(connection)) != 0 ||
        uv_tcp_getpeername(&connection->tcp, &peer.any, &length) != 0) {
        connection_end(connection);
        return;
    }
    (void)uv_ip_name(&peer.any, connection->peer, sizeof connection->peer);
    (void)uv_tcp_nodelay(&connection->tcp, 1);
    advance(connection);
}
