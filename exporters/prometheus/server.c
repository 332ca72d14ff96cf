#include "exporters/prometheus/server.h"

#include <string.h>

#include "base/mem.h"
#include "exporters/http/address.h"
#include "exporters/prometheus/format.h"
#include "exporters/prometheus/target.h"

struct prometheus_server {
    struct http_server *http;
    struct snapshot *target;
    char origin[sizeof "https://" + HTTP_ADDRESS_TEXT_SIZE];
    struct snapshot *(*acquire)(void *context);
    bool (*is_ready)(void *context);
    void *context;
    void (*write_page)(const struct snapshot *target, const struct snapshot *snapshot,
                       struct buffer *out);
};

static const struct http_limits limits = {
    .connections = 64,
    .head_bytes = (size_t)16 * 1024,
    .pending_bytes = (size_t)16 * 1024 * 1024,
    .request_ms = 10000,
    .reply_ms = 30000,
    .idle_ms = 150000, /* Outlasts the longest scrape interval in common use, two minutes. */
};

static void reply_with(struct http_reply *reply, enum http_code status, const char *text)
{
    reply->status = status;
    buffer_append_text(&reply->body, text);
}

static void serve_metrics(const struct prometheus_server *server, const char *accept,
                          struct http_reply *reply)
{
    struct snapshot *snapshot = server->acquire(server->context);
    if (snapshot == NULL) {
        reply_with(reply, HTTP_CODE_UNAVAILABLE, "No metrics are available now.\n");
        return;
    }
    const struct prometheus_format *format = prometheus_format_choose(accept);
    reply->content_type = format->content_type;
    reply->is_negotiated = true;
    format->write(server->target, &reply->body);
    format->write(snapshot, &reply->body);
    buffer_append_text(&reply->body, format->ending);
    snapshot_release(snapshot);
}

static void serve_page(const struct prometheus_server *server, struct http_reply *reply)
{
    struct snapshot *snapshot = server->acquire(server->context);
    if (snapshot == NULL) {
        reply_with(reply, HTTP_CODE_UNAVAILABLE, "No status is available now.\n");
        return;
    }
    reply->content_type = "text/html; charset=utf-8";
    server->write_page(server->target, snapshot, &reply->body);
    snapshot_release(snapshot);
}

static void route(void *context, const struct http_request *request, struct http_reply *reply)
{
    const struct prometheus_server *server = context;
    const char *path = request->path;
    if (strcmp(path, "/metrics") == 0) {
        serve_metrics(server, request->accept, reply);
    } else if (strcmp(path, "/-/healthy") == 0) {
        reply_with(reply, HTTP_CODE_OK, "Healthy.\n");
    } else if (strcmp(path, "/-/ready") == 0) {
        bool ready = server->is_ready(server->context);
        reply_with(reply, ready ? HTTP_CODE_OK : HTTP_CODE_UNAVAILABLE,
                   ready ? "Ready.\n" : "Not ready.\n");
    } else if (strcmp(path, "/") == 0 && server->write_page != NULL) {
        serve_page(server, reply);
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
    *server = (struct prometheus_server){.acquire = options->acquire,
                                         .is_ready = options->is_ready,
                                         .context = options->context,
                                         .write_page = options->write_page};
    const struct http_options http = {.listen = options->listen,
                                      .limits = limits,
                                      .handle = route,
                                      .context = server,
                                      .security = options->security};
    server->target = prometheus_target_create(options->resource, options->resource_count);
    if (server->target != NULL || error_no_memory(err)) {
        server->http = http_server_open(loop, &http, err);
    }
    if (server->http == NULL) {
        snapshot_release(server->target);
        mem_free(server);
        return NULL;
    }
    (void)snprintf(server->origin, sizeof server->origin, "%s://%s",
                   options->security.tls.cert_file != NULL ? "https" : "http",
                   http_server_address(server->http));
    return server;
}

const char *prometheus_server_origin(const struct prometheus_server *server)
{
    return server->origin;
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
        snapshot_release(server->target);
        mem_free(server);
    }
}
