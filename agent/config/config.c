#include "config/config.h"

#include <stdlib.h>
#include <string.h>

#include "base/document.h"
#include "base/quantity.h"
#include "base/timestamp.h"
#include "config/expansion.h"
#include "config/packs.h"
#include "config/sessions.h"

void config_init(struct config *config)
{
    *config = (struct config){
        .memory_bytes = CONFIG_DEFAULT_MEMORY_BYTES,
        .series_limit = 20000,
        .cpu_limit = 0.25,
        .reorder_ns = 2 * NS_PER_SECOND,
    };
    config_otlp_init(&config->otlp);
    sessions_init(config);
}

void config_deinit(struct config *config)
{
    arena_deinit(&config->arena);
}

static bool add_path(struct config *config, const struct node *entry, const char **paths,
                     size_t *count, struct error *err)
{
    if (!entry_has_room(entry, *count, CONFIG_MAX_MANIFESTS, err)) {
        return error_append(err, "; name their folder instead");
    }
    bool ok = entry_read_path(&config->arena, entry, &paths[*count], err) &&
              entry_check_exists(entry, paths[*count], err);
    *count += ok;
    return ok;
}

static bool add_manifest(struct config *config, const struct node *entry, struct error *err)
{
    return add_path(config, entry, config->manifests, &config->manifest_count, err);
}

static bool add_tmf(struct config *config, const struct node *entry, struct error *err)
{
    return add_path(config, entry, config->tmfs, &config->tmf_count, err);
}

/* An entry that fails is left out, so that loading does not meet its mistake again. */
static bool add_pack(struct config *config, const struct node *entry, struct error *err)
{
    size_t count = config->pack_count;
    bool ok = packs_add(config, entry, err);
    if (!ok && config->pack_count > count) {
        config->packs[--config->pack_count] = (struct pack_request){0};
    }
    return ok;
}

static bool add_each(struct config *config, const struct node *list,
                     bool (*add)(struct config *, const struct node *, struct error *),
                     struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < node_list_count(list); i++) {
        ok = findings_keep(config->findings, add(config, node_list_item(list, i), err), err);
    }
    return ok;
}

/* Whoever takes out the last entry does not ask for the default packs. */
static bool read_packs(struct config *config, const struct node *list, struct error *err)
{
    if (list != NULL && node_list_count(list) == 0) {
        node_fail(list, err, "name at least one pack, or leave out 'packs' for the default ones");
        return findings_keep(config->findings, false, err);
    }
    return add_each(config, list, add_pack, err);
}

static bool read_cpu_limit(struct config *config, const struct node *node, struct error *err)
{
    const char *text = NULL;
    if (node == NULL || !node_read_text(node, &text, err)) {
        return node == NULL;
    }
    char *end = NULL;
    double cores = strtod(text, &end);
    bool is_number = end != text && *end == '\0' && text[strspn(text, "0123456789.")] == '\0';
    if (!is_number || (cores != 0 && (cores < 0.001 || cores > 8))) {
        return node_fail(node, err,
                         "expected cores from 0.001 to 8, such as 0.25 for a quarter of one, or 0 "
                         "for no limit");
    }
    config->cpu_limit = cores;
    config->has_cpu_limit = true;
    return true;
}

static bool read_limits(struct config *config, const struct node *limits, struct error *err)
{
    static const char *const keys[] = {"memory", "cpu", "series", "reorder", NULL};
    struct findings *findings = config->findings;
    return findings_check_map(findings, limits, keys, err) &&
           findings_keep(findings, read_cpu_limit(config, node_get(limits, "cpu"), err), err) &&
           findings_keep(findings,
                         node_read_duration(node_get(limits, "reorder"), 0, NS_PER_MINUTE,
                                            &config->reorder_ns, err),
                         err) &&
           findings_keep(findings,
                         node_read_size(node_get(limits, "memory"), 16 * MIB, MIB * MIB,
                                        &config->memory_bytes, err),
                         err) &&
           node_read_uint(node_get(limits, "series"), 1, 10000000, &config->series_limit, err);
}

static bool read_exporters(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"prometheus", "otlp", "file", NULL};
    const struct node *prometheus = node_get(node, "prometheus");
    const struct node *otlp = node_get(node, "otlp");
    const struct node *file = node_get(node, "file");
    return findings_check_map(config->findings, node, keys, err) &&
           (prometheus == NULL ||
            findings_keep(config->findings, config_prometheus_read(config, prometheus, err),
                          err)) &&
           (otlp == NULL ||
            findings_keep(config->findings, config_otlp_read(config, otlp, err), err)) &&
           (file == NULL ||
            findings_keep(config->findings, config_log_file_read(config, file, err), err));
}

/* A file of only blanks and comments reads as a map at its very start, where no brace stands. */
static bool is_blank(const struct node *root)
{
    return root->kind == NODE_MAP && root->count == 0 && root->line == 1 && root->column == 1 &&
           root->source->text[0] != '{';
}

bool config_load(struct config *config, const char *path, struct error *err)
{
    static const char *const keys[] = {"packs",    "manifests", "tmf",      "sessions", "limits",
                                       "resource", "exporters", "recorder", NULL};
    struct findings *findings = config->findings;
    struct node *root = document_read(&config->arena, path, true, findings, err);
    /* It is what a failed copy or a full disk leaves, and the defaults would hide that. */
    if (root != NULL && is_blank(root)) {
        return error_set(err, ERROR_KIND_USAGE, "%s is empty; write {} for the defaults", path);
    }
    if (node_get(root, "pack") != NULL && node_get(root, "providers") != NULL) {
        return node_fail(root, err, "this is a pack, not a configuration; give it with --pack");
    }
    return root != NULL && findings_check_map(findings, root, keys, err) &&
           expansion_apply(root, &config->arena, findings, err) &&
           findings_keep(findings, sessions_read(config, node_get(root, "sessions"), err), err) &&
           read_packs(config, node_get(root, "packs"), err) &&
           add_each(config, node_get(root, "manifests"), add_manifest, err) &&
           add_each(config, node_get(root, "tmf"), add_tmf, err) &&
           findings_keep(findings, read_limits(config, node_get(root, "limits"), err), err) &&
           findings_keep(findings,
                         entry_read_pairs(node_get(root, "resource"), config->resource,
                                          &config->resource_count, err),
                         err) &&
           findings_keep(findings, config_recorder_read(config, node_get(root, "recorder"), err),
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
        return add_pack(config, node, err);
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
