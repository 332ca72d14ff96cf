#include "runtime/setup.h"

#include <string.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "etw/installed.h"
#include "exporters/prometheus/server.h"

/* Someone waits for a replay, and can run it again. */
#define REPLAY_RETRY_NS (30 * NS_PER_SECOND)
#define RUN_RETRY_NS (5 * NS_PER_MINUTE)

struct catalog *setup_load_catalog(const struct config *config, struct error *err)
{
    mem_set_limit((size_t)config->memory_bytes);
    struct catalog *catalog = catalog_create(err);
    bool ok = catalog != NULL;
    for (size_t i = 0; ok && i < config->manifest_count; i++) {
        ok = catalog_load_manifests(catalog, config->manifests[i], err);
    }
    for (size_t i = 0; ok && i < config->tmf_count; i++) {
        ok = catalog_load_tmf(catalog, config->tmfs[i], err);
    }
    if (!ok && catalog != NULL) {
        err->kind = err->kind == ERROR_KIND_MEMORY ? err->kind : ERROR_KIND_USAGE;
        catalog_destroy(catalog);
        return NULL;
    }
    return catalog;
}

static void set_resource(struct setup *setup, const char *key, const char *value)
{
    size_t at = 0;
    while (at < setup->otlp.resource_count && strcmp(setup->resource[at].key, key) != 0) {
        at++;
    }
    setup->resource[at] = (struct attribute){key, value_str(value, strlen(value))};
    setup->otlp.resource_count += at == setup->otlp.resource_count;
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

static bool prepare_otlp(struct setup *setup, int64_t default_retry_ns, struct error *err)
{
    const struct config *config = setup->config;
    const struct config_otlp *otlp = &config->otlp;
    if (otlp->endpoint == NULL) {
        return node_fail(otlp->place, err, "'endpoint' is missing");
    }
    setup->otlp = (struct otlp_options){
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
    };
    for (size_t i = 0; i < otlp->header_count; i++) {
        setup->headers[i] = (struct otlp_header){otlp->headers[i].name, otlp->headers[i].value};
    }
    set_resource(setup, "service.name", "etwmeter");
    set_resource(setup, "service.version", ETWMETER_VERSION);
    for (size_t i = 0; i < config->resource_count; i++) {
        set_resource(setup, config->resource[i].name, config->resource[i].value);
    }
    return otlp_options_check(&setup->otlp, err) || blame_otlp_option(otlp->place, err);
}

static bool load_rules(struct setup *setup, enum setup_purpose purpose, struct error *err)
{
    static const struct node names[] = {{.file = "default", .text = "all"},
                                        {.file = "default", .text = "process"},
                                        {.file = "default", .text = "disk"},
                                        {.file = "default", .text = "memory"}};
    static const struct pack_request all[] = {{.name = &names[0]}};
    static const struct pack_request always_on[] = {
        {.name = &names[1]}, {.name = &names[2]}, {.name = &names[3]}};
    const struct config *config = setup->config;
    struct ruleset_request request = {config->packs, config->pack_count, config->settings,
                                      config->setting_count, purpose == SETUP_FOR_RUN};
    if (config->pack_count == 0) {
        request.packs = purpose == SETUP_FOR_RUN ? always_on : all;
        request.pack_count = purpose == SETUP_FOR_RUN ? COUNT_OF(always_on) : COUNT_OF(all);
    }
    /* A replay must give the same result on every machine. */
    catalog_set_host(setup->catalog, purpose == SETUP_FOR_REPLAY ? NULL : installed_schemas());
    setup->rules = ruleset_load(&request, setup->catalog, err);
    return setup->rules != NULL;
}

static bool plan_sessions(struct setup *setup, struct error *err)
{
    const struct config *config = setup->config;
    unsigned attached = 0;
    for (size_t i = 0; i < config->session_count; i++) {
        attached |= (unsigned)config->sessions[i].is_attached << i;
    }
    return coverage_init(&setup->coverage, setup->rules, setup->catalog, attached, err);
}

bool setup_init(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                struct error *err)
{
    bool is_run = purpose == SETUP_FOR_RUN;
    *setup = (struct setup){.config = config, .catalog = setup_load_catalog(config, err)};
    if (config->listen != NULL) {
        setup->listen = config->listen->text;
    } else if (is_run && config->otlp.place == NULL) {
        setup->listen = CONFIG_DEFAULT_LISTEN;
    }
    return setup->catalog != NULL && load_rules(setup, purpose, err) &&
           (purpose == SETUP_FOR_REPLAY || plan_sessions(setup, err)) &&
           (!is_run || setup->coverage.session_count > 0 ||
            error_set(err, ERROR_KIND_USAGE, "the packs in use enable no provider")) &&
           (config->listen == NULL || prometheus_listen_check(setup->listen, err) ||
            node_wrap(config->listen, err)) &&
           (config->otlp.place == NULL ||
            prepare_otlp(setup, is_run ? RUN_RETRY_NS : REPLAY_RETRY_NS, err));
}

void setup_deinit(struct setup *setup)
{
    coverage_deinit(&setup->coverage);
    ruleset_destroy(setup->rules);
    catalog_destroy(setup->catalog);
}
