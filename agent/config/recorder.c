#include "config/recorder.h"

#include "base/quantity.h"
#include "base/timestamp.h"
#include "config/config.h"

enum { MAX_KEPT = 1000, MINUTES_PER_DAY = 24 * 60 };

static bool read_limits(struct config_recorder *recorder, const struct node *node,
                        struct findings *findings, struct error *err)
{
    return findings_keep(findings,
                         node_read_size(node_get(node, "ring_size"), MIB, 1024 * MIB,
                                        &recorder->ring_bytes, err),
                         err) &&
           findings_keep(findings,
                         node_read_duration(node_get(node, "interval"), NS_PER_SECOND,
                                            MINUTES_PER_DAY * NS_PER_MINUTE, &recorder->interval_ns,
                                            err),
                         err) &&
           findings_keep(findings,
                         node_read_uint(node_get(node, "keep"), 1, MAX_KEPT, &recorder->keep, err),
                         err) &&
           node_read_size(node_get(node, "max_disk"), MIB, MIB * MIB, &recorder->max_disk_bytes,
                          err);
}

bool config_recorder_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"folder",   "providers", "kernel",   "stacks", "ring_size",
                                       "interval", "keep",      "max_disk", NULL};
    struct findings *findings = config->findings;
    if (node == NULL || !findings_check_map(findings, node, keys, err)) {
        return node == NULL;
    }
    struct config_recorder *recorder = &config->recorder;
    *recorder = (struct config_recorder){
        .place = node,
        .folder = "",
        .providers = node_get(node, "providers"),
        .kernel = node_get(node, "kernel"),
        .ring_bytes = 32 * MIB,
        .interval_ns = 5 * NS_PER_MINUTE,
        .keep = 10,
        .max_disk_bytes = 1024 * MIB,
    };
    const struct node usual = {.file = node->file, .line = node->line, .text = "captures"};
    const struct node *folder = node_get(node, "folder");
    return findings_keep(findings,
                         entry_read_path(&config->arena, folder != NULL ? folder : &usual,
                                         &recorder->folder, err),
                         err) &&
           findings_keep(findings,
                         node_read_bool(node_get(node, "stacks"), &recorder->has_stacks, err),
                         err) &&
           read_limits(recorder, node, findings, err);
}
