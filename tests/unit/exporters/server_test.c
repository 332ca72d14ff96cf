#include "exporters/prometheus/server.h"

#include "exporters/gzip.h"
#include "exporters/http/address.h"
#include "exporters/http/server.h"
#include "exporters/prometheus/text.h"
#include "loop.h"
#include "samples.h"
#include "support/sweep.h"

#define GET(target, headers) "GET " target " HTTP/1.1\r\nHost: x\r\n" headers "\r\n"
#define CLOSE "Connection: close\r\n"

/* More than the sockets of a loopback connection hold. */
enum { LARGE_BYTES = 48 * 1024 * 1024 };

static uv_loop_t loop;

/* It takes nothing from `mem`, so that injected faults hit the server alone. */
struct client {
    uv_tcp_t tcp;
    uv_connect_t connect;
    bool connected;
    bool ended;
    bool closed;
    size_t length;    /* Of all that came, */
    char text[16384]; /* and the start of it. */
};

static void on_connect(uv_connect_t *connect, int status)
{
    assert_int_equal(status, 0);
    ((struct client *)connect->handle->data)->connected = true;
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    static char discarded[65536];
    (void)suggested;
    struct client *client = handle->data;
    size_t room = sizeof client->text - 1;
    *space = client->length < room
                 ? uv_buf_init(client->text + client->length, (unsigned)(room - client->length))
                 : uv_buf_init(discarded, sizeof discarded);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *space)
{
    (void)space;
    struct client *client = stream->data;
    client->ended = count < 0;
    client->length += count < 0 ? 0 : (size_t)count;
}

static void on_closed(uv_handle_t *handle)
{
    ((struct client *)handle->data)->closed = true;
}

static void client_send(struct client *client, const char *text)
{
    uv_buf_t bytes = uv_buf_init((char *)text, (unsigned)strlen(text));
    if (bytes.len > 0) {
        assert_int_equal(uv_try_write((uv_stream_t *)&client->tcp, &bytes, 1), bytes.len);
    }
}

static void client_open(struct client *client, const char *listen, const char *request)
{
    struct http_address address;
    struct error err;
    assert_true(http_address_parse(listen, &address, &err));
    memset(client, 0, sizeof *client);
    assert_int_equal(uv_tcp_init(&loop, &client->tcp), 0);
    client->tcp.data = client;
    assert_int_equal(uv_tcp_connect(&client->connect, &client->tcp, &address.any, on_connect), 0);
    RUN_UNTIL(&loop, client->connected)
    client_send(client, request);
}

static void client_close(struct client *client)
{
    uv_close((uv_handle_t *)&client->tcp, on_closed);
    RUN_UNTIL(&loop, client->closed)
}

/* Reads until the server ends the connection. */
static const char *client_finish(struct client *client)
{
    client->ended = uv_read_start((uv_stream_t *)&client->tcp, on_alloc, on_read) != 0;
    RUN_UNTIL(&loop, client->ended)
    client_close(client);
    return client->text;
}

static struct snapshot *acquire(void *context)
{
    return snapshot_retain(context);
}

static bool is_ready(void *context)
{
    return context != NULL;
}

static void write_page(const struct snapshot *target, const struct snapshot *snapshot,
                       struct buffer *out)
{
    (void)target;
    (void)snapshot;
    buffer_append_text(out, "<p>");
}

static struct prometheus_server *open_prometheus(struct snapshot *snapshot)
{
    loop_init(&loop);
    const struct prometheus_options options = {.listen = "127.0.0.1:0",
                                               .acquire = acquire,
                                               .is_ready = is_ready,
                                               .context = snapshot,
                                               .write_page = write_page};
    struct error err;
    struct prometheus_server *server = prometheus_server_open(&loop, &options, &err);
    assert_non_null(server);
    return server;
}

static void ask(struct client *client, struct snapshot *snapshot, const char *request)
{
    struct prometheus_server *server = open_prometheus(snapshot);
    client_open(client, prometheus_server_address(server), request);
    client_finish(client);
    prometheus_server_close(server);
    loop_deinit(&loop);
}

