/* setup.h: from a configuration to the schemas and rules that it names, and to the options of its
 * exporters. It opens no trace and no socket. */
#ifndef RUNTIME_SETUP_H
#define RUNTIME_SETUP_H

#include "config/config.h"
#include "exporters/otlp/options.h"

enum setup_purpose { SETUP_FOR_REPLAY, SETUP_FOR_RUN, SETUP_FOR_CHECK };

struct setup {
    const struct config *config;
    struct catalog *catalog;
    struct ruleset *rules;
    struct coverage coverage; /* Not for a replay. */
    const char *listen;       /* NULL if there is no Prometheus exporter. */
    struct otlp_options otlp; /* Its endpoint is NULL if there is no such exporter. */
    struct otlp_header headers[CONFIG_MAX_PAIRS];
    struct attribute resource[CONFIG_MAX_PAIRS + 2];
};

/* Borrows `config`, and sets the memory limit. Call setup_deinit also after a failure. */
bool setup_init(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                struct error *err);
void setup_deinit(struct setup *setup);

/* Only the schemas. */
struct catalog *setup_load_catalog(const struct config *config, struct error *err);

#endif
