#include "exporters/prometheus/server.h"

#include <string.h>

#include "base/mem.h"
#include "base/version.h"
#include "exporters/http/address.h"
#include "exporters/http/server.h"
#include "exporters/prometheus/text.h"

struct prometheus_server {
    struct http_server *http;
    struct snapshot *(*acquire)(void *context);
    bool (*is_ready)(void *context);
    void *context;
};

static const struct http_limits limits = {
    .connections = 64,
    .head_bytes = (size_t)16 * 1024,
    .pending_bytes = (size_t)16 * 1024 * 1024,
    .request_ms = 10000,
    .reply_ms = 30000,
    .idle_ms = 150000, /* Outlasts the longest scrape interval in common use, two minutes. */
};

static const char index_page[] = "etwmeter " ETWMETER_VERSION "\n"
                                 "\n"
                                 "/metrics    metrics in the Prometheus text format\n"
                                 "/-/healthy  200 while the process runs\n"
                                 "/-/ready    200 once it can serve, else 503\n";

static void reply_with(struct http_reply *reply, enum http_code status, const char *text)
{
    reply->status = status;
    buffer_append_text(&reply->body, text);
}

static void serve_metrics(const struct prometheus_server *server, struct http_reply *reply)
{
    struct snapshot *snapshot = server->acquire(server->context);
    if (snapshot == NULL) {
        reply_with(reply, HTTP_CODE_UNAVAILABLE, "No metrics are available now.\n");
        return;
    }
    reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
    reply->compressible = true;
    prometheus_write_text(snapshot, &reply->body);
    snapshot_release(snapshot);
}

static void route(void *context, const char *path, struct http_reply *reply)
{
    const struct prometheus_server *server = context;
    if (strcmp(path, "/metrics") == 0) {
        serve_metrics(server, reply);
    } else if (strcmp(path, "/-/healthy") == 0) {
        reply_with(reply, HTTP_CODE_OK, "Healthy.\n");
    } else if (strcmp(path, "/-/ready") == 0) {
        bool ready = server->is_ready(server->context);
        reply_with(reply, ready ? HTTP_CODE_OK : HTTP_CODE_UNAVAILABLE,
                   ready ? "Ready.\n" : "Not ready.\n");
    } else if (strcmp(path, "/") == 0) {
        reply_with(reply, HTTP_CODE_OK, index_page);
    } else {
        reply_with(reply, HTTP_CODE_NOT_FOUND, "Not found. The metrics are at /metrics.\n");
    }
}

bool prometheus_listen_check(const char *listen, struct error *err)
{
    struct http_address address;
    return http_address_parse(listen, &address, err);
}

struct prometheus_server *
prometheus_server_open(uv_loop_t *loop, const struct prometheus_options *options, struct error *err)
{
    struct prometheus_server *server = mem_alloc(sizeof *server);
    if (server == NULL) {
        error_no_memory(err);
        return NULL;
    }
    *server = (struct prometheus_server){
        .acquire = options->acquire, .is_ready = options->is_ready, .context = options->context};
    struct http_options http = {
        .listen = options->listen, .limits = limits, .handle = route, .context = server};
    server->http = http_server_open(loop, &http, err);
    if (server->http == NULL) {
        mem_free(server);
        return NULL;
    }
    return server;
}

const char *prometheus_server_address(const struct prometheus_server *server)
{
    return http_server_address(server->http);
}

struct http_stats prometheus_server_stats(const struct prometheus_server *server)
{
    return http_server_stats(server->http);
}

void prometheus_server_close(struct prometheus_server *server)
{
    if (server != NULL) {
        http_server_close(server->http);
        mem_free(server);
    }
}