static const struct route_case {
    const char *name;
    const char *request;
    const char *status;
    const char *wanted;
    bool not_ready;
} route_cases[] = {
    {"metrics", GET("/metrics", CLOSE), "200", "version=0.0.4; charset=utf-8\r\n", false},
    {"query", GET("/metrics?ECHO=1", CLOSE), "200", "\nopen -3\n", false},
    {"whole URL", GET("http://ECHO/metrics?a=/b", CLOSE), "200", "\nopen -3\n", false},
    {"HTTP/1.0", "GET /metrics HTTP/1.0\r\n\r\n", "200", CLOSE, false},
    {"upgrade", GET("/metrics", "Connection: Upgrade\r\nUpgrade: h2c\r\n"), "200", CLOSE, false},
    {"no snapshot", GET("/metrics", CLOSE), "503", "No metrics", true},
    {"healthy", GET("/-/healthy", CLOSE), "200", "Healthy", true},
    {"ready", GET("/-/ready", CLOSE), "200", "Ready", false},
    {"not ready", GET("/-/ready", CLOSE), "503", "Not ready", true},
    {"page", GET("/", CLOSE), "200", "Content-Type: text/html", false},
    {"unknown", GET("/metrics/ECHO", CLOSE), "404", "Not found", false},
    {"POST", "POST /metrics HTTP/1.1\r\nContent-Length: 999\r\n\r\nECHO", "405",
     "Allow: GET, HEAD\r\n", false},
    {"chunked body", GET("/", "Transfer-Encoding: chunked\r\n"), "200", CLOSE, false},
    {"not HTTP", "ECHO\r\n\r\n", "400", CLOSE, false},
};

static void answers(void **state)
{
    const struct route_case *row = *state;
    struct snapshot *snapshot = row->not_ready ? NULL : sample_snapshot();
    struct client client;
    ask(&client, snapshot, row->request);
    assert_memory_equal(client.text + strlen("HTTP/1.1 "), row->status, 3);
    assert_non_null(strstr(client.text, row->wanted));
    assert_null(strstr(client.text, "ECHO"));
    snapshot_release(snapshot);
}

static void answers_pipelined_requests_in_order(void **state)
{
    (void)state;
    struct client client;
    ask(&client, NULL, "HEAD /-/healthy HTTP/1.1\r\n\r\n" GET("/-/ready", CLOSE) GET("/", ""));
    assert_string_equal(client.text, "HTTP/1.1 200 OK\r\n"
                                     "Content-Type: text/plain; charset=utf-8\r\n"
                                     "Content-Length: 9\r\n"
                                     "X-Content-Type-Options: nosniff\r\n\r\n"
                                     "HTTP/1.1 503 Service Unavailable\r\n"
                                     "Content-Type: text/plain; charset=utf-8\r\n"
                                     "Content-Length: 11\r\n"
                                     "X-Content-Type-Options: nosniff\r\n"
                                     "Connection: close\r\n\r\n"
                                     "Not ready.\n");
}

static const struct coding_case {
    const char *accepted;
    bool compressed;
} coding_cases[] = {
    {"gzip", true},
    {"br, GZip;q=0.5", true},
    {"*", true},
    {"identity", false},
    {"gzip; q=0.0, br;q=1", false},
    {"*, gzip;q=0", false},
    {"gzipped", false},
    {"", false},
};

static void compresses_when_allowed(void **state)
{
    const struct coding_case *row = *state;
    struct snapshot *snapshot = sample_snapshot();
    struct buffer page = {0};
    prometheus_write_text(snapshot, &page);
    char request[128];
    (void)snprintf(request, sizeof request, GET("/metrics", "accept-encoding: %s\r\n" CLOSE),
                   row->accepted);
    struct client client;
    ask(&client, snapshot, request);

    const char *body = strstr(client.text, "\r\n\r\n") + 4;
    char plain[sizeof client.text] = "";
    assert_int_equal(strstr(client.text, "Content-Encoding: gzip\r\n") != NULL, row->compressed);
    if (row->compressed) {
        size_t length = client.length - (size_t)(body - client.text);
        assert_true(gzip_expand(body, length, plain, page.length, &(struct error){0}));
    }
    assert_string_equal(row->compressed ? plain : body, page.data);
    buffer_deinit(&page);
    snapshot_release(snapshot);
}

static void survives_any_failed_allocation(void **state)
{
    (void)state;
    struct snapshot *snapshot = sample_snapshot();
    struct prometheus_server *server = open_prometheus(snapshot);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct client client;
        sweep_begin(&sweep);
        client_open(&client, prometheus_server_address(server),
                    GET("/metrics", "Accept-Encoding: gzip\r\n" CLOSE));
        const char *reply = client_finish(&client);
        bool reached = sweep_end(&sweep);
        bool is_whole = strstr(reply, reached ? "pause_seconds_count" : "gzip") != NULL;
        assert_non_null(strstr(reply, is_whole ? "HTTP/1.1 200 " : "HTTP/1.1 503 "));
        assert_true(is_whole || reached);
    }
    prometheus_server_close(server);
    loop_deinit(&loop);
    snapshot_release(snapshot);
}

