/* otlp.h: the `exporters.otlp` section of the configuration. */
#ifndef CONFIG_OTLP_H
#define CONFIG_OTLP_H

#include "base/timestamp.h"
#include "config/entry.h"

/* Metrics, spans and logs, in that order. */
enum { CONFIG_OTLP_SIGNALS = 3 };

/* What the environment says of one signal, where the file and the flags are silent. A node names
 * its variable as its file, and is NULL if that is unset. */
struct config_otlp_signal {
    const struct node *endpoint;
    bool is_whole_url; /* The endpoint is the signal's own, and gets no path added. */
    const struct node *headers;
    const struct config_pair *header_pairs;
    size_t header_count;
    const struct node *ca_file;
    const struct node *cert_file;
    const struct node *key_file;
    const struct node *proxy;
    int64_t timeout_ns; /* This and the rest hold what applies, from whichever source. */
    bool is_plain;
    bool is_off;
};

struct config_otlp {
    const struct node *place; /* What to blame for a wrong value; NULL if there is no exporter. */
    const char *endpoint;     /* From the file or a flag. */
    struct config_pair headers[CONFIG_MAX_PAIRS];
    size_t header_count;
    const char *headers_file;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    const char *proxy; /* Or "none". */
    const char *no_proxy;
    int64_t interval_ns;
    int64_t retry_for_ns;
    uint64_t max_request_bytes;
    uint64_t queue_bytes;
    const char *queue_dir;
    uint64_t queue_dir_bytes;
    bool is_delta;
    struct config_otlp_signal signals[CONFIG_OTLP_SIGNALS];
};

#define CONFIG_OTLP_MIN_INTERVAL_NS (100 * NS_PER_MS)
#define CONFIG_OTLP_MAX_DURATION_NS (24 * 60 * NS_PER_MINUTE)

struct config;

void config_otlp_init(struct config_otlp *otlp);
bool config_otlp_read(struct config *config, const struct node *node, struct error *err);

#endif
