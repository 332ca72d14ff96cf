/* pack_trim.c: what a configuration takes out of a pack, with `disable` and `drop_labels`. */
#include "base/text.h"
#include "rules/loader.h"

/* A longer list is refused, but only after the rules have been read. */
static bool lists(const struct node *names, const char *name)
{
    for (size_t i = 0; i < node_list_count(names) && i < PACK_MAX_DEFINITIONS; i++) {
        if (text_equal_nocase(node_list_item(names, i)->text, name)) {
            return true;
        }
    }
    return false;
}

bool pack_disables(const struct pack *pack, const char *name)
{
    return lists(pack->disabled, name);
}

bool pack_read_kept(struct loader *loader, const struct pack *pack, const struct node *owner,
                    const char *key, const struct node **kept)
{
    const struct node *map = node_get(owner, key);
    *kept = NULL;
    if (map == NULL || !node_check_map(map, NULL, loader->err)) {
        return map == NULL;
    }
    struct node *copy = loader_alloc(loader, 1, sizeof *copy);
    struct node **nodes = loader_alloc(loader, 2 * map->count, sizeof(struct node *));
    if (copy == NULL || nodes == NULL) {
        return false;
    }
    *copy = *map;
    copy->keys = nodes;
    copy->items = nodes + map->count;
    copy->count = 0;
    for (size_t i = 0; i < map->count; i++) {
        if (!lists(pack->dropped_labels, map->keys[i]->text)) {
            copy->keys[copy->count] = map->keys[i];
            copy->items[copy->count++] = map->items[i];
        }
    }
    *kept = copy;
    return true;
}

static void offer_keys(struct suggestion *nearest, const struct node *map)
{
    for (size_t i = 0; map != NULL && map->kind == NODE_MAP && i < map->count; i++) {
        suggestion_offer(nearest, map->keys[i]->text);
    }
}

static void offer_entries(struct suggestion *nearest, const struct node *entries, bool of_labels)
{
    static const char *const kinds[] = {"counter", "updown", "gauge", "histogram", "log"};
    for (size_t i = 0; i < node_list_count(entries); i++) {
        const struct node *entry = node_list_item(entries, i);
        if (of_labels) {
            offer_keys(nearest, node_get(entry, "labels"));
            offer_keys(nearest, node_get(entry, "attributes"));
        }
        for (size_t j = 0; !of_labels && j < COUNT_OF(kinds); j++) {
            if (node_get(entry, kinds[j]) != NULL) {
                suggestion_offer(nearest, node_get(entry, kinds[j])->text);
            }
        }
    }
}

/* Offers the names as the pack has them, before anything is taken out. */
static void offer_names(struct suggestion *nearest, const struct pack *pack, bool of_labels)
{
    const struct node *spans = node_get(pack->root, "spans");
    offer_entries(nearest, node_get(pack->root, "metrics"), of_labels);
    offer_entries(nearest, node_get(pack->root, "logs"), of_labels);
    for (size_t i = 0; spans != NULL && spans->kind == NODE_MAP && i < spans->count; i++) {
        const struct node *trace = node_get(spans->items[i], "trace");
        if (of_labels) {
            offer_keys(nearest, node_get(trace, "attributes"));
        } else if (trace != NULL) {
            suggestion_offer(nearest, spans->keys[i]->text);
        }
    }
}

/* The entry for "all" stands for many packs, of which one must have the name. */
static bool check_name(struct loader *loader, const struct node *names, const struct node *name,
                       bool of_labels)
{
    const char *text = NULL;
    if (!node_read_text(name, &text, loader->err)) {
        return false;
    }
    struct suggestion nearest = suggestion_for(text);
    for (const struct pack *pack = loader->set->packs; pack != NULL; pack = pack->next) {
        if (names == (of_labels ? pack->dropped_labels : pack->disabled)) {
            offer_names(&nearest, pack, of_labels);
        }
    }
    if (nearest.best != NULL && text_equal_nocase(nearest.best, text)) {
        return true;
    }
    node_fail(name, loader->err, "the pack has no %s '%.80s'",
              of_labels ? "label or attribute" : "metric, log or traced span", text);
    return suggestion_append(&nearest, loader->err);
}

static bool check_names(struct loader *loader, const struct node *names, bool of_labels)
{
    if (node_list_count(names) > PACK_MAX_DEFINITIONS) {
        return loader_keep(
            loader, node_fail(names, loader->err, "more than %d names", PACK_MAX_DEFINITIONS));
    }
    bool ok = true;
    for (size_t i = 0; ok && i < node_list_count(names); i++) {
        ok = loader_keep(loader, check_name(loader, names, node_list_item(names, i), of_labels));
    }
    return ok;
}

bool pack_check_trimming(struct loader *loader, const struct pack_request *request)
{
    return check_names(loader, request->dropped_labels, true) &&
           check_names(loader, request->disabled, false);
}
