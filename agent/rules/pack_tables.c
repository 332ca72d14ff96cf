/* pack_tables.c: a pack's tables. */
#include "rules/loader.h"
#include "rules/types.h"

enum { DEFAULT_MAX_ROWS = 4096, MAX_ROWS = 1 << 24 };

static bool declare_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    struct table_def *table = target;
    table->options.has_ranges |= action == ACTION_PUT && node_get(step, "size") != NULL;
    const struct node *key = node_require(step, "key", loader->err);
    return loader_keep(loader,
                       key != NULL && rule_check_key_size(loader, key, &table->key.count)) &&
           slots_add_keys(loader, &table->columns, node_get(step, "set"), CELLS_MAX_VALUES);
}

static bool declare(struct loader *loader, struct table_def *table)
{
    static const char *const keys[] = {"max", "ttl", "linger", "put", "delete", NULL};
    const struct node *node = table->node;
    const struct pack *pack = table->pack;
    struct table_options *options = &table->options;
    options->max_rows = DEFAULT_MAX_ROWS;
    bool ok =
        loader_check_keys(loader, node, keys) &&
        loader_keep(loader,
                    pack_read_uint(loader, pack, node, "max", MAX_ROWS, &options->max_rows)) &&
        loader_keep(loader, pack_read_duration(loader, pack, node, "ttl", 1, &options->ttl_ns)) &&
        loader_keep(loader,
                    pack_read_duration(loader, pack, node, "linger", 0, &options->linger_ns)) &&
        rule_visit_steps(loader, node, true, declare_step, table) &&
        (node_list_count(node_get(node, "put")) > 0 ||
         node_fail(node, loader->err, "table %s needs a 'put' step", table->name));
    options->column_count = table->columns.count;
    return ok;
}

bool pack_declare_tables(struct loader *loader, struct pack *pack)
{
    struct ruleset *set = loader->set;
    const struct node *section = node_get(pack->root, "tables");
    size_t count = 0;
    bool ok = loader_check_section(loader, section, &count);
    for (size_t i = 0; ok && i < count; i++) {
        const struct node *name = section->keys[i];
        struct table_def *table =
            loader_has_room(loader, name, set->table_count, LOADER_MAX_TABLES, "tables")
                ? loader_alloc(loader, 1, sizeof *table)
                : NULL;
        if (table == NULL) {
            return false;
        }
        *table = (struct table_def){.name = name->text, .node = section->items[i], .pack = pack};
        table->index = set->table_count++;
        LIST_APPEND(table_def, set->tables, table);
        ok = loader_keep(loader, declare(loader, table));
    }
    return ok;
}

static bool compile_step(struct loader *loader, void *target, const struct node *step,
                         enum action action)
{
    struct table_def *table = target;
    struct rule *rule = rule_create(loader, table->pack, step, action, "table/", table->name);
    if (rule == NULL) {
        return false;
    }
    rule->table = table;
    const struct node *key = node_get(step, "key");
    const struct node *size = action == ACTION_PUT ? node_get(step, "size") : NULL;
    return rule_read_trigger(loader, rule) &&
           loader_keep(loader, key == NULL || rule_read_key(loader, rule, key, &rule->key)) &&
           loader_keep(loader, expr_parse(loader, rule, size, &rule->size)) &&
           rule_read_fills(loader, rule, node_get(step, "set"), &table->columns) &&
           (size != NULL || action != ACTION_PUT || !table->options.has_ranges ||
            node_fail(step, loader->err, "table %s holds ranges, so each 'put' needs a 'size'",
                      table->name));
}

bool table_def_compile(struct loader *loader, struct table_def *table)
{
    return rule_visit_steps(loader, table->node, true, compile_step, table);
}

bool table_def_check(struct loader *loader, const struct table_def *table)
{
    if (!table->options.has_ranges || table->key.count == 0) {
        return true;
    }
    enum type type = table->key.types[table->key.count - 1];
    return type_fits(type, TYPE_BIT(TYPE_INT)) ||
           node_fail(
               table->node, loader->err,
               "with 'size', the key ends in the range's start, which is a whole number, not %s",
               type_name(type));
}
