#include "config/otlp.h"

#include "base/findings.h"
#include "base/quantity.h"
#include "config/config.h"

/* Each file of the disk queue takes at least 4 KiB there, and about 100 bytes of memory. */
enum { DISK_BYTES_PER_MEMORY_BYTE = 8 };

void config_otlp_init(struct config_otlp *otlp)
{
    *otlp = (struct config_otlp){.interval_ns = NS_PER_MINUTE, .queue_dir_bytes = 128 * MIB};
    for (size_t i = 0; i < CONFIG_OTLP_SIGNALS; i++) {
        otlp->signals[i].timeout_ns = 10 * NS_PER_SECOND;
    }
}

static bool read_signals(struct config_otlp *otlp, const struct node *list, struct error *err)
{
    static const char *const names[] = {"metrics", "spans", "logs", NULL};
    if (list != NULL && node_list_count(list) == 0) {
        return node_fail(list, err, "name at least one of metrics, spans and logs");
    }
    for (size_t i = 0; i < CONFIG_OTLP_SIGNALS; i++) {
        otlp->signals[i].is_off = list != NULL;
    }
    for (size_t i = 0; i < node_list_count(list); i++) {
        size_t index = 0;
        if (!node_read_choice(node_list_item(list, i), names, &index, err)) {
            return false;
        }
        otlp->signals[index].is_off = false;
    }
    return true;
}

static bool read_choice(struct config *config, const char *key, const char *usual,
                        const char *other, bool *is_other, struct error *err)
{
    size_t index = 0;
    bool ok = node_read_choice(node_get(config->otlp.place, key),
                               (const char *[]){usual, other, NULL}, &index, err);
    *is_other = index == 1;
    return findings_keep(config->findings, ok, err);
}

static bool read_duration(struct config *config, const char *key, int64_t min_ns, int64_t *ns,
                          struct error *err)
{
    bool ok = node_read_duration(node_get(config->otlp.place, key), min_ns,
                                 CONFIG_OTLP_MAX_DURATION_NS, ns, err);
    return findings_keep(config->findings, ok, err);
}

static bool read_size(struct config *config, const char *key, uint64_t min, uint64_t max,
                      uint64_t *bytes, struct error *err)
{
    bool ok = node_read_size(node_get(config->otlp.place, key), min, max, bytes, err);
    return findings_keep(config->findings, ok, err);
}

static bool read_text(struct config *config, const char *key, const char **text, struct error *err)
{
    bool ok = node_read_text(node_get(config->otlp.place, key), text, err);
    return findings_keep(config->findings, ok, err);
}

static bool read_path(struct config *config, const char *key, const char **path, struct error *err)
{
    bool ok = entry_read_path(&config->arena, node_get(config->otlp.place, key), path, err);
    return findings_keep(config->findings, ok, err);
}

static bool read_connection(struct config *config, struct error *err)
{
    struct config_otlp *otlp = &config->otlp;
    const struct node *headers = node_get(otlp->place, "headers");
    return read_text(config, "endpoint", &otlp->endpoint, err) &&
           findings_keep(config->findings,
                         entry_read_pairs(headers, otlp->headers, &otlp->header_count, err), err) &&
           read_path(config, "headers_file", &otlp->headers_file, err) &&
           read_path(config, "ca_file", &otlp->ca_file, err) &&
           read_path(config, "cert_file", &otlp->cert_file, err) &&
           read_path(config, "key_file", &otlp->key_file, err) &&
           read_text(config, "proxy", &otlp->proxy, err);
}

static bool read_requests(struct config *config, struct error *err)
{
    struct config_otlp *otlp = &config->otlp;
    struct config_otlp_signal common = otlp->signals[0];
    bool ok =
        read_choice(config, "temporality", "cumulative", "delta", &otlp->is_delta, err) &&
        read_choice(config, "compression", "gzip", "none", &common.is_plain, err) &&
        read_duration(config, "interval", CONFIG_OTLP_MIN_INTERVAL_NS, &otlp->interval_ns, err) &&
        read_duration(config, "timeout", NS_PER_MS, &common.timeout_ns, err) &&
        read_size(config, "max_request", 4 * KIB, 4 * MIB, &otlp->max_request_bytes, err);
    for (size_t i = 0; i < CONFIG_OTLP_SIGNALS; i++) {
        otlp->signals[i] = common;
    }
    return ok && findings_keep(config->findings,
                               read_signals(otlp, node_get(otlp->place, "signals"), err), err);
}

static bool read_queue(struct config *config, struct error *err)
{
    struct config_otlp *otlp = &config->otlp;
    const struct node *size = node_get(otlp->place, "queue_dir_size");
    bool is_idle = size != NULL && node_get(otlp->place, "queue_dir") == NULL;
    return read_duration(config, "retry_for", NS_PER_MS, &otlp->retry_for_ns, err) &&
           read_size(config, "queue", 1, config->memory_bytes / 4, &otlp->queue_bytes, err) &&
           read_path(config, "queue_dir", &otlp->queue_dir, err) &&
           read_size(config, "queue_dir_size", 64 * KIB,
                     config->memory_bytes * DISK_BYTES_PER_MEMORY_BYTE, &otlp->queue_dir_bytes,
                     err) &&
           findings_keep(config->findings,
                         !is_idle || node_fail(size, err, "queue_dir_size needs a queue_dir"), err);
}

bool config_otlp_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {
        "endpoint", "signals",   "headers",  "headers_file", "ca_file",        "cert_file",
        "key_file", "proxy",     "interval", "temporality",  "compression",    "max_request",
        "timeout",  "retry_for", "queue",    "queue_dir",    "queue_dir_size", NULL};
    config->otlp.place = node;
    return findings_check_map(config->findings, node, keys, err) && read_connection(config, err) &&
           read_requests(config, err) && read_queue(config, err);
}
