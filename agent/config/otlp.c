#include "config/otlp.h"

#include "config/config.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

/* Each file of the disk queue takes at least 4 KiB there, and about 100 bytes of memory. */
enum { DISK_BYTES_PER_MEMORY_BYTE = 8 };

void config_otlp_init(struct config_otlp *otlp)
{
    *otlp = (struct config_otlp){
        .interval_ns = NS_PER_MINUTE, .queue_bytes = 8 * MIB, .queue_dir_bytes = 128 * MIB};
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

static bool read_requests(struct config_otlp *otlp, const struct node *node, struct error *err)
{
    static const char *const temporalities[] = {"cumulative", "delta", NULL};
    static const char *const compressions[] = {"gzip", "none", NULL};
    size_t temporality = 0;
    size_t compression = 0;
    int64_t timeout_ns = otlp->signals[0].timeout_ns;
    bool ok = node_read_choice(node_get(node, "temporality"), temporalities, &temporality, err) &&
              node_read_choice(node_get(node, "compression"), compressions, &compression, err) &&
              node_read_duration(node_get(node, "interval"), CONFIG_OTLP_MIN_INTERVAL_NS,
                                 CONFIG_OTLP_MAX_DURATION_NS, &otlp->interval_ns, err) &&
              node_read_duration(node_get(node, "timeout"), NS_PER_MS, CONFIG_OTLP_MAX_DURATION_NS,
                                 &timeout_ns, err) &&
              node_read_uint(node_get(node, "max_request"), 4 * KIB, 4 * MIB,
                             &otlp->max_request_bytes, err);
    otlp->is_delta = temporality == 1;
    for (size_t i = 0; i < CONFIG_OTLP_SIGNALS; i++) {
        otlp->signals[i].timeout_ns = timeout_ns;
        otlp->signals[i].is_plain = compression == 1;
    }
    return ok;
}

static bool read_queue(struct config *config, const struct node *node, struct error *err)
{
    struct config_otlp *otlp = &config->otlp;
    const struct node *size = node_get(node, "queue_dir_size");
    return node_read_duration(node_get(node, "retry_for"), NS_PER_MS, CONFIG_OTLP_MAX_DURATION_NS,
                              &otlp->retry_for_ns, err) &&
           node_read_uint(node_get(node, "queue"), 1, config->memory_bytes / 2, &otlp->queue_bytes,
                          err) &&
           entry_read_path(&config->arena, node_get(node, "queue_dir"), &otlp->queue_dir, err) &&
           node_read_uint(size, 64 * KIB, config->memory_bytes * DISK_BYTES_PER_MEMORY_BYTE,
                          &otlp->queue_dir_bytes, err) &&
           (size == NULL || otlp->queue_dir != NULL ||
            node_fail(size, err, "queue_dir_size needs a queue_dir"));
}

bool config_otlp_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {
        "endpoint", "signals",   "headers",  "headers_file", "ca_file",        "cert_file",
        "key_file", "proxy",     "interval", "temporality",  "compression",    "max_request",
        "timeout",  "retry_for", "queue",    "queue_dir",    "queue_dir_size", NULL};
    struct config_otlp *otlp = &config->otlp;
    struct arena *arena = &config->arena;
    otlp->place = node;
    return node_check_map(node, keys, err) &&
           node_read_text(node_get(node, "endpoint"), &otlp->endpoint, err) &&
           read_signals(otlp, node_get(node, "signals"), err) &&
           entry_read_pairs(node_get(node, "headers"), otlp->headers, &otlp->header_count, err) &&
           entry_read_path(arena, node_get(node, "headers_file"), &otlp->headers_file, err) &&
           entry_read_path(arena, node_get(node, "ca_file"), &otlp->ca_file, err) &&
           entry_read_path(arena, node_get(node, "cert_file"), &otlp->cert_file, err) &&
           entry_read_path(arena, node_get(node, "key_file"), &otlp->key_file, err) &&
           node_read_text(node_get(node, "proxy"), &otlp->proxy, err) &&
           read_requests(otlp, node, err) && read_queue(config, node, err);
}
