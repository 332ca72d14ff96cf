#include "config/config.h"

#include <string.h>

#include "base/document.h"
#include "base/timestamp.h"
#include "config/expansion.h"
#include "config/packs.h"
#include "config/sessions.h"

#define MIB (UINT64_C(1) << 20)

void config_init(struct config *config)
{
    *config = (struct config){
        .memory_bytes = CONFIG_DEFAULT_MEMORY_BYTES,
        .series_limit = 20000,
        .reorder_ns = 2 * NS_PER_SECOND,
    };
    config_otlp_init(&config->otlp);
    sessions_init(config);
}

void config_deinit(struct config *config)
{
    arena_deinit(&config->arena);
}

static bool add_manifest(struct config *config, const struct node *entry, struct error *err)
{
    return entry_has_room(entry, config->manifest_count, CONFIG_MAX_MANIFESTS, err) &&
           entry_read_path(&config->arena, entry, &config->manifests[config->manifest_count],
                           err) &&
           entry_check_exists(entry, config->manifests[config->manifest_count++], err);
}

static bool add_tmf(struct config *config, const struct node *entry, struct error *err)
{
    return entry_has_room(entry, config->tmf_count, CONFIG_MAX_MANIFESTS, err) &&
           entry_read_path(&config->arena, entry, &config->tmfs[config->tmf_count], err) &&
           entry_check_exists(entry, config->tmfs[config->tmf_count++], err);
}

static bool add_each(struct config *config, const struct node *list,
                     bool (*add)(struct config *, const struct node *, struct error *),
                     struct error *err)
{
    for (size_t i = 0; i < node_list_count(list); i++) {
        if (!add(config, node_list_item(list, i), err)) {
            return false;
        }
    }
    return true;
}

static bool read_limits(struct config *config, const struct node *limits, struct error *err)
{
    static const char *const keys[] = {"memory", "series", "reorder", NULL};
    return node_check_map(limits, keys, err) &&
           node_read_duration(node_get(limits, "reorder"), 0, NS_PER_MINUTE, &config->reorder_ns,
                              err) &&
           node_read_uint(node_get(limits, "memory"), 16 * MIB, MIB * MIB, &config->memory_bytes,
                          err) &&
           node_read_uint(node_get(limits, "series"), 1, 10000000, &config->series_limit, err);
}

static bool read_exporters(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"prometheus", "otlp", NULL};
    const struct node *prometheus = node_get(node, "prometheus");
    const struct node *otlp = node_get(node, "otlp");
    return node_check_map(node, keys, err) &&
           (prometheus == NULL || config_prometheus_read(config, prometheus, err)) &&
           (otlp == NULL || config_otlp_read(config, otlp, err));
}

bool config_load(struct config *config, const char *path, struct error *err)
{
    static const char *const keys[] = {"packs",  "manifests", "tmf",       "sessions",
                                       "limits", "resource",  "exporters", NULL};
    struct node *root = document_load(&config->arena, path, err);
    if (node_get(root, "pack") != NULL && node_get(root, "providers") != NULL) {
        return node_fail(root, err, "this is a pack, not a configuration; give it with --pack");
    }
    return root != NULL && node_check_map(root, keys, err) &&
           expansion_apply(root, &config->arena, err) &&
           sessions_read(config, node_get(root, "sessions"), err) &&
           add_each(config, node_get(root, "packs"), packs_add, err) &&
           add_each(config, node_get(root, "manifests"), add_manifest, err) &&
           add_each(config, node_get(root, "tmf"), add_tmf, err) &&
           read_limits(config, node_get(root, "limits"), err) &&
           entry_read_pairs(node_get(root, "resource"), config->resource, &config->resource_count,
                            err) &&
           read_exporters(config, node_get(root, "exporters"), err);
}

bool config_apply_flag(struct config *config, const char *flag, const char *value,
                       struct error *err)
{
    struct node *node = arena_alloc(&config->arena, sizeof *node);
    if (node == NULL) {
        return error_no_memory(err);
    }
    *node = (struct node){.file = flag, .text = value};
    if (strcmp(flag, "--pack") == 0) {
        return packs_add(config, node, err);
    }
    if (strcmp(flag, "--manifest") == 0) {
        return add_manifest(config, node, err);
    }
    if (strcmp(flag, "--tmf") == 0) {
        return add_tmf(config, node, err);
    }
    if (strcmp(flag, "--set") == 0) {
        return entry_has_room(node, config->setting_count, CONFIG_MAX_SETTINGS, err) &&
               node_read_text(node, &config->settings[config->setting_count++], err);
    }
    if (strcmp(flag, "--listen") == 0) {
        config->prometheus.listen = node;
    } else {
        config->otlp.endpoint = value;
        config->otlp.place = config->otlp.place != NULL ? config->otlp.place : node;
    }
    return true;
}
