/* exports.h: the exporters' threads, as the engine's thread sees them. Only snapshots and batches
 * of spans and logs cross over, and no call here waits for the network or a disk. One thread sends.
 * The other answers scrapes and takes the signals that ask the program to stop. */
#ifndef RUNTIME_EXPORTS_H
#define RUNTIME_EXPORTS_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "exporters/file/exporter.h"
#include "exporters/http/stats.h"
#include "exporters/otlp/options.h"
#include "exporters/otlp/stats.h"
#include "exporters/prometheus/server.h"
#include "runtime/resource.h"

struct exports_stats {
    bool has_server;
    bool has_otlp;
    bool has_file;
    struct http_stats http;
    struct otlp_stats otlp[OTLP_SIGNAL_COUNT];
    struct file_stats file;
};

struct exports_status {
    struct exports_stats stats;
    bool is_handing_over; /* Something that was sent is not in `stats` yet. */
    bool wants_snapshot;  /* A scraper waits for exports_publish. */
    unsigned stop_requests;
};

struct exports;

/* Each exporter's options may be NULL. They are borrowed for the call only. */
struct exports_options {
    const struct prometheus_options *prometheus;
    const struct otlp_options *otlp;
    const struct file_exporter_options *file;
    const struct resource *resource;
};

struct exports *exports_open(const struct exports_options *options, struct error *err);

/* Stops the threads. What was still queued counts as dropped in `last`. Accepts NULL. */
void exports_close(struct exports *exports, struct exports_stats *last);

/* Moves every exporter to other options, or none. What is queued stays queued, and an exporter that
 * is no longer wanted goes on delivering it. */
struct exports_change {
    const struct exports_options *before; /* Those in force. */
    const struct exports_options *after;
    bool is_done;
    struct error failure;
};

/* A handover, as with exports_send. `change` is borrowed until that ends, and then has the result.
 */
void exports_change(struct exports *exports, struct exports_change *change);

/* The server's scheme and bound address. */
const char *exports_origin(const struct exports *exports);

struct exports_status exports_read_status(struct exports *exports);

/* Returns when the status may have changed since it was last read, or after `timeout_ns`. */
void exports_wait(struct exports *exports, int64_t timeout_ns);

/* For an engine that waits elsewhere: until exports_close, any thread calls `wake` whenever
 * exports_wait would return. */
void exports_set_waker(struct exports *exports, void (*wake)(void *context), void *context);

/* What scrapers get from now on. It takes over the reference; NULL makes scrapes fail. */
void exports_publish(struct exports *exports, struct snapshot *snapshot);

void exports_set_ready(struct exports *exports, bool ready);

/* Takes over `metrics`, which may be NULL, and empties the batches. It needs `is_handing_over` to
 * be false. */
void exports_send(struct exports *exports, struct snapshot *metrics, struct span_batch *spans,
                  struct log_batch *logs);

#endif
