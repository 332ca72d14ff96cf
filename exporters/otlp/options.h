/* options.h: where and how an OTLP exporter sends. */
#ifndef EXPORTERS_OTLP_OPTIONS_H
#define EXPORTERS_OTLP_OPTIONS_H

#include "aggregate/attribute.h"
#include "base/error.h"
#include "exporters/otlp/stats.h"

enum {
    OTLP_MAX_HEADERS = 64,
    OTLP_MAX_HEADER_BYTES = 8192, /* Name and value together. */
};

struct otlp_header {
    const char *name;
    const char *value; /* Never logged. */
};

struct otlp_signal_options {
    bool is_off; /* What the exporter is given of this signal is ignored. */
};

/* Everything is borrowed for the call only. */
struct otlp_options {
    const char *endpoint; /* A base URL, to which /v1/metrics or /v1/traces is added. */
    const struct otlp_header *headers;
    size_t header_count;
    const char *ca_file;   /* PEM; NULL for the system's roots. */
    const char *cert_file; /* PEM; NULL, as is the key, for no client certificate. */
    const char *key_file;
    const struct attribute *resource;
    size_t resource_count;
    int64_t timeout_ns;   /* For one request; above 0. */
    int64_t retry_for_ns; /* How long a batch waits for a receiver that keeps failing. */
    size_t queue_bytes;   /* Compressed, for all signals together; above 0. */
    bool is_delta;        /* Snapshots hold changes, so none takes the place of another. */
    struct otlp_signal_options signals[OTLP_SIGNAL_COUNT];

    /* May be NULL. Called from the loop after items have left the queue or failed to enter it,
     * never from inside a call to the exporter. It may send, and it may close the exporter. */
    void (*on_change)(void *context);
    void *context;
};

/* Checks the options and reads their files, with no use of the network. A wrong one gives an error
 * of kind USAGE that starts with the option's name. Any thread may call it. */
bool otlp_options_check(const struct otlp_options *options, struct error *err);

#endif
