#include "runtime/setup_prometheus.h"

bool setup_prometheus_init(struct prometheus_options *options, const struct config *config,
                           bool is_default, struct error *err)
{
    const struct node *listen = config->prometheus.listen;
    if (listen == NULL) {
        options->listen = is_default ? CONFIG_DEFAULT_LISTEN : NULL;
        return true;
    }
    options->listen = listen->text;
    return prometheus_listen_check(options->listen, err) || node_wrap(listen, err);
}
