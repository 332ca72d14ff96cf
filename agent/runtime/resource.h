/* resource.h: the attributes that tell every exporter's receiver which agent speaks. */
#ifndef RUNTIME_RESOURCE_H
#define RUNTIME_RESOURCE_H

#include "config/config.h"

enum { RESOURCE_MAX_DETECTED = 16 };

struct resource {
    /* The keys are unique, and the values NUL-ended text that is not empty. */
    struct attribute attributes[RESOURCE_MAX_DETECTED + 2 * CONFIG_MAX_PAIRS];
    size_t count;
    bool failed;
    struct arena arena;
};

/* Later sources win: what is detected, OTEL_RESOURCE_ATTRIBUTES, OTEL_SERVICE_NAME, and `config`.
 * Call resource_deinit also after a failure. */
bool resource_init(struct resource *resource, const struct config *config, struct error *err);
void resource_deinit(struct resource *resource);

/* "" if it is absent. */
const char *resource_get(const struct resource *resource, const char *key);

#endif
