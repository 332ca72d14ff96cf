#include "exporters/http/server.h"

#include <limits.h>

#include "base/mem.h"
#include "exporters/http/address.h"
#include "exporters/http/request.h"

enum { BACKLOG = 511, INPUT_BYTES = 2048, SWEEPS_PER_DEADLINE = 10 };

enum phase {
    PHASE_FREE,
    PHASE_READING,
    PHASE_WRITING, /* Reading stops meanwhile, so a connection holds one reply at most. */
    PHASE_IDLE,
    /* The last reply is out. Closing with input unread would reset the connection, and the client
     * could lose that reply; so input is discarded until the client closes. */
    PHASE_DRAINING,
    PHASE_CLOSING,
};

struct connection {
    struct http_server *server;
    enum phase phase;
    uint64_t turn; /* Orders connections by when they entered their phase. */
    uint64_t deadline_ms;
    uv_tcp_t tcp;
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct http_request request;
    char input[INPUT_BYTES];
    size_t input_next;
    size_t input_end;
    char head[HTTP_REPLY_HEAD_SIZE];
    struct buffer body;
};

struct http_server {
    uv_loop_t *loop;
    struct http_limits limits;
    void (*handle)(void *context, const char *path, struct http_reply *reply);
    void *context;
    uv_tcp_t listener;
    uv_timer_t sweeper;
    char address[HTTP_ADDRESS_TEXT_SIZE];
    struct http_stats stats;
    uint64_t turns;
    size_t handles; /* Not closed yet. The last one frees the server. */
    size_t waiting; /* Clients that libuv holds until a place is free. */
    /* Allocated with the server, so that accepting a client cannot fail for lack of memory. */
    struct connection connections[];
};

static void admit_waiting(struct http_server *server);
static void read_input(struct connection *connection);

static void release_handle(struct http_server *server)
{
    if (--server->handles == 0) {
        mem_free(server);
    }
}

static bool is_open(const struct connection *connection)
{
    return connection->phase != PHASE_FREE && connection->phase != PHASE_CLOSING;
}

static void enter(struct connection *connection, enum phase phase, uint64_t allowed_ms)
{
    connection->phase = phase;
    connection->turn = connection->server->turns++;
    connection->deadline_ms = uv_now(connection->server->loop) + allowed_ms;
}

static void on_connection_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    struct http_server *server = connection->server;
    connection->phase = PHASE_FREE;
    admit_waiting(server);
    release_handle(server);
}

static void end(struct connection *connection)
{
    if (is_open(connection)) {
        connection->phase = PHASE_CLOSING;
        uv_close((uv_handle_t *)&connection->tcp, on_connection_closed);
    }
}

/* A client that has had all its answers loses nothing, and is not counted. */
static void drop(struct connection *connection, enum http_drop reason)
{
    if (connection->phase == PHASE_READING || connection->phase == PHASE_WRITING) {
        connection->server->stats.dropped[reason]++;
    }
    end(connection);
}

struct group {
    size_t count;
    size_t reply_bytes;
    struct connection *oldest;
};

/* The open connections that are sending a reply, or those that are not. */
static struct group find_group(struct http_server *server, bool writing)
{
    struct group group = {0};
    for (size_t i = 0; i < server->limits.connections; i++) {
        struct connection *connection = &server->connections[i];
        if (is_open(connection) && (connection->phase == PHASE_WRITING) == writing) {
            group.count++;
            group.reply_bytes += connection->body.capacity;
            if (group.oldest == NULL || connection->turn < group.oldest->turn) {
                group.oldest = connection;
            }
        }
    }
    return group;
}

