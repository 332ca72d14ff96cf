/* recorder.h: the `recorder` section, which turns the flight recorder on. */
#ifndef CONFIG_RECORDER_H
#define CONFIG_RECORDER_H

#include "base/node.h"

struct config;

struct config_recorder {
    const struct node *place; /* NULL if there is no such section. */
    const char *folder;

    /* What it records beside the packs' events. The lists may be NULL, and are not checked yet. */
    const struct node *providers;
    const struct node *kernel;
    bool has_stacks;

    uint64_t ring_bytes;
    int64_t interval_ns;
    uint64_t keep;
    uint64_t max_disk_bytes;
};

bool config_recorder_read(struct config *config, const struct node *node, struct error *err);

#endif
