#include "exporters/http/server.h"

#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "exporters/http/connection.h"

enum { BACKLOG = 511, SWEEPS_PER_DEADLINE = 10 };

struct http_server {
    struct connection_host host;
    void (*handle)(void *context, const struct http_request *request, struct http_reply *reply);
    void *context;
    uv_tcp_t listener;
    uv_timer_t sweeper;
    uv_idle_t answerer;
    char address[HTTP_ADDRESS_TEXT_SIZE];
    size_t handles; /* Not closed yet. The last one frees the server. */
    size_t waiting; /* Clients that libuv holds until a place is free. */
    size_t places;
    /* Allocated with the server, so that accepting a client cannot fail for lack of memory. */
    struct connection connections[];
};

static void release_handle(struct http_server *server)
{
    if (--server->handles == 0) {
        tls_acceptor_destroy(server->host.tls);
        http_auth_deinit(&server->host.auth);
        mem_free(server);
    }
}

static bool is_writing(const struct connection *connection)
{
    return connection->phase == PHASE_WRITING;
}

/* Ranks by how many connections its address has, then by how many of those are in its phase. */
static size_t crowding(const struct http_server *server, const struct connection *connection,
                       bool (*is_candidate)(const struct connection *))
{
    size_t rank = 0;
    for (size_t i = 0; i < server->places; i++) {
        const struct connection *other = &server->connections[i];
        if (is_candidate(other) && strcmp(other->peer, connection->peer) == 0) {
            rank += server->places + (other->phase == connection->phase);
        }
    }
    return rank;
}

/* Ends the oldest of the largest crowd. Clients that pile up in one place, be it before their
 * first byte, in a handshake or on a reply, then push out only each other. */
static void displace(struct http_server *server, bool (*is_candidate)(const struct connection *))
{
    struct connection *chosen = NULL;
    size_t highest = 0;
    for (size_t i = 0; i < server->places; i++) {
        struct connection *connection = &server->connections[i];
        if (!is_candidate(connection)) {
            continue;
        }
        size_t rank = crowding(server, connection, is_candidate);
        if (chosen == NULL || rank > highest ||
            (rank == highest && connection->turn < chosen->turn)) {
            chosen = connection;
            highest = rank;
        }
    }
    if (chosen != NULL) {
        connection_drop(chosen, HTTP_DROP_DISPLACED);
    }
}

static size_t pending_bytes(const struct http_server *server)
{
    size_t bytes = 0;
    for (size_t i = 0; i < server->places; i++) {
        bytes += is_writing(&server->connections[i]) ? server->connections[i].body.capacity : 0;
    }
    return bytes;
}

static void answer(struct http_server *server, struct connection *connection)
{
    struct http_reply reply = {.status = HTTP_CODE_OK};
    if (connection->request.verb == HTTP_VERB_OTHER) {
        reply.status = HTTP_CODE_WRONG_METHOD;
    } else {
        while (pending_bytes(server) > server->host.limits.pending_bytes) {
            displace(server, is_writing);
        }
        server->handle(server->context, &connection->request, &reply);
    }
    connection_answer(connection, &reply);
}

/* One request in each turn of the loop, the longest waiting. However many requests a client sends
 * ahead, another waits for one of them at most. */
static void on_turn(uv_idle_t *idle)
{
    struct http_server *server = idle->data;
    struct connection *next = NULL;
    for (size_t i = 0; i < server->places; i++) {
        struct connection *connection = &server->connections[i];
        if (connection->phase == PHASE_WAITING && (next == NULL || connection->turn < next->turn)) {
            next = connection;
        }
    }
    if (next != NULL) {
        answer(server, next);
    } else {
        (void)uv_idle_stop(idle);
    }
}

static void on_waiting(void *context)
{
    (void)uv_idle_start(&((struct http_server *)context)->answerer, on_turn);
}

