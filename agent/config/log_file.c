#include "config/log_file.h"

#include "base/quantity.h"
#include "config/config.h"

enum { MIN_BYTES = 4096, MAX_KEPT = 100 };

bool config_log_file_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"path", "max_size", "keep", NULL};
    struct config_log_file *file = &config->log_file;
    *file = (struct config_log_file){.max_bytes = 64 * MIB, .keep = 1};
    struct findings *findings = config->findings;
    if (!findings_check_map(findings, node, keys, err)) {
        return false;
    }
    file->place = node_require(node, "path", err);
    return findings_keep(findings,
                         file->place != NULL &&
                             entry_read_path(&config->arena, file->place, &file->path, err),
                         err) &&
           findings_keep(findings,
                         node_read_size(node_get(node, "max_size"), MIN_BYTES, MIB * MIB,
                                        &file->max_bytes, err),
                         err) &&
           node_read_uint(node_get(node, "keep"), 1, MAX_KEPT, &file->keep, err);
}
