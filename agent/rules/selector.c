/* selector.c: reads `from`: alias/10|12-14, alias/EventName, span/NAME, timeout/NAME, rows/NAME. */
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "rules/loader.h"

static bool add(struct loader *loader, struct rule *rule, struct selector draft)
{
    size_t count = 0;
    for (const struct selector *other = rule->selectors; other != NULL; other = other->next) {
        if (draft.kind > SELECT_NAME && other->kind == draft.kind && other->span == draft.span &&
            other->table == draft.table) {
            return node_fail(draft.node, loader->err, "'%s' is listed twice", draft.node->text);
        }
        count++;
    }
    if (count == RULE_MAX_SELECTORS) {
        return node_fail(draft.node, loader->err, "more than %d selectors", RULE_MAX_SELECTORS);
    }
    if (!loader_has_room(loader, draft.node, loader->selector_count++, LOADER_MAX_SELECTORS,
                         "selectors")) {
        return false;
    }
    struct selector *selector = loader_alloc(loader, 1, sizeof *selector);
    if (selector == NULL) {
        return false;
    }
    *selector = draft;
    LIST_APPEND(selector, rule->selectors, selector);
    return true;
}

static const char *scan_id(const char *text, uint16_t *id)
{
    struct value value;
    const char *end = quantity_scan(text, &value);
    if (end == NULL || value.type != VALUE_INT || value.u > UINT16_MAX) {
        return NULL;
    }
    *id = (uint16_t)value.u;
    return end;
}

struct search {
    uint16_t first_id;
    uint16_t last_id;
    bool found;
};

static void note_schema(void *context, const struct schema *schema)
{
    struct search *search = context;
    search->found |=
        !schema->layout_unknown && schema->id >= search->first_id && schema->id <= search->last_id;
}

static bool has_schema(const struct catalog *catalog, const struct provider *provider,
                       uint16_t first_id, uint16_t last_id)
{
    struct search search = {first_id, last_id, false};
    catalog_visit_schemas(catalog, &provider->guid, note_schema, &search);
    return search.found;
}

static bool read_ids(struct loader *loader, const char *text, struct selector *selector)
{
    const char *end = scan_id(text, &selector->first_id);
    selector->last_id = selector->first_id;
    if (end != NULL && *end == '-') {
        end = scan_id(end + 1, &selector->last_id);
    }
    if (end == NULL || *end != '\0' || selector->last_id < selector->first_id) {
        return node_fail(selector->node, loader->err,
                         "'%.80s' is not an event id from 0 to 65535 or a rising range of them",
                         text);
    }
    const struct provider *provider = selector->provider;
    /* Windows' manifest providers have GUIDs that cannot be worked out from their names. */
    if (provider->is_guessed && !loader->request->allows_absent_providers &&
        text_starts_with_nocase(provider->name, "Microsoft-Windows-")) {
        return node_fail(selector->node, loader->err,
                         "unknown provider '%.80s': give its GUID, or its manifest with --manifest",
                         provider->name);
    }
    /* The host is slow to ask, so it is asked only for what is not known otherwise. */
    return provider->is_kernel_class ||
           has_schema(loader->catalog, provider, selector->first_id, selector->last_id) ||
           catalog_load_installed(loader->catalog, &provider->guid, loader->err);
}

static bool read_events(struct loader *loader, struct rule *rule, const struct node *node,
                        const char *alias, char *choices)
{
    const struct provider *provider = pack_find_provider(rule->pack, alias, node, loader->err);
    if (provider != NULL && provider->is_broken) {
        rule->is_broken = true;
        return true;
    }
    bool ok = provider != NULL;
    for (char *next = choices; ok && next != NULL;) {
        char *choice = next;
        next = strchr(choice, '|');
        if (next != NULL) {
            *next++ = '\0';
        }
        choice = text_trim(choice);
        struct selector selector = {.kind = SELECT_IDS, .node = node, .provider = provider};
        if (*choice == '\0' || ascii_is_digit(*choice)) {
            ok = read_ids(loader, choice, &selector);
        } else {
            selector.kind = SELECT_NAME;
            selector.event_name = choice;
            ok = !has_schema(loader->catalog, provider, 0, UINT16_MAX) ||
                 node_fail(node, loader->err,
                           "the events of %s are selected by number, not as '%.80s'",
                           provider->name, choice);
        }
        ok = ok && add(loader, rule, selector);
    }
    return ok;
}

static bool read_state(struct loader *loader, struct rule *rule, struct selector selector,
                       const char *name)
{
    bool wants_rows = selector.kind == SELECT_OPEN_SPANS;
    if (rule->action != ACTION_MEASURE && (rule->action != ACTION_LOG || wants_rows)) {
        return node_fail(selector.node, loader->err, "only a metric%s can read '%.80s'",
                         wants_rows ? "" : " or a log", selector.node->text);
    }
    struct suggestion nearest = suggestion_for(name);
    selector.span = pack_find_span(loader, rule->pack, name, &nearest);
    if (selector.span == NULL && wants_rows) {
        selector.kind = SELECT_ROWS;
        if (!loader_find_table(loader, name, &selector.table, &nearest) ||
            (selector.table != NULL && !rule_note_table_use(loader, rule, selector.table))) {
            return false;
        }
    }
    if (selector.span == NULL && selector.table == NULL) {
        node_fail(selector.node, loader->err, "unknown %s '%.80s'",
                  wants_rows ? "table or span" : "span", name);
        return suggestion_append(&nearest, loader->err);
    }
    return add(loader, rule, selector);
}

static bool read_selector(struct loader *loader, struct rule *rule, const struct node *node)
{
    static const char *const states[] = {"span", "timeout", "rows"};
    char *alias = loader_copy(loader, node->text, strlen(node->text));
    if (alias == NULL) {
        return false;
    }
    char *rest = strchr(alias, '/');
    if (rest == NULL) {
        return node_fail(node, loader->err,
                         "expected a selector such as alias/10|12-14 or span/NAME, found '%.80s'",
                         node->text);
    }
    *rest++ = '\0';
    alias = text_trim(alias);
    for (unsigned i = 0; i < COUNT_OF(states); i++) {
        if (strcmp(alias, states[i]) == 0) {
            struct selector selector = {.kind = SELECT_STOPPED_SPANS + i, .node = node};
            return read_state(loader, rule, selector, text_trim(rest));
        }
    }
    return read_events(loader, rule, node, alias, rest);
}

bool rule_read_selectors(struct loader *loader, struct rule *rule, const struct node *from)
{
    bool ok = node_list_count(from) > 0 || node_fail(from, loader->err, "'from' selects nothing");
    rule->is_broken |= !ok;
    for (size_t i = 0; ok && i < node_list_count(from); i++) {
        bool is_read = read_selector(loader, rule, node_list_item(from, i));
        rule->is_broken |= !is_read;
        ok = loader_keep(loader, is_read);
    }
    return ok;
}
