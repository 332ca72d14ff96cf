/* prometheus.h: the `exporters.prometheus` section of the configuration. */
#ifndef CONFIG_PROMETHEUS_H
#define CONFIG_PROMETHEUS_H

#include "config/entry.h"

#define CONFIG_DEFAULT_LISTEN "127.0.0.1:9464"

enum { CONFIG_MAX_ALLOWED_SANS = 64 };

struct config_server_tls {
    const char *cert_file; /* NULL for plain HTTP. */
    const char *key_file;
    const char *client_ca_file;
    const char *allowed_sans[CONFIG_MAX_ALLOWED_SANS];
    size_t allowed_san_count;
    bool refuses_tls12;
    bool refuses_tls13;
};

struct config_prometheus {
    const struct node *listen; /* NULL if there is no exporter. */
    const struct node *place;  /* NULL if the file has no such section. */
    struct config_server_tls tls;
    const char *username; /* NULL if the secret is a bearer token. */
    const char *secret;   /* At most one of the two is set. */
    const char *secret_file;
};

struct config;

bool config_prometheus_read(struct config *config, const struct node *node, struct error *err);

#endif
