/* prometheus.h: the `exporters.prometheus` section of the configuration. */
#ifndef CONFIG_PROMETHEUS_H
#define CONFIG_PROMETHEUS_H

#include "config/entry.h"

#define CONFIG_DEFAULT_LISTEN "127.0.0.1:9464"

struct config_prometheus {
    const struct node *listen; /* NULL if there is no exporter. */
};

struct config;

bool config_prometheus_read(struct config *config, const struct node *node, struct error *err);

#endif
