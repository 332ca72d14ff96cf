#include "config/otlp.h"

#include "base/timestamp.h"
#include "config/config.h"

#define DAY_NS (24 * 60 * NS_PER_MINUTE)

void config_otlp_init(struct config_otlp *otlp)
{
    *otlp = (struct config_otlp){.interval_ns = NS_PER_MINUTE,
                                 .timeout_ns = 10 * NS_PER_SECOND,
                                 .queue_bytes = UINT64_C(8) << 20};
}

static bool read_temporality(const struct node *node, bool *is_delta, struct error *err)
{
    static const char *const names[] = {"cumulative", "delta", NULL};
    size_t index = 0;
    bool ok = node_read_choice(node, names, &index, err);
    *is_delta = index == 1;
    return ok;
}

bool config_otlp_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"endpoint", "headers",     "ca_file", "cert_file",
                                       "key_file", "interval",    "timeout", "retry_for",
                                       "queue",    "temporality", NULL};
    struct config_otlp *otlp = &config->otlp;
    otlp->place = node;
    return node_check_map(node, keys, err) &&
           node_read_text(node_get(node, "endpoint"), &otlp->endpoint, err) &&
           entry_read_pairs(node_get(node, "headers"), otlp->headers, &otlp->header_count, err) &&
           entry_read_path(&config->arena, node_get(node, "ca_file"), &otlp->ca_file, err) &&
           entry_read_path(&config->arena, node_get(node, "cert_file"), &otlp->cert_file, err) &&
           entry_read_path(&config->arena, node_get(node, "key_file"), &otlp->key_file, err) &&
           node_read_duration(node_get(node, "interval"), 100 * NS_PER_MS, DAY_NS,
                              &otlp->interval_ns, err) &&
           node_read_duration(node_get(node, "timeout"), NS_PER_MS, DAY_NS, &otlp->timeout_ns,
                              err) &&
           node_read_duration(node_get(node, "retry_for"), NS_PER_MS, DAY_NS, &otlp->retry_for_ns,
                              err) &&
           read_temporality(node_get(node, "temporality"), &otlp->is_delta, err) &&
           node_read_uint(node_get(node, "queue"), 1, config->memory_bytes / 2, &otlp->queue_bytes,
                          err);
}
