/* rule.c: the parts that table steps, span steps and metrics have in common. */
#include <string.h>

#include "rules/loader.h"

static const struct ledger *find_ledger(struct loader *loader, const struct pack *pack,
                                        const char *kind, const char *name)
{
    struct ruleset *set = loader->set;
    size_t size = strlen(kind) + strlen(name) + 1;
    char *joined = loader_alloc(loader, size, 1);
    if (joined == NULL) {
        return NULL;
    }
    (void)snprintf(joined, size, "%s%s", kind, name);
    for (const struct ledger *ledger = set->ledgers; ledger != NULL; ledger = ledger->next) {
        if (ledger->pack == pack && strcmp(ledger->name, joined) == 0) {
            return ledger;
        }
    }
    struct ledger *ledger = loader_alloc(loader, 1, sizeof *ledger);
    if (ledger != NULL) {
        *ledger = (struct ledger){.pack = pack, .name = joined, .index = set->ledger_count++};
        LIST_APPEND(ledger, set->ledgers, ledger);
    }
    return ledger;
}

struct rule *rule_create(struct loader *loader, struct pack *pack, const struct node *node,
                         enum action action, const char *kind, const char *name)
{
    struct ruleset *set = loader->set;
    if (!loader_has_room(loader, node, set->rule_count, RULESET_MAX_RULES, "rules and steps")) {
        return NULL;
    }
    const struct ledger *ledger = find_ledger(loader, pack, kind, name);
    struct rule *rule = ledger == NULL ? NULL : loader_alloc(loader, 1, sizeof *rule);
    if (rule != NULL) {
        *rule = (struct rule){.action = action, .node = node, .pack = pack, .ledger = ledger};
        rule->index = set->rule_count++;
        LIST_APPEND(rule, set->rules, rule);
    }
    return rule;
}

bool rule_read_key(struct loader *loader, struct rule *rule, const struct node *node,
                   struct key *key)
{
    if (!rule_check_key_size(loader, node, &key->count)) {
        return false;
    }
    /* The key finds the span, so it cannot depend on the span's variables. */
    struct span_def *span = rule->span;
    rule->span = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < key->count; i++) {
        ok = expr_parse(loader, rule, node_list_item(node, i), &key->parts[i]);
    }
    rule->span = span;
    key->count = ok ? key->count : 0;
    return ok;
}

static bool read_once(struct loader *loader, struct rule *rule, const struct node *once)
{
    static const char *const keys[] = {"key", "within", NULL};
    if (!loader_check_keys(loader, once, keys)) {
        return false;
    }
    const struct node *key = node_require(once, "key", loader->err);
    rule->once_within_ns = NS_PER_SECOND;
    return key != NULL && rule_read_key(loader, rule, key, &rule->once_key) &&
           pack_read_duration(loader, rule->pack, once, "within", 1, &rule->once_within_ns);
}

bool rule_read_trigger(struct loader *loader, struct rule *rule)
{
    const struct node *from = node_require(rule->node, "from", loader->err);
    const struct node *once = node_get(rule->node, "once");
    rule->is_broken |= from == NULL;
    return loader_keep(loader, from != NULL && rule_read_selectors(loader, rule, from)) &&
           loader_keep(loader,
                       expr_parse(loader, rule, node_get(rule->node, "if"), &rule->condition)) &&
           loader_keep(loader, once == NULL || read_once(loader, rule, once));
}

bool rule_read_fills(struct loader *loader, struct rule *rule, const struct node *map,
                     struct slots *slots)
{
    rule->slots = slots;
    for (size_t i = 0; map != NULL && map->kind == NODE_MAP && i < map->count; i++) {
        int slot = slots_find(slots, map->keys[i]->text); /* Only a refused name has none. */
        if (slot >= 0 &&
            !loader_keep(loader, expr_parse(loader, rule, map->items[i], &rule->fills[slot]))) {
            return false;
        }
        rule->filled |= slot >= 0 && rule->fills[slot] != NULL ? UINT32_C(1) << slot : 0;
    }
    return true;
}

bool rule_read_attributes(struct loader *loader, struct rule *rule, const struct node *owner,
                          struct slots *slots)
{
    const struct node *map = NULL;
    return loader_keep(loader, pack_read_kept(loader, rule->pack, owner, "attributes", &map) &&
                                   slots_add_keys(loader, slots, map, CELLS_MAX_VALUES)) &&
           rule_read_fills(loader, rule, map, slots);
}

bool rule_note_table_use(struct loader *loader, struct rule *rule, struct table_def *table)
{
    struct table_use *use = loader_alloc(loader, 1, sizeof *use);
    if (use != NULL) {
        *use = (struct table_use){.table = table, .next = rule->reads};
        rule->reads = use;
    }
    return use != NULL;
}

bool rule_subscribe(struct loader *loader, const struct rule *rule, const struct slots *cells,
                    struct subscriber **list)
{
    struct subscriber *subscriber = loader_alloc(loader, 1, sizeof *subscriber);
    if (subscriber == NULL) {
        return false;
    }
    subscriber->rule = rule;
    for (size_t i = 0; i < rule->field_count; i++) {
        subscriber->cell_of[i] = slots_find(cells, rule->fields[i]->name);
    }
    LIST_APPEND(subscriber, *list, subscriber);
    return true;
}

bool rule_visit_steps(struct loader *loader, const struct node *owner, bool is_table,
                      step_visitor *visit, void *target)
{
    static const char *const of_put[] = {"from", "if", "once", "key", "set", "size", NULL};
    static const char *const with_set[] = {"from", "if", "once", "key", "set", NULL};
    static const char *const without_set[] = {"from", "if", "once", "key", NULL};
    static const struct {
        const char *key;
        const char *const *step_keys;
        enum action action;
        bool of_table;
    } slots[] = {
        {"put", of_put, ACTION_PUT, true},        {"delete", without_set, ACTION_DELETE, true},
        {"start", with_set, ACTION_START, false}, {"update", with_set, ACTION_UPDATE, false},
        {"stop", with_set, ACTION_STOP, false},   {"drop", without_set, ACTION_DROP, false},
    };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        const struct node *steps =
            slots[i].of_table == is_table ? node_get(owner, slots[i].key) : NULL;
        for (size_t j = 0; ok && j < node_list_count(steps); j++) {
            const struct node *step = node_list_item(steps, j);
            ok = loader_keep(loader, loader_check_keys(loader, step, slots[i].step_keys) &&
                                         visit(loader, target, step, slots[i].action));
        }
    }
    return ok;
}

bool rule_check_key_size(struct loader *loader, const struct node *key, size_t *parts)
{
    size_t count = node_list_count(key);
    if (count == 0 || count > RULE_MAX_KEY_PARTS) {
        return node_fail(key, loader->err, "a key has 1 to %d parts", RULE_MAX_KEY_PARTS);
    }
    if (*parts != 0 && *parts != count) {
        return node_fail(key, loader->err, "this key has %zu parts, but an earlier one has %zu",
                         count, *parts);
    }
    *parts = count;
    return true;
}

static bool is_never_true(const struct expr *condition)
{
    if (condition != NULL && condition->kind == EXPR_AND) {
        return is_never_true(condition->args[0]) || is_never_true(condition->args[1]);
    }
    return condition != NULL && condition->kind == EXPR_CONSTANT && condition->constant.u == 0;
}

bool rule_can_capture(const struct rule *rule)
{
    return rule->capture != NULL && !is_never_true(rule->capture);
}

bool rule_is_switched_off(const struct rule *rule)
{
    return is_never_true(rule->condition);
}