static void limit_pending_replies(struct http_server *server)
{
    for (;;) {
        struct group writers = find_group(server, true);
        if (writers.oldest == NULL || writers.reply_bytes <= server->limits.pending_bytes) {
            return;
        }
        drop(writers.oldest, HTTP_DROP_DISPLACED);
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
    if (count < 0) {
        end(connection);
    } else if (connection->phase != PHASE_DRAINING) {
        connection->input_next = 0;
        connection->input_end = (size_t)count;
        read_input(connection);
    }
}

static void start_reading(struct connection *connection)
{
    if (uv_read_start((uv_stream_t *)&connection->tcp, on_alloc, on_read) != 0) {
        end(connection);
    }
}

static void drain(struct connection *connection)
{
    enter(connection, PHASE_DRAINING, connection->server->limits.request_ms);
    if (uv_shutdown(&connection->shutdown, (uv_stream_t *)&connection->tcp, NULL) == 0) {
        start_reading(connection);
    } else {
        end(connection);
    }
}

static void await_next_request(struct connection *connection)
{
    const struct http_limits *limits = &connection->server->limits;
    http_request_init(&connection->request, limits->head_bytes);
    enter(connection, PHASE_IDLE, limits->idle_ms);
    read_input(connection); /* A pipelined request may be here already. */
    if (connection->phase == PHASE_IDLE || connection->phase == PHASE_READING) {
        start_reading(connection);
    }
}

static void on_written(uv_write_t *write, int status)
{
    struct connection *connection = write->handle->data;
    buffer_deinit(&connection->body);
    if (status != 0 || !is_open(connection)) {
        end(connection);
    } else if (connection->request.is_last) {
        drain(connection);
    } else {
        await_next_request(connection);
    }
}

static void send_reply(struct connection *connection, struct http_reply *reply)
{
    const struct http_request *request = &connection->request;
    reply->body.failed |= reply->body.length > UINT_MAX;
    size_t head_length =
        http_reply_finish(reply, request->accepts_gzip, request->is_last, connection->head);
    connection->body = reply->body;
    const uv_buf_t parts[] = {uv_buf_init(connection->head, (unsigned)head_length),
                              uv_buf_init(reply->body.data, (unsigned)reply->body.length)};
    unsigned count = request->verb == HTTP_VERB_HEAD || reply->body.length == 0 ? 1 : 2;

    uv_stream_t *stream = (uv_stream_t *)&connection->tcp;
    (void)uv_read_stop(stream);
    enter(connection, PHASE_WRITING, connection->server->limits.reply_ms);
    if (uv_write(&connection->write, stream, parts, count, on_written) != 0) {
        buffer_deinit(&connection->body);
        end(connection);
    }
}

static void answer(struct connection *connection)
{
    struct http_server *server = connection->server;
    struct http_reply reply = {.status = HTTP_CODE_OK};
    server->stats.requests++;
    if (connection->request.verb == HTTP_VERB_OTHER) {
        reply.status = HTTP_CODE_WRONG_METHOD;
    } else {
        limit_pending_replies(server);
        server->handle(server->context, connection->request.path, &reply);
    }
    send_reply(connection, &reply);
}

static void refuse(struct connection *connection, enum http_code status, enum http_drop reason)
{
    connection->server->stats.dropped[reason]++;
    connection->request.is_last = true;
    send_reply(connection, &(struct http_reply){.status = status});
}

static void read_input(struct connection *connection)
{
    size_t length = connection->input_end - connection->input_next;
    if (length == 0) {
        return;
    }
    if (connection->phase == PHASE_IDLE) {
        enter(connection, PHASE_READING, connection->server->limits.request_ms);
    }
    size_t used = 0;
    enum http_step step = http_request_read(
        &connection->request, connection->input + connection->input_next, length, &used);
    connection->input_next += used;
    if (step == HTTP_STEP_DONE) {
        answer(connection);
    } else if (step == HTTP_STEP_MALFORMED) {
        refuse(connection, HTTP_CODE_BAD_REQUEST, HTTP_DROP_MALFORMED);
    } else if (step == HTTP_STEP_TOO_LARGE) {
        refuse(connection, HTTP_CODE_HEAD_TOO_LARGE, HTTP_DROP_TOO_LARGE);
    }
}

static void on_sweep(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    bool any_open = false;
    for (size_t i = 0; i < server->limits.connections; i++) {
        struct connection *connection = &server->connections[i];
        if (is_open(connection) && uv_now(server->loop) >= connection->deadline_ms) {
            drop(connection, HTTP_DROP_TIMEOUT);
        }
        any_open |= is_open(connection);
    }
    if (!any_open) {
        (void)uv_timer_stop(timer);
    }
}

static void admit(struct http_server *server, struct connection *connection)
{
    *connection = (struct connection){.server = server};
    /* This cannot fail: it makes no socket yet. */
    (void)uv_tcp_init(server->loop, &connection->tcp);
    connection->tcp.data = connection;
    server->handles++;
    http_request_init(&connection->request, server->limits.head_bytes);
    enter(connection, PHASE_READING, server->limits.request_ms);
    if (uv_accept((uv_stream_t *)&server->listener, (uv_stream_t *)&connection->tcp) != 0) {
        end(connection);
        return;
    }
    (void)uv_tcp_nodelay(&connection->tcp, 1);
    start_reading(connection);
    if (!uv_is_active((uv_handle_t *)&server->sweeper)) {
        uint64_t period_ms = server->limits.request_ms / SWEEPS_PER_DEADLINE + 1;
        (void)uv_timer_start(&server->sweeper, on_sweep, period_ms, period_ms);
    }
}

static void admit_waiting(struct http_server *server)
{
    for (size_t i = 0; i < server->limits.connections && server->waiting > 0; i++) {
        if (server->connections[i].phase == PHASE_FREE) {
            server->waiting--;
            admit(server, &server->connections[i]);
        }
    }
}

/* Takes from the larger group: silent clients then cannot cut off a download, nor slow readers
 * push out a client that has only just connected. */
static void make_room(struct http_server *server)
{
    struct group writers = find_group(server, true);
    struct group others = find_group(server, false);
    struct connection *oldest = writers.count > others.count ? writers.oldest : others.oldest;
    size_t coming_free = server->limits.connections - writers.count - others.count;
    if (server->waiting > coming_free && oldest != NULL) {
        drop(oldest, HTTP_DROP_DISPLACED);
    }
}

static void on_client(uv_stream_t *listener, int status)
{
    struct http_server *server = listener->data;
    if (status == 0) {
        server->waiting++;
        admit_waiting(server);
        make_room(server);
    }
}

static int bind_listener(uv_tcp_t *listener, const struct http_address *address)
{
    int status = uv_tcp_bind(listener, &address->any, 0);
    if (status == UV_EAFNOSUPPORT && address->every_interface) {
        struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port};
        status = uv_tcp_bind(listener, (const struct sockaddr *)&v4, 0);
    }
    return status;
}

