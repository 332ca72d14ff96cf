/* setup_prometheus.h: from a configuration to the options of the Prometheus exporter. */
#ifndef SETUP_SETUP_PROMETHEUS_H
#define SETUP_SETUP_PROMETHEUS_H

#include "config/config.h"
#include "exporters/prometheus/server.h"

/* `options` starts zeroed, and borrows `config`. Its `listen` stays NULL if there is no exporter,
 * and callbacks other than `write_page` are left to the caller. With `is_default` there is an
 * exporter in any case. */
bool setup_prometheus_init(struct prometheus_options *options, const struct config *config,
                           bool is_default, struct error *err);

#endif
