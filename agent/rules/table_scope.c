/* table_scope.c: which table a name means. Only the tables listed here are seen outside their
 * built-in pack, so that a new pack or table changes the meaning of no one's rules. */
#include <string.h>

#include "rules/loader.h"

static const struct lent_table {
    const char *name;
    const char *pack;
} lent_tables[] = {
    {"proc", "process"},
    {"thread", "process"},
    {"driver", "interrupts"},
    {"module", "profile"},
};

static struct table_def *find_in_pack(const struct ruleset *set, const struct pack *pack,
                                      const char *name, struct suggestion *nearest)
{
    for (struct table_def *table = set->tables; table != NULL; table = table->next) {
        if (table->pack != pack) {
            continue;
        }
        if (strcmp(table->name, name) == 0) {
            return table;
        }
        suggestion_offer(nearest, table->name);
    }
    return NULL;
}

static bool borrow(struct loader *loader, const struct lent_table *lent, struct table_def **table,
                   struct suggestion *nearest)
{
    const struct pack *lender = NULL;
    if (!loader_open_lender(loader, lent->pack, &lender)) {
        return false;
    }
    *table = find_in_pack(loader->set, lender, lent->name, nearest);
    return *table != NULL || lender->is_broken ||
           node_fail(node_get(lender->root, "pack"), loader->err,
                     "this replaces the built-in pack %s, and lacks its table '%s', which other "
                     "rules read; choose another name",
                     lent->pack, lent->name);
}

static bool find_in_files(struct loader *loader, const char *name, struct table_def **table,
                          struct suggestion *nearest)
{
    for (const struct pack *pack = loader->set->packs; pack != loader->first_built_in;
         pack = pack->next) {
        struct table_def *found = find_in_pack(loader->set, pack, name, nearest);
        if (found != NULL && *table != NULL) {
            return node_fail(found->node, loader->err,
                             "pack %s reads a table '%s', and packs %s and %s both have one",
                             loader->reader->name, name, (*table)->pack->name, pack->name);
        }
        *table = found != NULL ? found : *table;
    }
    return true;
}

bool loader_find_table(struct loader *loader, const char *name, struct table_def **table,
                       struct suggestion *nearest)
{
    *table = find_in_pack(loader->set, loader->reader, name, nearest);
    if (*table != NULL) {
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(lent_tables); i++) {
        if (strcmp(lent_tables[i].name, name) == 0) {
            return borrow(loader, &lent_tables[i], table, nearest);
        }
        suggestion_offer(nearest, lent_tables[i].name);
    }
    return !loader_is_from_file(loader, loader->reader) ||
           find_in_files(loader, name, table, nearest);
}
