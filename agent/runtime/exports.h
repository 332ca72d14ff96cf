/* exports.h: the exporters' thread, as the engine's thread sees it. Only snapshots and batches of
 * spans cross over, and no call here waits for the network. The thread also takes the signals that
 * ask the program to stop. */
#ifndef RUNTIME_EXPORTS_H
#define RUNTIME_EXPORTS_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "exporters/http/stats.h"
#include "exporters/otlp/options.h"
#include "exporters/otlp/stats.h"
#include "exporters/prometheus/server.h"

struct exports_stats {
    bool has_server;
    bool has_otlp;
    struct http_stats http;
    struct otlp_stats otlp[OTLP_SIGNAL_COUNT];
};

struct exports_status {
    struct exports_stats stats;
    bool is_handing_over; /* Something that was sent is not in `stats` yet. */
    bool wants_snapshot;  /* A scraper waits for exports_publish. */
    unsigned stop_requests;
};

struct exports;

/* Either of `prometheus` and `otlp` may be NULL. Both are borrowed for the call only. */
struct exports *exports_open(const struct prometheus_options *prometheus,
                             const struct otlp_options *otlp, struct error *err);

/* Stops the thread. What was still queued counts as dropped in `last`. Accepts NULL. */
void exports_close(struct exports *exports, struct exports_stats *last);

/* The server's bound address. */
const char *exports_address(const struct exports *exports);

struct exports_status exports_read_status(struct exports *exports);

/* Returns when the status may have changed since it was last read, or after `timeout_ns`. */
void exports_wait(struct exports *exports, int64_t timeout_ns);

/* What scrapers get from now on. It takes over the reference; NULL makes scrapes fail. */
void exports_publish(struct exports *exports, struct snapshot *snapshot);

void exports_set_ready(struct exports *exports, bool ready);

/* Each takes over its argument, and needs `is_handing_over` to be false. */
void exports_send_metrics(struct exports *exports, struct snapshot *snapshot);
void exports_send_spans(struct exports *exports, struct span_batch *spans);

#endif
