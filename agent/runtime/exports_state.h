/* exports_state.h: what the files that implement exports.h share. */
#ifndef RUNTIME_EXPORTS_STATE_H
#define RUNTIME_EXPORTS_STATE_H

#include "exporters/otlp/exporter.h"
#include "runtime/exports.h"

enum { EXPORTS_MAX_SIGNALS = 3 };

struct exports_thread {
    uv_loop_t loop;
    uv_async_t wake;
    uv_thread_t thread;
    bool is_running;
    bool is_closing; /* The lock guards this. */
};

struct exports {
    /* Each thread owns what follows it while it runs. This one may wait for a disk, */
    struct exports_thread sending;
    struct otlp_exporter *otlp;
    struct file_exporter *file;

    /* and this one does not. */
    struct exports_thread serving;
    uv_signal_t signals[EXPORTS_MAX_SIGNALS];
    struct prometheus_server *server;
    struct http_stats closed_servers;
    char origin[sizeof "https://" + VALUE_TEXT_SIZE];

    /* The lock guards the rest. */
    uv_mutex_t lock;
    uv_cond_t changed;
    struct exports_status status;
    bool has_news; /* For the engine's thread. */
    void (*wake_engine)(void *context);
    void *wake_context;
    bool is_ready;
    struct snapshot *published;
    uint64_t published_at_ns;
    struct exports_change *change;
    struct exports_change *server_change; /* The sending thread waits until this is NULL. */
    struct snapshot *metrics_to_send;
    struct span_batch spans_to_send;
    struct log_batch logs_to_send;
};

/* exports.c: the exporters' callbacks, whose context is the struct above. */
void exports_on_change(void *context);
struct snapshot *exports_acquire_snapshot(void *context);
bool exports_is_ready(void *context);

/* Has the serving thread call exports_apply_to_server, and waits for it. */
void exports_ask_server(struct exports *exports, struct exports_change *change);

/* exports_change.c, for the sending thread. At the start, `before` has no exporter. */
bool exports_apply(struct exports *exports, const struct exports_options *before,
                   const struct exports_options *after, struct error *err);

/* For the serving thread, as is the next. */
void exports_apply_to_server(struct exports *exports, struct exports_change *change);

/* Of the server and all before it. */
struct http_stats exports_http_stats(const struct exports *exports);

#endif
