#include "exporters/otlp/exporter.h"

#include <llhttp.h>

#include "base/file.h"
#include "base/timestamp.h"
#include "loop.h"
#include "samples.h"
#include "support/sweep.h"

#define METRICS OTLP_SIGNAL_METRICS
#define SPANS OTLP_SIGNAL_SPANS
#define EMPTY(status) "HTTP/1.1 " #status " X\r\nContent-Length: 0\r\n\r\n"
#define STALL ""

enum { MAX_PEERS = 16 };

struct peer {
    uv_tcp_t tcp;
    llhttp_t parser;
    char input[4096];
};

/* An exporter and, on the same loop, a receiver that follows a script. The receiver takes nothing
 * from `mem`, so that injected faults hit the exporter alone. */
static struct rig {
    uv_loop_t loop;
    uv_tcp_t listener;
    struct peer peers[MAX_PEERS];
    size_t connections;
    const char *const *script; /* NULL-ended replies; the last one repeats. */
    size_t requests;
    char endpoint[64];
    struct otlp_options options;
    struct otlp_exporter *exporter;
    struct otlp_stats seen[OTLP_SIGNAL_COUNT]; /* At the latest on_change. */
} rig;

static int on_request(llhttp_t *parser)
{
    const char *reply = *rig.script;
    rig.script += rig.script[1] != NULL;
    rig.requests++;
    uv_buf_t bytes = uv_buf_init((char *)reply, (unsigned)strlen(reply));
    if (bytes.len > 0) {
        (void)uv_try_write(parser->data, &bytes, 1);
    }
    return 0;
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct peer *peer = handle->data;
    *space = uv_buf_init(peer->input, sizeof peer->input);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *space)
{
    struct peer *peer = stream->data;
    if (count < 0) {
        (void)uv_read_stop(stream);
    } else {
        assert_int_equal(llhttp_execute(&peer->parser, space->base, (size_t)count), HPE_OK);
    }
}

static void on_client(uv_stream_t *listener, int status)
{
    static const llhttp_settings_t settings = {.on_message_complete = on_request};
    assert_true(status == 0 && rig.connections < MAX_PEERS);
    struct peer *peer = &rig.peers[rig.connections++];
    llhttp_init(&peer->parser, HTTP_REQUEST, &settings);
    assert_int_equal(uv_tcp_init(&rig.loop, &peer->tcp), 0);
    peer->parser.data = &peer->tcp;
    peer->tcp.data = peer;
    assert_int_equal(uv_accept(listener, (uv_stream_t *)&peer->tcp), 0);
    (void)uv_read_start((uv_stream_t *)&peer->tcp, on_alloc, on_read);
}

static void on_change(void *context)
{
    (void)context;
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        rig.seen[signal] = otlp_exporter_stats(rig.exporter, signal);
        assert_balanced(rig.seen[signal]);
    }
}

static void set_timeout(int64_t timeout_ns)
{
    for (int signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        rig.options.signals[signal].timeout_ns = timeout_ns;
    }
}

/* With no script, the receiver holds its port and refuses connections. */
static void set_up(const char *const *script)
{
    rig = (struct rig){.script = script};
    loop_init(&rig.loop);
    struct sockaddr_in address;
    int length = sizeof address;
    assert_int_equal(uv_ip4_addr("127.0.0.1", 0, &address), 0);
    assert_int_equal(uv_tcp_init(&rig.loop, &rig.listener), 0);
    assert_int_equal(uv_tcp_bind(&rig.listener, (struct sockaddr *)&address, 0), 0);
    assert_int_equal(uv_tcp_getsockname(&rig.listener, (struct sockaddr *)&address, &length), 0);
    if (script != NULL) {
        assert_int_equal(uv_listen((uv_stream_t *)&rig.listener, MAX_PEERS, on_client), 0);
    }
    (void)snprintf(rig.endpoint, sizeof rig.endpoint, "http://127.0.0.1:%d",
                   ntohs(address.sin_port));
    rig.options = (struct otlp_options){.endpoint = rig.endpoint,
                                        .retry_for_ns = 10 * NS_PER_MINUTE,
                                        .queue_bytes = 1 << 20,
                                        .on_change = on_change};
    set_timeout(10 * NS_PER_MINUTE);
}

static void open_exporter(void)
{
    struct error err;
    rig.exporter = otlp_exporter_open(&rig.loop, &rig.options, &err);
    assert_non_null(rig.exporter);
}

static void tear_down(void)
{
    otlp_exporter_close(rig.exporter, rig.seen);
    uv_close((uv_handle_t *)&rig.listener, NULL);
    for (size_t i = 0; i < rig.connections; i++) {
        uv_close((uv_handle_t *)&rig.peers[i].tcp, NULL);
    }
    loop_deinit(&rig.loop);
    assert_balanced(rig.seen[METRICS]);
    assert_balanced(rig.seen[SPANS]);
}

