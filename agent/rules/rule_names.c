#include "rules/rule_names.h"

#include <string.h>

#include "base/log.h"
#include "rules/loader.h"

struct search {
    const struct rule *rule;
    const struct catalog *catalog;
    const struct selector *from; /* NULL takes every schema. */
    bool has_events;             /* The selector's provider has any schema, */
    bool is_listed;              /* one for the selector, */
    bool has_layout;             /* and that with its fields. */
    uint32_t found;              /* A bit for each of the rule's fields. */

    const struct expr *lost; /* If set, names are offered for the deepest step that it lacks. */
    size_t lost_step;
    struct suggestion nearest;
};

static void offer_choices(struct search *search, const struct field_path *path,
                          const struct schema *schema, size_t step)
{
    if (step > search->lost_step) {
        search->lost_step = step;
        search->nearest = suggestion_for(path->steps[step].name);
    }
    size_t count = 0;
    const struct schema_field *choices = field_path_choices(path, schema, step, &count);
    for (size_t i = 0; step == search->lost_step && i < count; i++) {
        suggestion_offer(&search->nearest, choices[i].name);
    }
}

static void search_schema(void *context, const struct schema *schema)
{
    struct search *search = context;
    const struct selector *from = search->from;
    search->has_events = true;
    search->is_listed |=
        from != NULL && schema->id >= from->first_id && schema->id <= from->last_id;
    if (from != NULL && !selector_has_schema(from, schema)) {
        return;
    }
    search->has_layout = true;
    for (size_t i = 0; i < search->rule->field_count; i++) {
        const struct expr *field = search->rule->fields[i];
        struct field_path path = *field->path;
        size_t step = 0;
        if (field_path_resolve(&path, schema, &step) != FIELD_PATH_MISSING) {
            search->found |= UINT32_C(1) << i;
        } else if (field == search->lost) {
            offer_choices(search, &path, schema, step);
        }
    }
}

static void search_cells(struct search *search, const struct slots *cells)
{
    for (size_t i = 0; i < search->rule->field_count; i++) {
        search->found |= (uint32_t)(slots_find(cells, search->rule->fields[i]->name) >= 0) << i;
    }
    for (size_t i = 0; search->lost != NULL && search->lost_step == 0 && i < cells->count; i++) {
        suggestion_offer(&search->nearest, cells->names[i]);
    }
}

/* Stops at the first selector whose events have no known schema, and so may have any field. It is
 * then left in `from`. */
static bool search_sources(struct search *search)
{
    for (const struct selector *from = search->rule->selectors; from != NULL; from = from->next) {
        const struct slots *cells = selector_cells(from);
        search->from = from;
        search->has_events = false;
        search->is_listed = false;
        search->has_layout = cells != NULL;
        if (cells != NULL) {
            search_cells(search, cells);
        } else {
            catalog_visit_schemas(search->catalog, &from->provider->guid, search_schema, search);
        }
        if (!search->has_layout) {
            return false;
        }
    }
    return true;
}

/* Rules share expressions such as `ProcessID ?? ProcessId`, so a field of the pack's other events
 * is no slip. Where it lacks its `??`, the check of types says so. */
static void search_pack(struct search *search)
{
    const struct pack *pack = search->rule->pack;
    search->from = NULL;
    for (size_t i = 0; search->rule->has_alternative_fields && i < pack->provider_count; i++) {
        catalog_visit_schemas(search->catalog, &pack->providers[i].guid, search_schema, search);
    }
}

/* A rule that reads no field needs no schema, but its id or its provider's name may be a slip. */
static bool is_worth_a_warning(const struct search *search)
{
    const struct selector *from = search->from;
    bool is_doubtful = !search->is_listed && (search->has_events || from->provider->is_guessed);
    return from->kind == SELECT_IDS && (search->rule->field_count > 0 || is_doubtful);
}

/* A provider with no schema at all gets one warning, however many rules read it. */
static void warn_of_no_schema(const struct search *search, bool *warned)
{
    const struct selector *from = search->from;
    if (!is_worth_a_warning(search) || warned[from->provider->index]) {
        return;
    }
    warned[from->provider->index] = !search->has_events;
    struct error note;
    if (search->has_events) {
        node_fail(from->node, &note, "no schema is known for event %d of %s, so this rule is",
                  from->first_id, from->provider->name);
    } else {
        node_fail(node_get(node_get(search->rule->pack->root, "providers"), from->provider->alias),
                  &note, "no schema is known for %s, so its rules are", from->provider->name);
    }
    log_warning("%s checked only when a trace brings one; --manifest supplies it sooner, and "
                "TraceLogging events are selected by name",
                note.message);
}

static bool fail_unknown(struct search search, const struct expr *field, struct error *err)
{
    search.lost = field;
    search.nearest = suggestion_for(field->path->steps[0].name);
    search_sources(&search);
    const char *name = search.nearest.typed;
    if (search.lost_step > 0) {
        size_t offset =
            field->offset + (size_t)(strstr(strchr(field->name, '.'), name) - field->name);
        node_fail_at(field->node, offset, err, "unknown member '%.80s' of %.80s", name,
                     field->path->steps[search.lost_step - 1].name);
        return suggestion_append(&search.nearest, err);
    }
    if (field->nearest_lookup != NULL) {
        suggestion_offer(&search.nearest, field->nearest_lookup);
    }
    bool is_lookup = field->path->steps[0].has_element;
    if (field->path->length > 1 && !is_lookup) {
        suggestion_offer(&search.nearest, "param");
        suggestion_offer(&search.nearest, "span");
    }
    EXPR_FAIL(field, err, "unknown %s '%.80s'", is_lookup ? "array, map or table" : "field", name);
    suggestion_append(&search.nearest, err);
    bool may_be_text = strcmp(field->node->text, field->name) == 0 && !is_lookup &&
                       (field->node->quoted || search.nearest.best == NULL);
    return may_be_text && error_append(err, " (constant text is written \"'%.40s'\")", field->name);
}

bool rule_names_check(const struct rule *rule, const struct catalog *catalog,
                      struct findings *findings, uint32_t *unknown, bool *warned, struct error *err)
{
    struct search search = {.rule = rule, .catalog = catalog};
    *unknown = 0;
    if (!search_sources(&search)) {
        warn_of_no_schema(&search, warned);
        return true;
    }
    search_pack(&search);
    bool ok = true;
    for (size_t i = 0; ok && i < rule->field_count; i++) {
        if ((search.found >> i & 1) == 0) {
            *unknown |= UINT32_C(1) << i;
            ok = findings_keep(findings, fail_unknown(search, rule->fields[i], err), err);
        }
    }
    return ok;
}
