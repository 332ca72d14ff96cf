/* otlp.h: the `exporters.otlp` section of the configuration. */
#ifndef CONFIG_OTLP_H
#define CONFIG_OTLP_H

#include "config/entry.h"

struct config_otlp {
    const struct node *place; /* What to blame for a wrong value; NULL if there is no exporter. */
    const char *endpoint;
    struct config_pair headers[CONFIG_MAX_PAIRS];
    size_t header_count;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    int64_t interval_ns;
    int64_t timeout_ns;
    int64_t retry_for_ns;
    uint64_t queue_bytes;
    bool is_delta;
};

struct config;

void config_otlp_init(struct config_otlp *otlp);
bool config_otlp_read(struct config *config, const struct node *node, struct error *err);

#endif
