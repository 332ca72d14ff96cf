#include "config/prometheus.h"

#include "config/config.h"

bool config_prometheus_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"listen", NULL};
    static const struct node default_listen = {.file = "default", .text = CONFIG_DEFAULT_LISTEN};
    const struct node *listen = node_get(node, "listen");
    const char *text = NULL;
    config->prometheus.listen = listen != NULL ? listen : &default_listen;
    return node_check_map(node, keys, err) && node_read_text(listen, &text, err);
}
