/* options.h: where and how an OTLP exporter sends. */
#ifndef EXPORTERS_OTLP_OPTIONS_H
#define EXPORTERS_OTLP_OPTIONS_H

#include "aggregate/attribute.h"
#include "base/error.h"
#include "exporters/otlp/stats.h"
#include "exporters/tls/credentials.h"

enum {
    OTLP_MAX_HEADERS = 64,
    OTLP_MAX_HEADER_BYTES = 8192, /* Name and value together. */
};

struct otlp_header {
    const char *name;
    const char *value; /* Never logged. */
};

struct otlp_signal_options {
    bool is_off;     /* What the exporter is given of this signal is ignored. */
    const char *url; /* Used as it is; NULL for the signal's path below the endpoint. */
    const struct otlp_header *headers;
    size_t header_count;
    const char *headers_file; /* Lines of `Name: value`, which win over `headers`; or NULL. */
    struct tls_files tls;     /* With no ca_file, the system's roots are trusted. */
    const char *proxy;        /* NULL for none. */
    int64_t timeout_ns;       /* For one request; above 0. */
    bool is_plain;            /* Requests are not compressed. */
};

/* Everything is borrowed for the call only. */
struct otlp_options {
    const char *endpoint; /* A base URL, to which /v1/metrics and the like are added. */
    struct otlp_signal_options signals[OTLP_SIGNAL_COUNT];
    const char *no_proxy; /* Hosts to reach directly, listed as in NO_PROXY; or NULL. */
    const struct attribute *resource;
    size_t resource_count;
    bool is_delta;            /* Snapshots hold changes, so none takes the place of another. */
    size_t max_request_bytes; /* Before compression; 0 for the most there can be. */
    int64_t retry_for_ns;     /* How long a batch waits for a receiver that keeps failing. */
    size_t queue_bytes;       /* Compressed, for all signals together; above 0. */
    const char *queue_dir;    /* With one, no batch expires or is superseded. */
    uint64_t queue_dir_bytes;

    /* May be NULL. Called from the loop after the figures have changed other than by a send,
     * never from inside a call to the exporter. It may send, and it may close the exporter. */
    void (*on_change)(void *context);
    void *context;
};

/* Checks the options of one signal and reads their files, with no use of the network. A wrong one
 * gives an error of kind USAGE that starts with the option's name. Any thread may call it. */
bool otlp_options_check(const struct otlp_options *options, enum otlp_signal signal,
                        struct error *err);

#endif
