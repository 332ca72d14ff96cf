/* exports_change.c: opens the exporters, and moves them to other options. All that can fail is
 * prepared first, except the server, which goes last and can go back. */
#include <string.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "runtime/exports_state.h"

struct http_stats exports_http_stats(const struct exports *exports)
{
    struct http_stats stats = exports->closed_servers;
    if (exports->server != NULL) {
        struct http_stats own = prometheus_server_stats(exports->server);
        stats.requests += own.requests;
        for (size_t reason = 0; reason < HTTP_DROP_COUNT; reason++) {
            stats.dropped[reason] += own.dropped[reason];
        }
    }
    return stats;
}

static struct prometheus_server *open_server(struct exports *exports,
                                             const struct exports_options *wanted,
                                             const char *listen, struct error *err)
{
    struct prometheus_options options = *wanted->prometheus;
    options.listen = listen;
    options.resource = wanted->resource->attributes;
    options.resource_count = wanted->resource->count;
    options.acquire = exports_acquire_snapshot;
    options.is_ready = exports_is_ready;
    options.context = exports;
    return prometheus_server_open(&exports->serving.loop, &options, err);
}

static void replace_server(struct exports *exports, struct prometheus_server *server)
{
    exports->closed_servers = exports_http_stats(exports);
    prometheus_server_close(exports->server);
    exports->server = server;
    (void)snprintf(exports->origin, sizeof exports->origin, "%s",
                   server == NULL ? "" : prometheus_server_origin(server));
}

static bool is_same_security(const struct http_security *a, const struct http_security *b)
{
    bool is_same = text_equal_or_absent(a->tls.cert_file, b->tls.cert_file) &&
                   text_equal_or_absent(a->tls.key_file, b->tls.key_file) &&
                   text_equal_or_absent(a->tls.client_ca_file, b->tls.client_ca_file) &&
                   a->tls.allowed_name_count == b->tls.allowed_name_count &&
                   a->tls.refuses_tls12 == b->tls.refuses_tls12 &&
                   a->tls.refuses_tls13 == b->tls.refuses_tls13 &&
                   text_equal_or_absent(a->auth.username, b->auth.username) &&
                   text_equal_or_absent(a->auth.secret, b->auth.secret) &&
                   text_equal_or_absent(a->auth.secret_file, b->auth.secret_file);
    for (size_t i = 0; is_same && i < a->tls.allowed_name_count; i++) {
        is_same = strcmp(a->tls.allowed_names[i], b->tls.allowed_names[i]) == 0;
    }
    return is_same;
}

static bool is_same_resource(const struct resource *a, const struct resource *b)
{
    bool is_same = a->count == b->count;
    for (size_t i = 0; is_same && i < a->count; i++) {
        is_same = strcmp(a->attributes[i].value.text, resource_get(b, a->attributes[i].key)) == 0;
    }
    return is_same;
}

/* A port has one server at a time, so there the old one must go first. */
static bool reopen_server(struct exports *exports, const struct exports_options *before,
                          const struct exports_options *after, const char *listen,
                          struct error *err)
{
    char address[sizeof exports->origin];
    (void)snprintf(address, sizeof address, "%s", prometheus_server_address(exports->server));
    replace_server(exports, NULL);
    replace_server(exports, open_server(exports, after, listen != NULL ? listen : address, err));
    if (exports->server != NULL) {
        return true;
    }
    struct error again;
    replace_server(exports, open_server(exports, before, address, &again));
    if (exports->server == NULL) {
        log_error("%s; nothing is served until a reload succeeds", again.message);
    }
    return false;
}