static void opens_whole_or_not_at_all(void **state)
{
    (void)state;
    const struct prometheus_options options = {.listen = "127.0.0.1:0",
                                               .resource = &(struct attribute){"a", value_int(1)},
                                               .resource_count = 1,
                                               .security.auth = {"user", "password", NULL}};
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct error err = {0};
        loop_init(&loop);
        sweep_begin(&sweep);
        struct prometheus_server *server = prometheus_server_open(&loop, &options, &err);
        assert_int_equal(server == NULL, sweep_end(&sweep));
        assert_int_equal(err.kind, server == NULL ? ERROR_KIND_MEMORY : ERROR_KIND_NONE);
        prometheus_server_close(server);
        loop_deinit(&loop);
    }
}

static void names_a_port_in_use(void **state)
{
    (void)state;
    struct prometheus_server *server = open_prometheus(NULL);
    const struct prometheus_options options = {.listen = prometheus_server_address(server)};
    struct error err;
    assert_null(prometheus_server_open(&loop, &options, &err));
    char expected[128];
    (void)snprintf(expected, sizeof expected, "cannot listen on %s: address already in use",
                   options.listen);
    assert_string_equal(err.message, expected);
    prometheus_server_close(server);
    loop_deinit(&loop);
}

static const struct address_case {
    const char *text;
    const char *meaning; /* NULL if it is refused. */
} address_cases[] = {
    {"127.0.0.1:65535", "127.0.0.1:65535"},
    {"LocalHost:0", "127.0.0.1:0"},
    {"[::1]:9464", "[::1]:9464"},
    {":9464", "[::]:9464"},
    {"", NULL},
    {"9464", NULL},
    {"127.0.0.1:", NULL},
    {"127.0.0.1:65536", NULL},
    {"127.0.0.1:99999999999999999999", NULL},
    {"127.0.0.1:-1", NULL},
    {"::1:9464", NULL},
    {"[::1]", NULL},
    {"[:1", NULL},
    {"web1:9464", NULL},
    {"http://127.0.0.1:9464", NULL},
};

static void reads_addresses(void **state)
{
    const struct address_case *row = *state;
    struct error err = {0};
    assert_int_equal(prometheus_listen_check(row->text, &err), row->meaning != NULL);
    struct http_address address;
    char text[HTTP_ADDRESS_TEXT_SIZE];
    if (http_address_parse(row->text, &address, &err)) {
        http_address_format(&address, text);
        assert_string_equal(text, row->meaning);
    } else {
        assert_int_equal(err.kind, ERROR_KIND_USAGE);
    }
}

static void serve_sizes(void *context, const struct http_request *request, struct http_reply *reply)
{
    (void)context;
    size_t size = strcmp(request->path, "/large") == 0 ? LARGE_BYTES : 1;
    memset(buffer_extend(&reply->body, size), 'x', size);
}

/* No test lasts until these deadlines. */
static const struct http_limits roomy = {3, 200, SIZE_MAX, 600000, 600000, 600000};

static struct http_server *open_http(struct http_limits limits)
{
    loop_init(&loop);
    const struct http_options options = {
        .listen = "127.0.0.1:0", .limits = limits, .handle = serve_sizes};
    struct error err;
    struct http_server *server = http_server_open(&loop, &options, &err);
    assert_non_null(server);
    return server;
}

static void assert_served(struct http_server *server)
{
    struct client client;
    client_open(&client, http_server_address(server), GET("/", CLOSE));
    assert_non_null(strstr(client_finish(&client), "HTTP/1.1 200 "));
}

static void start_download(struct client *client, struct http_server *server)
{
    uint64_t requests = http_server_stats(server).requests;
    client_open(client, http_server_address(server), GET("/large", CLOSE));
    RUN_UNTIL(&loop, http_server_stats(server).requests > requests)
}

static void close_http(struct http_server *server, enum http_drop reason, uint64_t dropped)
{
    assert_int_equal(http_server_stats(server).dropped[reason], dropped);
    http_server_close(server);
    loop_deinit(&loop);
}

static void refuses_a_large_head(void **state)
{
    (void)state;
    struct http_server *server = open_http(roomy);
    char request[5000] = "GET /";
    memset(request + 5, 'a', sizeof request - 6);
    struct client client;
    client_open(&client, http_server_address(server), request);
    assert_non_null(strstr(client_finish(&client), "HTTP/1.1 431 "));
    close_http(server, HTTP_DROP_TOO_LARGE, 1);
}

static void silent_clients_displace_only_each_other(void **state)
{
    (void)state;
    struct http_server *server = open_http(roomy);
    struct client download;
    struct client silent[6];
    start_download(&download, server);
    for (size_t i = 0; i < UNIT_COUNT(silent); i++) {
        client_open(&silent[i], http_server_address(server), "");
    }
    assert_served(server);
    client_finish(&download);
    assert_true(download.length > LARGE_BYTES);
    for (size_t i = 0; i < UNIT_COUNT(silent); i++) {
        client_close(&silent[i]);
    }
    close_http(server, HTTP_DROP_DISPLACED, 5);
}

