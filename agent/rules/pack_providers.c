/* pack_providers.c: a pack's providers, their filters and their fallbacks. */
#include <string.h>

#include "base/text.h"
#include "rules/loader.h"

/* A name that no schema knows may still be a TraceLogging or EventSource provider's, whose GUID
 * is a hash of it, unless it looks like a slip. */
static bool resolve(struct loader *loader, const struct node *node, struct provider *provider)
{
    if (!node_read_text(node, &provider->name, loader->err)) {
        return false;
    }
    if (guid_parse(provider->name, &provider->guid) ||
        catalog_find_provider(loader->catalog, provider->name, &provider->guid) ||
        catalog_find_installed(loader->catalog, provider->name, &provider->guid)) {
        return true;
    }
    struct suggestion nearest = suggestion_for(provider->name);
    catalog_suggest_provider(loader->catalog, &nearest);
    if (nearest.distance <= SUGGESTION_SLIP_DISTANCE ||
        text_starts_with_nocase(provider->name, "kernel/")) {
        node_fail(node, loader->err, "unknown provider '%.80s'", provider->name);
        return suggestion_append(&nearest, loader->err);
    }
    size_t hex_run = strspn(provider->name, "{}-0123456789abcdefABCDEF");
    if (hex_run > 16 && strchr(provider->name, '-') != NULL) {
        return node_fail(node, loader->err, "'%.80s' is not a GUID of 8-4-4-4-12 hex digits",
                         provider->name);
    }
    provider->guid = catalog_guid_from_name(provider->name);
    provider->is_guessed = true;
    return true;
}

static bool read_provider(struct loader *loader, const struct pack *pack, const struct node *node,
                          struct provider *provider)
{
    static const char *const keys[] = {"name",    "level",   "any",      "all",      "pids",
                                       "ids",     "not_ids", "stacks",   "extended", "groups",
                                       "rundown", "enable",  "fallback", NULL};
    const struct node *name = node;
    if (node->kind == NODE_MAP) {
        name =
            loader_check_keys(loader, node, keys) ? node_require(node, "name", loader->err) : NULL;
    }
    if (name == NULL || !resolve(loader, name, provider)) {
        provider->is_broken = true;
        return false;
    }
    const char *known_as = catalog_provider_name(loader->catalog, &provider->guid);
    provider->is_kernel_class = known_as != NULL && text_starts_with(known_as, "kernel/");
    return provider_read_settings(loader, pack, node, provider);
}

struct provider *pack_find_provider(const struct pack *pack, const char *alias,
                                    const struct node *place, struct error *err)
{
    struct suggestion nearest = suggestion_for(alias);
    for (size_t i = 0; i < pack->provider_count; i++) {
        if (strcmp(pack->providers[i].alias, alias) == 0) {
            return &pack->providers[i];
        }
        suggestion_offer(&nearest, pack->providers[i].alias);
    }
    node_fail(place, err, "'%.80s' is not among the pack's providers", alias);
    suggestion_append(&nearest, err);
    return NULL;
}

static bool read_fallbacks(struct loader *loader, const struct pack *pack, const struct node *list,
                           struct provider *primary)
{
    for (size_t i = 0; i < node_list_count(list); i++) {
        const struct node *alias = node_list_item(list, i);
        struct provider *other = pack_find_provider(pack, alias->text, alias, loader->err);
        if (other == NULL) {
            return false;
        }
        if (other == primary || other->primary != NULL ||
            (primary->primary != NULL && primary->primary != primary)) {
            return node_fail(alias, loader->err,
                             "a fallback stands in for one other provider, and has none itself");
        }
        primary->primary = primary;
        other->primary = primary;
    }
    return true;
}

bool pack_read_providers(struct loader *loader, struct pack *pack)
{
    static const char *const reserved[] = {"span", "timeout", "rows"};
    const struct node *section = node_get(pack->root, "providers");
    if (!loader_check_section(loader, section, &pack->provider_count)) {
        return false;
    }
    pack->providers = loader_alloc(loader, pack->provider_count, sizeof *pack->providers);
    bool ok = pack->providers != NULL;
    for (size_t i = 0; ok && i < pack->provider_count; i++) {
        struct provider *provider = &pack->providers[i];
        provider->alias = section->keys[i]->text;
        provider->index = loader->set->provider_count++;
        if (!loader_has_room(loader, section->keys[i], provider->index, LOADER_MAX_PROVIDERS,
                             "providers")) {
            return false;
        }
        for (size_t j = 0; j < COUNT_OF(reserved); j++) {
            if (strcmp(provider->alias, reserved[j]) == 0) {
                return node_fail(section->keys[i], loader->err,
                                 "'%s' has a meaning in 'from'; choose another alias", reserved[j]);
            }
        }
        ok = loader_keep(loader, read_provider(loader, pack, section->items[i], provider));
    }
    for (size_t i = 0; ok && i < pack->provider_count; i++) {
        const struct node *fallbacks = node_get(section->items[i], "fallback");
        ok = loader_keep(loader, read_fallbacks(loader, pack, fallbacks, &pack->providers[i]));
    }
    return ok;
}
