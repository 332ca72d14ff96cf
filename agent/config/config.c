#include "config/config.h"

#include <string.h>

#include "base/document.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "config/expansion.h"
#include "config/sessions.h"

#define DAY_NS (24 * 60 * NS_PER_MINUTE)
#define MIB (UINT64_C(1) << 20)

void config_init(struct config *config)
{
    *config = (struct config){
        .memory_bytes = CONFIG_DEFAULT_MEMORY_BYTES,
        .series_limit = 20000,
        .reorder_ns = 2 * NS_PER_SECOND,
        .otlp = {.interval_ns = NS_PER_MINUTE,
                 .timeout_ns = 10 * NS_PER_SECOND,
                 .queue_bytes = 8 * MIB},
    };
    sessions_init(config);
}

void config_deinit(struct config *config)
{
    arena_deinit(&config->arena);
}

/* A path from a flag is the user's as typed; one from the file is relative to the file. */
static bool read_path(struct config *config, const struct node *node, const char **path,
                      struct error *err)
{
    if (node == NULL || !node_read_text(node, path, err)) {
        return node == NULL;
    }
    *path = node->line == 0 ? *path : expansion_resolve_path(node, *path, &config->arena);
    return *path != NULL || error_no_memory(err);
}

/* Whoever opens the path later no longer knows where it stood. */
static bool check_exists(const struct node *node, const char *path, struct error *err)
{
    return node == NULL || file_exists(path) ||
           node_fail(node, err, "%s: no such file or folder", path);
}

static bool has_room(const struct node *node, size_t count, size_t max, struct error *err)
{
    return count < max || node_fail(node, err, "more than %zu entries", max);
}

static bool add_pack(struct config *config, const struct node *entry, struct error *err)
{
    static const char *const keys[] = {"pack", "file", "params", "session", NULL};
    if (!has_room(entry, config->pack_count, RULESET_MAX_PACKS, err)) {
        return false;
    }
    struct pack_request *pack = &config->packs[config->pack_count++];
    const struct node *file = strpbrk(entry->text, "./\\") != NULL ? entry : NULL;
    pack->name = entry;
    if (entry->kind == NODE_MAP) {
        if (!node_check_map(entry, keys, err)) {
            return false;
        }
        file = node_get(entry, "file");
        if ((file == NULL) == (node_get(entry, "pack") == NULL)) {
            return node_fail(entry, err, "give either 'pack' or 'file'");
        }
        pack->name = file != NULL ? file : node_get(entry, "pack");
        pack->params = node_get(entry, "params");
    }
    const char *name = NULL;
    return node_read_text(pack->name, &name, err) && read_path(config, file, &pack->path, err) &&
           check_exists(file, pack->path, err) &&
           sessions_find(config, node_get(entry, "session"), &pack->session, err);
}

static bool add_manifest(struct config *config, const struct node *entry, struct error *err)
{
    return has_room(entry, config->manifest_count, CONFIG_MAX_MANIFESTS, err) &&
           read_path(config, entry, &config->manifests[config->manifest_count], err) &&
           check_exists(entry, config->manifests[config->manifest_count++], err);
}

static bool add_tmf(struct config *config, const struct node *entry, struct error *err)
{
    return has_room(entry, config->tmf_count, CONFIG_MAX_MANIFESTS, err) &&
           read_path(config, entry, &config->tmfs[config->tmf_count], err) &&
           check_exists(entry, config->tmfs[config->tmf_count++], err);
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

/* The values may be secrets, so no error shows one. */
static bool read_pairs(const struct node *map, struct config_pair *pairs, size_t *count,
                       struct error *err)
{
    if (map != NULL && map->kind != NODE_MAP && (map->count > 0 || map->text[0] != '\0')) {
        return node_fail(map, err, "expected a map of names and values");
    }
    for (size_t i = 0; map != NULL && i < map->count; i++) {
        if (!has_room(map->keys[i], *count, CONFIG_MAX_PAIRS, err) ||
            !node_read_text(map->keys[i], &pairs[i].name, err)) {
            return false;
        }
        if (map->items[i]->kind != NODE_SCALAR) {
            return node_fail(map->items[i], err, "expected text; quote a value that has brackets");
        }
        pairs[(*count)++].value = map->items[i]->text;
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

static bool read_prometheus(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"listen", NULL};
    static const struct node default_listen = {.file = "default", .text = CONFIG_DEFAULT_LISTEN};
    const struct node *listen = node_get(node, "listen");
    const char *text = NULL;
    config->listen = listen != NULL ? listen : &default_listen;
    return node_check_map(node, keys, err) && node_read_text(listen, &text, err);
}

static bool read_otlp(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"endpoint", "headers", "ca_file",   "cert_file", "key_file",
                                       "interval", "timeout", "retry_for", "queue",     NULL};
    struct config_otlp *otlp = &config->otlp;
    otlp->place = node;
    return node_check_map(node, keys, err) &&
           node_read_text(node_get(node, "endpoint"), &otlp->endpoint, err) &&
           read_pairs(node_get(node, "headers"), otlp->headers, &otlp->header_count, err) &&
           read_path(config, node_get(node, "ca_file"), &otlp->ca_file, err) &&
           read_path(config, node_get(node, "cert_file"), &otlp->cert_file, err) &&
           read_path(config, node_get(node, "key_file"), &otlp->key_file, err) &&
           node_read_duration(node_get(node, "interval"), 100 * NS_PER_MS, DAY_NS,
                              &otlp->interval_ns, err) &&
           node_read_duration(node_get(node, "timeout"), NS_PER_MS, DAY_NS, &otlp->timeout_ns,
                              err) &&
           node_read_duration(node_get(node, "retry_for"), NS_PER_MS, DAY_NS, &otlp->retry_for_ns,
                              err) &&
           node_read_uint(node_get(node, "queue"), 1, config->memory_bytes / 2, &otlp->queue_bytes,
                          err);
}

static bool read_exporters(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"prometheus", "otlp", NULL};
    const struct node *prometheus = node_get(node, "prometheus");
    const struct node *otlp = node_get(node, "otlp");
    return node_check_map(node, keys, err) &&
           (prometheus == NULL || read_prometheus(config, prometheus, err)) &&
           (otlp == NULL || read_otlp(config, otlp, err));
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
           add_each(config, node_get(root, "packs"), add_pack, err) &&
           add_each(config, node_get(root, "manifests"), add_manifest, err) &&
           add_each(config, node_get(root, "tmf"), add_tmf, err) &&
           read_limits(config, node_get(root, "limits"), err) &&
           read_pairs(node_get(root, "resource"), config->resource, &config->resource_count, err) &&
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
        return has_room(node, config->setting_count, CONFIG_MAX_SETTINGS, err) &&
               node_read_text(node, &config->settings[config->setting_count++], err);
    }
    if (strcmp(flag, "--listen") == 0) {
        config->listen = node;
    } else {
        config->otlp.endpoint = value;
        config->otlp.place = config->otlp.place != NULL ? config->otlp.place : node;
    }
    return true;
}
