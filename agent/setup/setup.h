/* setup.h: from a configuration to the schemas and rules that it names, and to the options of its
 * exporters. It opens no trace and no socket. */
#ifndef SETUP_SETUP_H
#define SETUP_SETUP_H

#include "flight/flight_plan.h"
#include "setup/setup_otlp.h"
#include "setup/setup_prometheus.h"

enum setup_purpose { SETUP_FOR_REPLAY, SETUP_FOR_RUN, SETUP_FOR_CHECK };

struct setup {
    const struct config *config;
    struct catalog *catalog;
    struct ruleset *rules;
    struct coverage coverage;   /* Not for a replay. */
    struct flight_plan *flight; /* Nor this; NULL without a recorder. */
    struct prometheus_options prometheus;
    struct setup_otlp otlp;
};

/* Borrows `config`, and sets the memory limit. Call setup_deinit also after a failure. */
bool setup_init(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                struct error *err);
void setup_deinit(struct setup *setup);

/* The same while another setup is in use, whose memory limit stays. */
bool setup_init_beside(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                       struct error *err);

/* Finds the mistakes that `run` meets only on opening its log file and the recorder's folder. */
bool setup_check_outputs(const struct config *config, struct error *err);

/* Only the schemas. */
struct catalog *setup_load_catalog(const struct config *config, struct error *err);

#endif
