/* parent.c: the `parent` of a span or log, which joins it to the trace of an open span. */
#include <string.h>

#include "rules/loader.h"
#include "rules/types.h"

bool rule_read_parent(struct loader *loader, struct rule *rule, const struct node *owner,
                      struct parent_link **link)
{
    static const char *const keys[] = {"span", "key", NULL};
    const struct node *node = node_get(owner, "parent");
    if (node == NULL || !loader_check_keys(loader, node, keys)) {
        return node == NULL;
    }
    const struct node *key = node_get(node, "key");
    key = key != NULL ? key
                      : loader_imply(loader, node, rule->log != NULL ? "$activity" : "$related");
    struct parent_link *read = *link != NULL ? *link : loader_alloc(loader, 1, sizeof *read);
    if (key == NULL || read == NULL || !rule_read_key(loader, rule, key, &rule->parent_key)) {
        return false;
    }
    read->node = node;
    read->key.count = rule->parent_key.count;
    *link = read;
    rule->parent = read;
    return true;
}

static bool fits_key(const struct parent_link *link, const struct span_def *span)
{
    enum type joined = TYPE_NULL;
    bool fits = link->key.count == span->key.count || span->key.count == 0;
    for (size_t i = 0; fits && i < link->key.count; i++) {
        fits = type_join(link->key.types[i], span->key.types[i], &joined);
    }
    return fits;
}

/* A span whose trace is switched off is no mistake, and no parent either. */
static void add_candidate(struct parent_link *link, struct span_def *span)
{
    if (span->is_traced) {
        link->candidates[link->candidate_count++] = span;
    }
}

static bool add_named(struct loader *loader, const struct rule *rule, const struct node *name)
{
    struct suggestion nearest = suggestion_for(name->text);
    struct span_def *span = pack_find_span(loader, rule->pack, name->text, &nearest);
    if (span == NULL) {
        node_fail(name, loader->err, "unknown span '%.80s'", name->text);
        return suggestion_append(&nearest, loader->err);
    }
    if (node_get(span->node, "trace") == NULL) {
        return node_fail(name, loader->err, "span %s has no 'trace' to join", span->name);
    }
    if (!fits_key(rule->parent, span)) {
        return node_fail(name, loader->err,
                         "the parent's 'key' must have the parts and types of span %s's key",
                         span->name);
    }
    add_candidate(rule->parent, span);
    return true;
}

static bool add_all(struct loader *loader, const struct rule *rule)
{
    bool found = false;
    for (struct span_def *span = loader->set->spans; span != NULL; span = span->next) {
        if (span->pack == rule->pack && node_get(span->node, "trace") != NULL &&
            fits_key(rule->parent, span)) {
            add_candidate(rule->parent, span);
            found = true;
        }
    }
    return found || node_fail(rule->parent->node, loader->err,
                              "no span of this pack has a 'trace' and a key like the parent's");
}

bool rule_link_parent(struct loader *loader, const struct rule *rule)
{
    struct parent_link *link = rule->parent;
    if (link == NULL || link->candidates != NULL) { /* A span's start steps share their link. */
        return true;
    }
    const struct node *names = node_get(link->node, "span");
    size_t count = node_list_count(names);
    link->candidates = loader_alloc(loader, count > 0 ? count : loader->set->span_count,
                                    sizeof(struct span_def *));
    bool ok = link->candidates != NULL && (count > 0 || add_all(loader, rule));
    for (size_t i = 0; ok && i < count; i++) {
        ok = loader_keep(loader, add_named(loader, rule, node_list_item(names, i)));
    }
    return ok;
}
