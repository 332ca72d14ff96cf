/* config.h: the agent's settings, from defaults, a configuration file and then flags. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "aggregate/attribute.h"
#include "base/findings.h"
#include "config/log_file.h"
#include "config/otlp.h"
#include "config/prometheus.h"
#include "config/recorder.h"
#include "rules/coverage.h"

enum { CONFIG_MAX_MANIFESTS = 256, CONFIG_MAX_SETTINGS = 256 };

#define CONFIG_DEFAULT_MEMORY_BYTES ((size_t)128 * 1024 * 1024)

struct config_session {
    const struct node *place; /* NULL for a default one that the file leaves alone. */
    const char *key;          /* What packs call it, */
    const char *name;         /* and what Windows does. */
    bool is_attached;
    uint64_t buffer_bytes; /* 0 gives the default, here and below. */
    uint64_t min_buffers;
    uint64_t max_buffers;
    int64_t flush_ns;
};

struct config {
    struct arena arena;
    struct findings *findings; /* Borrowed. If it is set, loading goes on after a mistake. */
    struct pack_request packs[RULESET_MAX_PACKS];
    size_t pack_count;
    const char *settings[CONFIG_MAX_SETTINGS];
    size_t setting_count;
    const char *manifests[CONFIG_MAX_MANIFESTS];
    size_t manifest_count;
    const char *tmfs[CONFIG_MAX_MANIFESTS];
    size_t tmf_count;
    struct config_session sessions[COVERAGE_MAX_SESSIONS];
    size_t session_count;
    int64_t reorder_ns;
    uint64_t memory_bytes;
    uint64_t series_limit;
    double cpu_limit;   /* In cores; 0 for none. */
    bool has_cpu_limit; /* The file gives it. */
    struct config_pair resource[CONFIG_MAX_PAIRS];
    size_t resource_count;
    struct config_prometheus prometheus;
    struct config_otlp otlp;
    struct config_log_file log_file;
    struct config_recorder recorder;
};

void config_init(struct config *config);
void config_deinit(struct config *config);

/* Paths in the file are relative to it. Call it before any flag is applied. */
bool config_load(struct config *config, const char *path, struct error *err);

/* Applies --pack, --set, --manifest, --tmf, --listen or --otlp. Both texts are borrowed. */
bool config_apply_flag(struct config *config, const char *flag, const char *value,
                       struct error *err);

#endif