static void a_crowd_in_one_phase_spares_an_older_client_in_another(void **state)
{
    (void)state;
    struct http_server *server = open_http(roomy);
    struct client halfway;
    struct client silent[6];
    client_open(&halfway, http_server_address(server), "GET / HTTP/1.1\r\n");
    assert_served(server); /* By now the server has read that line. */
    for (size_t i = 0; i < UNIT_COUNT(silent); i++) {
        client_open(&silent[i], http_server_address(server), "");
    }
    RUN_UNTIL(&loop, http_server_stats(server).dropped[HTTP_DROP_DISPLACED] == 4)
    client_send(&halfway, CLOSE "\r\n");
    assert_non_null(strstr(client_finish(&halfway), "HTTP/1.1 200 "));
    for (size_t i = 0; i < UNIT_COUNT(silent); i++) {
        client_close(&silent[i]);
    }
    close_http(server, HTTP_DROP_DISPLACED, 4);
}

static void requests_sent_ahead_wait_their_turn(void **state)
{
    (void)state;
    enum { AHEAD = 100 };
    struct http_server *server = open_http(roomy);
    struct client eager;
    struct client other;
    client_open(&eager, http_server_address(server), "");
    client_open(&other, http_server_address(server), "");
    assert_served(server);
    struct buffer requests = {0};
    for (size_t i = 0; i < AHEAD; i++) {
        buffer_append_text(&requests, GET("/", ""));
    }
    client_send(&eager, requests.data);
    client_send(&other, GET("/", ""));
    assert_int_equal(uv_read_start((uv_stream_t *)&other.tcp, on_alloc, on_read), 0);
    RUN_UNTIL(&loop, other.length > 0)
    assert_in_range(http_server_stats(server).requests, 2, 7);
    RUN_UNTIL(&loop, http_server_stats(server).requests == AHEAD + 2)
    buffer_deinit(&requests);
    client_close(&eager);
    client_close(&other);
    close_http(server, HTTP_DROP_DISPLACED, 0);
}

static void check_slow_readers(struct http_limits limits, uint64_t displaced)
{
    struct http_server *server = open_http(limits);
    struct client slow[3];
    for (size_t i = 0; i < UNIT_COUNT(slow); i++) {
        start_download(&slow[i], server);
    }
    assert_served(server);
    client_finish(&slow[0]);
    assert_true(slow[0].length < LARGE_BYTES);
    assert_int_equal(http_server_stats(server).dropped[HTTP_DROP_DISPLACED], displaced);
    http_server_close(server);
    client_close(&slow[1]);
    client_close(&slow[2]);
    loop_deinit(&loop);
}

static void slow_readers_give_up_their_place(void **state)
{
    (void)state;
    check_slow_readers(roomy, 1);
}

static void slow_readers_give_up_their_memory(void **state)
{
    (void)state;
    struct http_limits limits = roomy;
    limits.pending_bytes = 1024;
    check_slow_readers(limits, 3);
}

static void ends_what_takes_too_long(void **state)
{
    (void)state;
    struct http_limits limits = roomy;
    limits.request_ms = 20;
    struct http_server *server = open_http(limits);
    struct client client;
    client_open(&client, http_server_address(server), "");
    assert_string_equal(client_finish(&client), "");
    close_http(server, HTTP_DROP_TIMEOUT, 1);

    server = open_http((struct http_limits){3, 200, SIZE_MAX, 5000, 20, 20});
    start_download(&client, server);
    RUN_UNTIL(&loop, http_server_stats(server).dropped[HTTP_DROP_TIMEOUT] == 1)
    client_close(&client);
    client_open(&client, http_server_address(server), GET("/", ""));
    assert_non_null(strstr(client_finish(&client), "HTTP/1.1 200 "));
    close_http(server, HTTP_DROP_TIMEOUT, 1);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(answers, route_cases),
        UNIT_TEST(answers_pipelined_requests_in_order),
        UNIT_ROWS(compresses_when_allowed, coding_cases),
        UNIT_TEST(survives_any_failed_allocation),
        UNIT_TEST(opens_whole_or_not_at_all),
        UNIT_TEST(names_a_port_in_use),
        UNIT_ROWS(reads_addresses, address_cases),
        UNIT_TEST(refuses_a_large_head),
        UNIT_TEST(silent_clients_displace_only_each_other),
        UNIT_TEST(a_crowd_in_one_phase_spares_an_older_client_in_another),
        UNIT_TEST(requests_sent_ahead_wait_their_turn),
        UNIT_TEST(slow_readers_give_up_their_place),
        UNIT_TEST(slow_readers_give_up_their_memory),
        UNIT_TEST(ends_what_takes_too_long),
    };
    return UNIT_RUN(tests);
}
