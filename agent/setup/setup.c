#include "setup/setup.h"

#include "base/folder.h"
#include "base/mem.h"
#include "etw/installed.h"
#include "exporters/file/rotation.h"

/* A schema file that cannot be read is a mistake in the configuration. */
static bool keep_schema_mistake(const struct config *config, bool ok, struct error *err)
{
    if (!ok && err->kind != ERROR_KIND_MEMORY) {
        err->kind = ERROR_KIND_USAGE;
    }
    return findings_keep(config->findings, ok, err);
}

static struct catalog *load_catalog(const struct config *config, struct error *err)
{
    struct catalog *catalog = catalog_create(err);
    bool ok = catalog != NULL;
    for (size_t i = 0; ok && i < config->manifest_count; i++) {
        ok = keep_schema_mistake(config, catalog_load_manifests(catalog, config->manifests[i], err),
                                 err);
    }
    for (size_t i = 0; ok && i < config->tmf_count; i++) {
        ok = keep_schema_mistake(config, catalog_load_tmf(catalog, config->tmfs[i], err), err);
    }
    if (!ok && catalog != NULL) {
        catalog_destroy(catalog);
        return NULL;
    }
    return catalog;
}

struct catalog *setup_load_catalog(const struct config *config, struct error *err)
{
    mem_set_limit((size_t)config->memory_bytes);
    return load_catalog(config, err);
}

static bool takes_logs(const struct config *config)
{
    return config->log_file.path != NULL ||
           (config->otlp.place != NULL && !config->otlp.signals[OTLP_SIGNAL_LOGS].is_off);
}

static bool load_rules(struct setup *setup, enum setup_purpose purpose, struct error *err)
{
    const struct config *config = setup->config;
    const struct ruleset_request request = {
        .packs = config->packs,
        .pack_count = config->pack_count,
        .settings = config->settings,
        .setting_count = config->setting_count,
        .allows_absent_providers = purpose == SETUP_FOR_RUN,
        .leaves_out_logs = purpose == SETUP_FOR_RUN && !takes_logs(config),
        .default_tier = purpose == SETUP_FOR_REPLAY ? PACK_TIER_ROLE : PACK_TIER_ALWAYS,
        .findings = config->findings,
    };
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
    return coverage_init(&setup->coverage, setup->rules, setup->catalog, attached, err) &&
           flight_plan_create(&setup->flight, config, &setup->coverage, setup->catalog, err);
}

bool setup_init(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                struct error *err)
{
    mem_set_limit((size_t)config->memory_bytes);
    return setup_init_beside(setup, config, purpose, err);
}

bool setup_init_beside(struct setup *setup, const struct config *config, enum setup_purpose purpose,
                       struct error *err)
{
    bool is_run = purpose == SETUP_FOR_RUN;
    *setup = (struct setup){.config = config, .catalog = load_catalog(config, err)};
    struct findings *findings = config->findings;
    return setup->catalog != NULL &&
           findings_keep(findings, load_rules(setup, purpose, err), err) &&
           (purpose == SETUP_FOR_REPLAY || setup->rules == NULL ||
            findings_keep(findings, plan_sessions(setup, err), err)) &&
           (!is_run || setup->coverage.session_count > 0 ||
            error_set(err, ERROR_KIND_USAGE, "the packs in use enable no provider")) &&
           findings_keep(findings, setup_otlp_init(&setup->otlp, config, is_run, err), err) &&
           findings_keep(findings,
                         setup_prometheus_init(&setup->prometheus, config,
                                               is_run && setup->otlp.options.endpoint == NULL, err),
                         err);
}

static bool keep_path_mistake(const struct config *config, const struct node *place,
                              const char *path, struct error *err)
{
    const struct error cause = *err;
    return cause.kind != ERROR_KIND_MEMORY &&
           findings_keep(config->findings, node_fail(place, err, "%.400s: %s", path, cause.message),
                         err);
}

bool setup_check_outputs(const struct config *config, struct error *err)
{
    const struct config_log_file *log = &config->log_file;
    const struct config_recorder *recorder = &config->recorder;
    if (log->path != NULL && !rotation_check(log->path, err) &&
        !keep_path_mistake(config, log->place, log->path, err)) {
        return false;
    }
    if (recorder->place == NULL || folder_check(recorder->folder, err)) {
        return true;
    }
    const struct node *place = node_get(recorder->place, "folder");
    return keep_path_mistake(config, place != NULL ? place : recorder->place, recorder->folder,
                             err);
}

void setup_deinit(struct setup *setup)
{
    flight_plan_release(setup->flight);
    coverage_deinit(&setup->coverage);
    ruleset_destroy(setup->rules);
    catalog_destroy(setup->catalog);
}