static void on_sweep(uv_timer_t *timer)
{
    struct http_server *server = timer->data;
    bool any_open = false;
    for (size_t i = 0; i < server->places; i++) {
        struct connection *connection = &server->connections[i];
        if (connection_is_open(connection) && uv_now(timer->loop) >= connection->deadline_ms) {
            connection_drop(connection, HTTP_DROP_TIMEOUT);
        }
        any_open |= connection_is_open(connection);
    }
    if (!any_open) {
        (void)uv_timer_stop(timer);
    }
}

static void admit(struct http_server *server, struct connection *connection)
{
    server->handles++;
    connection_accept(connection, &server->host, (uv_stream_t *)&server->listener);
    if (!uv_is_active((uv_handle_t *)&server->sweeper)) {
        uint64_t period_ms = server->host.limits.request_ms / SWEEPS_PER_DEADLINE + 1;
        (void)uv_timer_start(&server->sweeper, on_sweep, period_ms, period_ms);
    }
}

static void admit_waiting(struct http_server *server)
{
    for (size_t i = 0; i < server->places && server->waiting > 0; i++) {
        if (server->connections[i].phase == PHASE_FREE) {
            server->waiting--;
            admit(server, &server->connections[i]);
        }
    }
}

/* One at a time, so that each choice sees the clients that came in before it. Windows hands over
 * many in one turn of the loop. */
static void make_room(struct http_server *server)
{
    bool is_full = true;
    for (size_t i = 0; i < server->places; i++) {
        is_full &= connection_is_open(&server->connections[i]);
    }
    if (server->waiting > 0 && is_full) {
        displace(server, connection_is_open);
    }
}

static void on_free(void *context)
{
    admit_waiting(context);
    make_room(context);
    release_handle(context);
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

static bool secure(struct connection_host *host, const struct http_security *security,
                   struct error *err)
{
    if (!http_auth_init(&host->auth, &security->auth, err)) {
        return false;
    }
    if (security->tls.cert_file != NULL) {
        host->tls = tls_acceptor_create(&security->tls, err);
        return host->tls != NULL;
    }
    return true;
}

bool http_security_check(const struct http_security *security, struct error *err)
{
    struct connection_host host = {0};
    bool ok = secure(&host, security, err);
    tls_acceptor_destroy(host.tls);
    http_auth_deinit(&host.auth);
    return ok;
}

static void warn_of_exposed_secret(const struct http_server *server)
{
    bool is_loopback =
        text_starts_with(server->address, "127.") || text_starts_with(server->address, "[::1]");
    if (server->host.auth.scheme != NULL && server->host.tls == NULL && !is_loopback) {
        log_warning("clients of %s send their secret unencrypted; set tls_server_config",
                    server->address);
    }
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
    server->host = (struct connection_host){.loop = loop,
                                            .limits = options->limits,
                                            .on_waiting = on_waiting,
                                            .on_free = on_free,
                                            .context = server};
    server->places = options->limits.connections;
    server->handle = options->handle;
    server->context = options->context;
    (void)uv_tcp_init(loop, &server->listener);
    (void)uv_timer_init(loop, &server->sweeper);
    (void)uv_idle_init(loop, &server->answerer);
    server->listener.data = server;
    server->sweeper.data = server;
    server->answerer.data = server;
    server->handles = 3;
    if (!secure(&server->host, &options->security, err) ||
        !start_listening(server, options->listen, err)) {
        http_server_close(server);
        return NULL;
    }
    warn_of_exposed_secret(server);
    return server;
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}

struct http_stats http_server_stats(const struct http_server *server)
{
    return server->host.stats;
}

static void on_own_handle_closed(uv_handle_t *handle)
{
    release_handle(handle->data);
}

void http_server_close(struct http_server *server)
{
    server->waiting = 0;
    for (size_t i = 0; i < server->places; i++) {
        connection_end(&server->connections[i]);
    }
    uv_close((uv_handle_t *)&server->listener, on_own_handle_closed);
    uv_close((uv_handle_t *)&server->sweeper, on_own_handle_closed);
    uv_close((uv_handle_t *)&server->answerer, on_own_handle_closed);
}