static bool start_listening(struct http_server *server, const char *listen, struct error *err)
{
    struct http_address address;
    if (!http_address_parse(listen, &address, err)) {
        return false;
    }
    int length = sizeof address.v6;
    int status = bind_listener(&server->listener, &address);
    if (status == 0) {
        status = uv_listen((uv_stream_t *)&server->listener, BACKLOG, on_client);
    }
    if (status == 0) {
        status = uv_tcp_getsockname(&server->listener, &address.any, &length);
    }
    if (status != 0) {
        return error_set(err, ERROR_KIND_IO, "cannot listen on %s: %s", listen,
                         uv_strerror(status));
    }
    http_address_format(&address, server->address);
    return true;
}

struct http_server *http_server_open(uv_loop_t *loop, const struct http_options *options,
                                     struct error *err)
{
    struct http_server *server =
        mem_zalloc(sizeof *server + options->limits.connections * sizeof(struct connection));
    if (server == NULL) {
        error_no_memory(err);
        return NULL;
    }
    server->loop = loop;
    server->limits = options->limits;
    server->handle = options->handle;
    server->context = options->context;
    (void)uv_tcp_init(loop, &server->listener);
    (void)uv_timer_init(loop, &server->sweeper);
    server->listener.data = server;
    server->sweeper.data = server;
    server->handles = 2;
    if (!start_listening(server, options->listen, err)) {
        http_server_close(server);
        return NULL;
    }
    return server;
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}

struct http_stats http_server_stats(const struct http_server *server)
{
    return server->stats;
}

static void on_own_handle_closed(uv_handle_t *handle)
{
    release_handle(handle->data);
}

void http_server_close(struct http_server *server)
{
    server->waiting = 0;
    for (size_t i = 0; i < server->limits.connections; i++) {
        end(&server->connections[i]);
    }
    uv_close((uv_handle_t *)&server->listener, on_own_handle_closed);
    uv_close((uv_handle_t *)&server->sweeper, on_own_handle_closed);
}
