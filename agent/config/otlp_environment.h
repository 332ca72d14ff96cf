/* otlp_environment.h: the OTEL_* and proxy variables, as settings of the OTLP exporter. */
#ifndef CONFIG_OTLP_ENVIRONMENT_H
#define CONFIG_OTLP_ENVIRONMENT_H

#include "config/config.h"

/* Call it after the file and the flags: it sets only what they left open. A number or choice that
 * cannot be read is ignored with a warning, as the OpenTelemetry specification asks. */
bool otlp_environment_apply(struct config *config, struct error *err);

#endif
