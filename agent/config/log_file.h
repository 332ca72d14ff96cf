/* log_file.h: the `exporters.file` section of the configuration. */
#ifndef CONFIG_LOG_FILE_H
#define CONFIG_LOG_FILE_H

#include "config/entry.h"

struct config_log_file {
    const char *path;         /* NULL if there is no exporter. */
    const struct node *place; /* Of the path. */
    uint64_t max_bytes;
    uint64_t keep;
};

struct config;

bool config_log_file_read(struct config *config, const struct node *node, struct error *err);

#endif
