#include "runtime/setup_otlp.h"

#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"
#include "base/version.h"

/* Someone waits for a replay, and can run it again. */
#define REPLAY_RETRY_NS (30 * NS_PER_SECOND)
#define RUN_RETRY_NS (5 * NS_PER_MINUTE)

static void set_resource(struct setup_otlp *setup, const char *key, const char *value)
{
    size_t at = 0;
    while (at < setup->options.resource_count && strcmp(setup->resource[at].key, key) != 0) {
        at++;
    }
    setup->resource[at] = (struct attribute){key, value_str(value, strlen(value))};
    setup->options.resource_count += at == setup->options.resource_count;
}

/* The exporter's message starts with the name of the option, which leads to its line. */
static bool blame_otlp_option(const struct node *section, struct error *err)
{
    const struct node *place = section;
    for (size_t i = 0; i < section->count; i++) {
        place = text_starts_with_nocase(err->message, section->keys[i]->text) ? section->items[i]
                                                                              : place;
    }
    return node_wrap(place, err);
}

bool setup_otlp_init(struct setup_otlp *setup, const struct config *config, bool is_run,
                     struct error *err)
{
    int64_t default_retry_ns = is_run ? RUN_RETRY_NS : REPLAY_RETRY_NS;
    const struct config_otlp *otlp = &config->otlp;
    if (otlp->place == NULL) {
        return true;
    }
    if (otlp->endpoint == NULL) {
        return node_fail(otlp->place, err, "'endpoint' is missing");
    }
    setup->options = (struct otlp_options){
        .endpoint = otlp->endpoint,
        .headers = setup->headers,
        .header_count = otlp->header_count,
        .ca_file = otlp->ca_file,
        .cert_file = otlp->cert_file,
        .key_file = otlp->key_file,
        .resource = setup->resource,
        .timeout_ns = otlp->timeout_ns,
        .retry_for_ns = otlp->retry_for_ns > 0 ? otlp->retry_for_ns : default_retry_ns,
        .queue_bytes = (size_t)otlp->queue_bytes,
        .is_delta = otlp->is_delta,
    };
    for (size_t i = 0; i < otlp->header_count; i++) {
        setup->headers[i] = (struct otlp_header){otlp->headers[i].name, otlp->headers[i].value};
    }
    set_resource(setup, "service.name", "etwmeter");
    set_resource(setup, "service.version", ETWMETER_VERSION);
    for (size_t i = 0; i < config->resource_count; i++) {
        set_resource(setup, config->resource[i].name, config->resource[i].value);
    }
    return otlp_options_check(&setup->options, err) || blame_otlp_option(otlp->place, err);
}
