/* setup_otlp.h: from a configuration to the options of the OTLP exporter. */
#ifndef SETUP_SETUP_OTLP_H
#define SETUP_SETUP_OTLP_H

#include "config/config.h"
#include "exporters/otlp/options.h"

struct setup_otlp {
    struct otlp_options options; /* Its endpoint is NULL if there is no exporter. */
    struct otlp_header headers[OTLP_SIGNAL_COUNT][CONFIG_MAX_PAIRS];
};

/* `setup` starts zeroed, and borrows `config`. */
bool setup_otlp_init(struct setup_otlp *setup, const struct config *config, bool is_run,
                     struct error *err);

#endif
