/* rule_reach.c: finds rules whose events their own provider's filters keep out. Such a rule would
 * otherwise show a healthy zero. */
#include "base/log.h"
#include "event/keywords.h"
#include "rules/loader.h"

struct search {
    const struct selector *from;
    const char *obstacle; /* The key that keeps out the last such event. */
    bool is_reached;
};

static const char *find_obstacle(const struct provider *provider, const struct schema *schema)
{
    uint64_t keywords = schema->keywords & ~RESERVED_KEYWORDS;
    if (!provider_admits(provider, schema->id)) {
        return provider->ids != NULL && !id_set_has(provider->ids, schema->id) ? "ids" : "not_ids";
    }
    if (provider->is_kernel_class) {
        return NULL;
    }
    if (provider->level != 0 && schema->level > provider->level) {
        return "level";
    }
    if (keywords == 0) {
        return NULL;
    }
    if (provider->any != 0 && (provider->any & (keywords | RESERVED_KEYWORDS)) == 0) {
        return "any";
    }
    return (provider->all & ~RESERVED_KEYWORDS & ~keywords) != 0 ? "all" : NULL;
}

static void note_schema(void *context, const struct schema *schema)
{
    struct search *search = context;
    if (schema->id >= search->from->first_id && schema->id <= search->from->last_id) {
        search->obstacle = find_obstacle(search->from->provider, schema);
        search->is_reached |= search->obstacle == NULL;
    }
}

void rule_warn_if_out_of_reach(const struct loader *loader, const struct rule *rule)
{
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        struct search search = {.from = from};
        if (from->kind == SELECT_IDS) {
            catalog_visit_schemas(loader->catalog, &from->provider->guid, note_schema, &search);
        }
        if (search.obstacle != NULL && !search.is_reached) {
            struct error note;
            node_fail(from->node, &note,
                      "event %d never arrives: the '%s' of provider %s keeps it out",
                      from->first_id, search.obstacle, from->provider->alias);
            log_warning("%s", note.message);
        }
    }
}