static void send_spans(size_t count)
{
    struct span_batch spans = sample_spans(count, 8);
    otlp_exporter_send_spans(rig.exporter, &spans);
    span_batch_deinit(&spans);
}

static void send_metrics(void)
{
    struct snapshot *snapshot = sample_snapshot();
    otlp_exporter_send_metrics(rig.exporter, snapshot);
    snapshot_release(snapshot);
}

/* This relies on on_change, as the exporter's owner does. */
static struct otlp_stats drain(enum otlp_signal signal)
{
    uint64_t accepted = otlp_exporter_stats(rig.exporter, signal).accepted;
    RUN_UNTIL(&rig.loop, rig.seen[signal].accepted == accepted && rig.seen[signal].queued == 0)
    return rig.seen[signal];
}

static const struct script_case {
    const char *name;
    const char *script[4];
    size_t requests;
    uint64_t delivered; /* Of 4 spans. */
    uint64_t rejected;
    uint64_t too_large;
    uint64_t retries;
} script_cases[] = {
    {"delivered", {EMPTY(200)}, 1, 4, 0, 0, 0},
    {"partial success", {"HTTP/1.1 200 X\r\nContent-Length: 4\r\n\r\n\n\2\b\3"}, 1, 1, 3, 0, 0},
    {"success with junk", {"HTTP/1.1 200 X\r\nContent-Length: 4\r\n\r\n\n\x7F<>"}, 1, 4, 0, 0, 0},
    {"refused", {EMPTY(400)}, 1, 0, 4, 0, 0},
    {"busy once", {EMPTY(503), EMPTY(200)}, 2, 4, 0, 0, 1},
    {"not HTTP once", {"SSH-2.0-x\r\n", EMPTY(200)}, 2, 4, 0, 0, 1},
    {"too large once", {EMPTY(413), EMPTY(200)}, 3, 4, 0, 0, 0},
    {"always too large", {EMPTY(413)}, 7, 0, 0, 4, 0},
};

static void follows_the_receiver(void **state)
{
    const struct script_case *row = *state;
    set_up(row->script);
    open_exporter();
    send_spans(4);
    struct otlp_stats stats = drain(SPANS);
    tear_down();
    assert_int_equal(rig.requests, row->requests);
    assert_int_equal(stats.delivered, row->delivered);
    assert_int_equal(stats.rejected, row->rejected);
    assert_int_equal(stats.dropped[OTLP_DROP_TOO_LARGE], row->too_large);
    assert_int_equal(stats.retries, row->retries);
}

static void keeps_its_connection(void **state)
{
    (void)state;
    set_up((const char *[]){EMPTY(200), NULL});
    open_exporter();
    send_spans(0);
    send_spans(2 * 2048 + 1);
    assert_int_equal(drain(SPANS).delivered, 2 * 2048 + 1);
    send_metrics();
    assert_int_equal(drain(METRICS).delivered, SAMPLE_POINTS);
    tear_down();
    assert_int_equal(rig.requests, 4);
    assert_int_equal(rig.connections, 1);
}

static void gives_up_on_all_batches_at_once(void **state)
{
    set_up(*state);
    set_timeout(100 * NS_PER_MS);
    rig.options.retry_for_ns = 300 * NS_PER_MS;
    open_exporter();
    for (int i = 0; i < 50; i++) {
        send_spans(2);
    }
    struct otlp_stats stats = drain(SPANS);
    tear_down();
    assert_int_equal(stats.dropped[OTLP_DROP_EXPIRED], 100);
    assert_true(stats.retries <= 4); /* Attempts are at least 75 ms apart. */
}

static void gives_up_on_a_stalled_receiver(void **state)
{
    *state = (const char *[]){STALL, NULL};
    gives_up_on_all_batches_at_once(state);
}

static void a_long_retry_after_outlasts_the_batch(void **state)
{
    (void)state;
    set_up(
        (const char *[]){"HTTP/1.1 429 X\r\nRetry-After: 200\r\nContent-Length: 0\r\n\r\n", NULL});
    rig.options.retry_for_ns = 50 * NS_PER_MS;
    open_exporter();
    send_spans(1);
    assert_int_equal(drain(SPANS).dropped[OTLP_DROP_EXPIRED], 1);
    send_spans(1);
    assert_int_equal(drain(SPANS).dropped[OTLP_DROP_EXPIRED], 2);
    tear_down();
    assert_int_equal(rig.requests, 1);
}

static void a_stalled_signal_does_not_hold_up_the_other(void **state)
{
    (void)state;
    set_up((const char *[]){STALL, EMPTY(200), NULL});
    open_exporter();
    send_metrics();
    RUN_UNTIL(&rig.loop, rig.requests == 1)
    send_metrics();
    send_metrics();
    send_spans(3);
    assert_int_equal(drain(SPANS).delivered, 3);
    tear_down();
    assert_int_equal(rig.seen[METRICS].superseded, SAMPLE_POINTS);
    assert_int_equal(rig.seen[METRICS].dropped[OTLP_DROP_SHUTDOWN], 2 * SAMPLE_POINTS);
}

