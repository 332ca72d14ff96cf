/* provider_settings.c: the keys of a provider that filter its events or shape a live session. */
#include "base/text.h"
#include "rules/kernel_groups.h"
#include "rules/loader.h"

struct reader {
    struct loader *loader;
    const struct pack *pack;
    const struct node *map;
    struct provider *provider;
};

static bool get(const struct reader *reader, const char *key, const struct node **node)
{
    return pack_literal(reader->loader, reader->pack, reader->map, key, node);
}

/* To ETW, a level or an `any` of 0 means everything. */
static bool read_number(const struct reader *reader, const char *key, uint64_t max,
                        uint64_t if_zero, uint64_t *number)
{
    const struct node *node = NULL;
    bool ok = get(reader, key, &node) && node_read_uint(node, 0, max, number, reader->loader->err);
    *number = node != NULL && *number == 0 ? if_zero : *number;
    return ok;
}

static bool read_switch(const struct reader *reader, const char *key, bool *truth)
{
    const struct node *node = NULL;
    return get(reader, key, &node) && node_read_bool(node, truth, reader->loader->err);
}

static bool read_pids(const struct reader *reader)
{
    struct provider *provider = reader->provider;
    struct error *err = reader->loader->err;
    const struct node *pids = NULL;
    if (!get(reader, "pids", &pids)) {
        return false;
    }
    provider->pid_count = node_list_count(pids);
    if (provider->pid_count > PROVIDER_MAX_PIDS) {
        return node_fail(pids, err, "more than %d pids", PROVIDER_MAX_PIDS);
    }
    provider->pids = loader_alloc(reader->loader, provider->pid_count, sizeof *provider->pids);
    bool ok = provider->pids != NULL;
    for (size_t i = 0; ok && i < provider->pid_count; i++) {
        ok = node_read_uint(node_list_item(pids, i), 0, UINT32_MAX, &provider->pids[i], err);
    }
    return ok;
}

static bool read_ids(const struct reader *reader, const char *key, const struct id_set **ids)
{
    const struct node *list = NULL;
    if (!get(reader, key, &list)) {
        return false;
    }
    if (list == NULL) {
        return true;
    }
    struct id_set *set = loader_alloc(reader->loader, 1, sizeof *set);
    bool ok = set != NULL;
    for (size_t i = 0; ok && i < node_list_count(list); i++) {
        uint64_t id = 0;
        ok = node_read_uint(node_list_item(list, i), 0, UINT16_MAX, &id, reader->loader->err);
        id_set_add(set, (uint16_t)id);
    }
    *ids = set;
    return ok;
}

static bool read_stacks(const struct reader *reader)
{
    struct provider *provider = reader->provider;
    const struct node *node = NULL;
    if (!get(reader, "stacks", &node)) {
        return false;
    }
    if (node == NULL || text_equal_nocase(node->text, "true") ||
        text_equal_nocase(node->text, "false")) {
        return node_read_bool(node, &provider->has_all_stacks, reader->loader->err);
    }
    return provider->is_kernel_class
               ? kernel_groups_read(node, true, &provider->stack_groups, reader->loader->err)
               : read_ids(reader, "stacks", &provider->stack_ids);
}

static bool read_extended(const struct reader *reader)
{
    /* In the order of the bits of enum extended_data. */
    static const char *const names[] = {"sid", "session", "process_key", "container", NULL};
    const struct node *list = node_get(reader->map, "extended");
    for (size_t i = 0; i < node_list_count(list); i++) {
        size_t index = 0;
        if (!node_read_choice(node_list_item(list, i), names, &index, reader->loader->err)) {
            return false;
        }
        reader->provider->extended |= 1U << index;
    }
    return true;
}

static bool check_keys_apply(const struct reader *reader)
{
    static const char *const not_for_kernel[] = {"level", "any", "all", "extended", "rundown"};
    struct error *err = reader->loader->err;
    const struct node *groups = node_get(reader->map, "groups");
    if (!reader->provider->is_kernel_class) {
        return groups == NULL || node_fail(groups, err, "only a kernel class has 'groups'");
    }
    for (size_t i = 0; i < COUNT_OF(not_for_kernel); i++) {
        const struct node *node = node_get(reader->map, not_for_kernel[i]);
        if (node != NULL) {
            return node_fail(node, err, "a kernel class has no '%s'", not_for_kernel[i]);
        }
    }
    return true;
}

bool provider_read_settings(struct loader *loader, const struct pack *pack, const struct node *map,
                            struct provider *provider)
{
    const struct reader reader = {loader, pack, map, provider};
    provider->is_enabled = true;
    const struct node *groups = node_get(map, "groups");
    return check_keys_apply(&reader) &&
           loader_keep(loader,
                       read_number(&reader, "level", UINT8_MAX, UINT8_MAX, &provider->level)) &&
           loader_keep(loader,
                       read_number(&reader, "any", UINT64_MAX, UINT64_MAX, &provider->any)) &&
           loader_keep(loader, read_number(&reader, "all", UINT64_MAX, 0, &provider->all)) &&
           loader_keep(loader, read_pids(&reader)) &&
           loader_keep(loader, read_ids(&reader, "ids", &provider->ids)) &&
           loader_keep(loader, read_ids(&reader, "not_ids", &provider->not_ids)) &&
           loader_keep(loader, read_stacks(&reader)) &&
           loader_keep(loader, read_extended(&reader)) &&
           loader_keep(loader, kernel_groups_read(groups, false, &provider->groups, loader->err)) &&
           loader_keep(loader, read_switch(&reader, "rundown", &provider->wants_rundown)) &&
           loader_keep(loader, read_switch(&reader, "enable", &provider->is_enabled));
}
