#include "config/packs.h"

#include <string.h>

#include "config/sessions.h"

bool packs_is_path(const char *text)
{
    return strpbrk(text, "./\\") != NULL;
}

bool packs_add(struct config *config, const struct node *entry, struct error *err)
{
    static const char *const keys[] = {"pack",        "file",    "params", "session",
                                       "drop_labels", "disable", NULL};
    if (!entry_has_room(entry, config->pack_count, RULESET_MAX_PACKS, err)) {
        return false;
    }
    struct pack_request *pack = &config->packs[config->pack_count++];
    const struct node *file = packs_is_path(entry->text) ? entry : NULL;
    pack->name = entry;
    if (entry->kind == NODE_MAP) {
        if (!findings_check_map(config->findings, entry, keys, err)) {
            return false;
        }
        file = node_get(entry, "file");
        if ((file == NULL) == (node_get(entry, "pack") == NULL)) {
            return node_fail(entry, err, "give either 'pack' or 'file'");
        }
        pack->name = file != NULL ? file : node_get(entry, "pack");
        pack->params = node_get(entry, "params");
        pack->dropped_labels = node_get(entry, "drop_labels");
        pack->disabled = node_get(entry, "disable");
    }
    const char *name = NULL;
    return node_read_text(pack->name, &name, err) &&
           entry_read_path(&config->arena, file, &pack->path, err) &&
           entry_check_exists(file, pack->path, err) &&
           findings_keep(config->findings,
                         sessions_find(config, node_get(entry, "session"), &pack->session, err),
                         err);
}