static bool change_server(struct exports *exports, const struct exports_options *before,
                          const struct exports_options *after, struct error *err)
{
    const struct prometheus_options *wanted = after->prometheus;
    if (wanted != NULL && exports->server != NULL) {
        if (strcmp(wanted->listen, before->prometheus->listen) == 0) {
            return (is_same_security(&wanted->security, &before->prometheus->security) &&
                    is_same_resource(before->resource, after->resource)) ||
                   reopen_server(exports, before, after, NULL, err);
        }
        const char *port = strrchr(prometheus_server_address(exports->server), ':');
        if (text_ends_with_nocase(wanted->listen, port)) {
            return reopen_server(exports, before, after, wanted->listen, err);
        }
    }
    struct prometheus_server *server =
        wanted == NULL ? NULL : open_server(exports, after, wanted->listen, err);
    if (wanted != NULL && server == NULL) {
        return false;
    }
    replace_server(exports, server);
    return true;
}

void exports_apply_to_server(struct exports *exports, struct exports_change *change)
{
    change->is_done = change_server(exports, change->before, change->after, &change->failure);
}

static bool ask_server(struct exports *exports, const struct exports_options *before,
                       const struct exports_options *after, struct error *err)
{
    struct exports_change change = {.before = before, .after = after};
    exports_ask_server(exports, &change);
    if (!change.is_done) {
        *err = change.failure;
    }
    return change.is_done;
}

/* Of each exporter, either a new one or a change to the one that there is. */
struct draft {
    struct file_exporter *file;
    struct file_target *file_target;
    struct otlp_options otlp_options;
    struct otlp_exporter *otlp;
    struct otlp_change *otlp_change;
};

static bool prepare_file(struct exports *exports, const struct exports_options *wanted,
                         struct draft *draft, struct error *err)
{
    struct file_exporter_options options = *wanted->file;
    options.on_change = exports_on_change;
    options.context = exports;
    if (exports->file == NULL) {
        draft->file = file_exporter_open(&exports->sending.loop, &options, err);
    } else {
        draft->file_target = file_target_create(&options, err);
    }
    return draft->file != NULL || draft->file_target != NULL;
}

static bool prepare_otlp(struct exports *exports, const struct exports_options *wanted,
                         struct draft *draft, struct error *err)
{
    struct otlp_options *options = &draft->otlp_options;
    *options = *wanted->otlp;
    options->resource = wanted->resource->attributes;
    options->resource_count = wanted->resource->count;
    options->on_change = exports_on_change;
    options->context = exports;
    if (exports->otlp == NULL) {
        draft->otlp = otlp_exporter_open(&exports->sending.loop, options, err);
    } else {
        draft->otlp_change = otlp_exporter_prepare(exports->otlp, options, err);
    }
    return draft->otlp != NULL || draft->otlp_change != NULL;
}

static void commit(struct exports *exports, const struct draft *draft)
{
    exports->file = draft->file != NULL ? draft->file : exports->file;
    exports->otlp = draft->otlp != NULL ? draft->otlp : exports->otlp;
    if (draft->file_target != NULL) {
        file_exporter_change(exports->file, draft->file_target);
    }
    if (draft->otlp_change != NULL) {
        otlp_exporter_change(exports->otlp, &draft->otlp_options, draft->otlp_change);
    }
}

bool exports_apply(struct exports *exports, const struct exports_options *before,
                   const struct exports_options *after, struct error *err)
{
    struct draft draft = {0};
    if ((after->file != NULL && !prepare_file(exports, after, &draft, err)) ||
        (after->otlp != NULL && !prepare_otlp(exports, after, &draft, err)) ||
        !ask_server(exports, before, after, err)) {
        file_exporter_close(draft.file, &(struct file_stats){0});
        mem_free(draft.file_target);
        otlp_exporter_close(draft.otlp, NULL);
        otlp_change_discard(draft.otlp_change);
        return false;
    }
    commit(exports, &draft);
    uv_mutex_lock(&exports->lock);
    exports->status.stats.has_server = after->prometheus != NULL;
    exports->status.stats.has_otlp = after->otlp != NULL;
    exports->status.stats.has_file = after->file != NULL;
    uv_mutex_unlock(&exports->lock);
    return true;
}