static void deltas_are_never_superseded(void **state)
{
    (void)state;
    set_up((const char *[]){EMPTY(200), NULL});
    rig.options.is_delta = true;
    open_exporter();
    for (int i = 0; i < 3; i++) {
        send_metrics();
    }
    assert_int_equal(drain(METRICS).delivered, 3 * SAMPLE_POINTS);
    tear_down();
}

static void close_now(void *context)
{
    (void)context;
    assert_non_null(rig.exporter);
    otlp_exporter_close(rig.exporter, rig.seen);
    rig.exporter = NULL;
}

static void closes_from_its_callback(void **state)
{
    (void)state;
    set_up((const char *[]){EMPTY(200), STALL, NULL});
    rig.options.on_change = close_now;
    open_exporter();
    send_spans(1);
    send_spans(2);
    RUN_UNTIL(&rig.loop, rig.exporter == NULL)
    tear_down();
    assert_int_equal(rig.seen[SPANS].delivered, 1);
    assert_int_equal(rig.seen[SPANS].dropped[OTLP_DROP_SHUTDOWN], 2);
}

/* A few tries, since the receiver's refusal may still be due, and the timeout is short. */
static void assert_recovers(void)
{
    uint64_t delivered = rig.seen[SPANS].delivered;
    for (int tries = 0; rig.seen[SPANS].delivered == delivered; tries++) {
        assert_true(tries < 50);
        send_spans(1);
        (void)drain(SPANS);
    }
}

static void run_with_fault(struct sweep *sweep)
{
    size_t used = mem_used();
    struct snapshot *snapshot = sample_snapshot();
    struct span_batch spans = sample_spans(2, 8);
    set_up((const char *[]){EMPTY(413), EMPTY(200), NULL});
    set_timeout(100 * NS_PER_MS);
    rig.options.retry_for_ns = 0;
    rig.options.signals[SPANS].headers = &(struct otlp_header){"X-Key", "value"};
    rig.options.signals[SPANS].header_count = 1;
    sweep_begin(sweep);
    struct error err;
    rig.exporter = otlp_exporter_open(&rig.loop, &rig.options, &err);
    if (rig.exporter == NULL) {
        assert_int_equal(err.kind, ERROR_KIND_MEMORY);
    } else {
        otlp_exporter_send_metrics(rig.exporter, snapshot);
        assert_int_equal(drain(METRICS).accepted, SAMPLE_POINTS);
        otlp_exporter_send_spans(rig.exporter, &spans);
        assert_int_equal(drain(SPANS).accepted, 2);
    }
    (void)sweep_end(sweep);
    if (rig.exporter != NULL) {
        assert_recovers();
    }
    tear_down();
    span_batch_deinit(&spans);
    snapshot_release(snapshot);
    assert_int_equal(mem_used(), used);
}

static void survives_any_failed_allocation(void **state)
{
    (void)state;
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        run_with_fault(&sweep);
    }
}

/* The proxy is the receiver, so that nothing could leave the test. */
static void a_reload_without_memory_leaves_what_is_queued(void **state)
{
    (void)state;
    struct error err;
    assert_true(file_write_all("headers", "X-Token: abcdef\n", 16, &err));
    set_up((const char *[]){EMPTY(200), NULL});
    open_exporter();
    send_spans(3);
    char url[128];
    char proxy[128];
    (void)snprintf(url, sizeof url, "%s/0123456789abcdefghijk?key=value", rig.endpoint);
    (void)snprintf(proxy, sizeof proxy, "user:password@%.64s", rig.endpoint + strlen("http://"));
    struct otlp_options options = rig.options;
    options.signals[SPANS].url = url;
    options.signals[SPANS].proxy = proxy;
    options.signals[SPANS].headers_file = "headers";
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        sweep_begin(&sweep);
        struct otlp_change *change = otlp_exporter_prepare(rig.exporter, &options, &err);
        assert_int_equal(change == NULL, sweep_end(&sweep));
        if (change != NULL) {
            otlp_exporter_change(rig.exporter, &options, change);
        } else {
            assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        }
    }
    assert_int_equal(drain(SPANS).delivered, 3);
    tear_down();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(follows_the_receiver, script_cases),
        UNIT_TEST(keeps_its_connection),
        UNIT_TEST(gives_up_on_all_batches_at_once),
        UNIT_TEST(gives_up_on_a_stalled_receiver),
        UNIT_TEST(a_long_retry_after_outlasts_the_batch),
        UNIT_TEST(a_stalled_signal_does_not_hold_up_the_other),
        UNIT_TEST(deltas_are_never_superseded),
        UNIT_TEST(closes_from_its_callback),
        UNIT_TEST(survives_any_failed_allocation),
        UNIT_TEST(a_reload_without_memory_leaves_what_is_queued),
    };
    return UNIT_RUN(tests);
}
