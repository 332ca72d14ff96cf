#include "rules/rule_check.h"

#include <string.h>

#include "base/log.h"
#include "rules/loader.h"
#include "rules/types.h"

struct check {
    struct typing typing;
    const struct catalog *catalog;
    const struct selector *from;
    const struct schema *schema; /* NULL for spans, rows and events of unknown layout. */
    bool ok;
    bool changed; /* A slot's type has widened, which may change that of other expressions. */
    size_t schema_count;
    uint32_t fields_found; /* A bit for each of the rule's fields. */
    struct suggestion *nearest;
};

static bool report_missing(const struct check *check)
{
    const struct expr *missing = check->typing.missing;
    const struct selector *from = check->from;
    struct error *err = check->typing.err;
    node_fail(missing->node, err, "'%.80s' is missing from ", missing->name);
    if (check->schema != NULL && from != NULL) {
        error_append(err, "%s/%d version %d", from->provider->alias, check->schema->id,
                     check->schema->version);
    } else if (from != NULL && from->kind > SELECT_NAME) {
        error_append(err, "%s %s", from->span != NULL ? "span" : "table",
                     from->span != NULL ? from->span->name : from->table->name);
    } else {
        error_append(err, "the event");
    }
    return error_append(err, "; say with '?\?' what to use there");
}

static bool type_of(struct check *check, struct expr *expr, enum type *type)
{
    return type_of_expr(&check->typing, expr, type) &&
           (*type != TYPE_MISSING || report_missing(check));
}

static bool expect(struct check *check, struct expr *expr, unsigned bits, const char *what)
{
    enum type type = TYPE_NULL;
    return expr == NULL ||
           (type_of(check, expr, &type) &&
            (type_fits(type, bits) ||
             node_fail(expr->node, check->typing.err, "%s, not %s", what, type_name(type))));
}

static bool widen(struct check *check, const struct node *place, const char *name, enum type type,
                  enum type *slot)
{
    enum type joined = TYPE_NULL;
    bool is_loading = check->typing.is_loading;
    if (!type_join(*slot, type, &joined) ||
        (!is_loading && joined != *slot && *slot != TYPE_NULL)) {
        return node_fail(place, check->typing.err, "%s is %s here but %s elsewhere", name,
                         type_name(type), type_name(*slot));
    }
    if (is_loading && joined != *slot) {
        *slot = joined;
        check->changed = true;
    }
    return true;
}

static bool fill(struct check *check, struct expr *expr, const char *name, enum type *slot)
{
    enum type type = TYPE_NULL;
    return expr == NULL ||
           (type_of(check, expr, &type) && widen(check, expr->node, name, type, slot));
}

static bool check_value(struct check *check, const struct rule *rule)
{
    struct metric_def *metric = rule->metric;
    const struct node *place = rule->value == NULL ? rule->node : rule->value->node;
    enum type type = TYPE_INT;
    if (rule->value != NULL && !type_of(check, rule->value, &type)) {
        return false;
    }
    if (!type_fits(type, TYPE_BIT(TYPE_INT) | TYPE_BIT(TYPE_FLOAT) | TYPE_BIT(TYPE_DUR))) {
        return node_fail(place, check->typing.err, "a value is a number or a duration, not %s",
                         type_name(type));
    }
    if (type == TYPE_DUR && strcmp(metric->options.info.unit, "s") != 0) {
        return node_fail(place, check->typing.err,
                         "durations are exported in seconds, so the metric needs 'unit: s'");
    }
    return widen(check, place, "the value", type == TYPE_DUR ? TYPE_FLOAT : type,
                 &metric->value_type);
}

static bool check_expressions(struct check *check)
{
    const struct rule *rule = check->typing.rule;
    bool ok = expect(check, rule->condition, TYPE_BIT(TYPE_BOOL), "a condition is true or false");
    for (size_t i = 0; ok && i < rule->once_key.count; i++) {
        ok = expect(check, rule->once_key.parts[i], ~0U, "");
    }
    for (size_t i = 0; ok && i < rule->key.count; i++) {
        struct slots *key = rule->table != NULL ? &rule->table->key : &rule->span->key;
        ok = fill(check, rule->key.parts[i], "the key", &key->types[i]);
    }
    for (size_t i = 0; ok && rule->slots != NULL && i < rule->slots->count; i++) {
        ok = fill(check, rule->fills[i], rule->slots->names[i], &rule->slots->types[i]);
    }
    if (ok && rule->action == ACTION_END_SPAN) {
        ok = expect(check, rule->span->error, TYPE_BIT(TYPE_STR), "an error is null or text") &&
             expect(check, rule->span->trace_name, TYPE_BIT(TYPE_STR), "a span's name is text");
    }
    return ok && (rule->metric == NULL || check_value(check, rule));
}

static bool check_schema(struct check *check, const struct schema *schema)
{
    const struct rule *rule = check->typing.rule;
    check->schema = schema;
    for (size_t i = 0; i < rule->field_count; i++) {
        int index = schema_find_field(schema, rule->fields[i]->name);
        check->typing.fields[i] =
            index < 0 ? TYPE_MISSING : (enum type)schema_field_type(&schema->fields[index]);
        if (check->typing.fields[i] == TYPE_NULL) {
            return node_fail(rule->fields[i]->node, check->typing.err,
                             "'%s' is an array, a struct or raw bytes, which rules cannot read",
                             rule->fields[i]->name);
        }
    }
    return check_expressions(check);
}

static const struct slots *cells_of(const struct selector *from)
{
    if (from->kind <= SELECT_NAME) {
        return NULL;
    }
    return from->span != NULL ? &from->span->variables : &from->table->columns;
}

static bool selects(const struct selector *from, const struct schema *schema)
{
    return from->kind == SELECT_IDS && !schema->layout_unknown && schema->id >= from->first_id &&
           schema->id <= from->last_id;
}

static void visit_for_types(void *context, const struct schema *schema)
{
    struct check *check = context;
    if (check->ok && selects(check->from, schema)) {
        check->schema_count++;
        check->ok = check_schema(check, schema);
    }
}

static bool check_types(struct check *check, const struct selector *from)
{
    const struct rule *rule = check->typing.rule;
    const struct slots *cells = cells_of(from);
    check->from = from;
    check->typing.source = from->kind;
    check->schema_count = 0;
    if (cells == NULL) {
        catalog_visit_schemas(check->catalog, &from->provider->guid, visit_for_types, check);
    }
    if (check->schema_count > 0) {
        return check->ok;
    }
    check->schema = NULL;
    for (size_t i = 0; i < rule->field_count; i++) {
        int cell = cells == NULL ? -1 : slots_find(cells, rule->fields[i]->name);
        enum type otherwise = cells == NULL ? TYPE_ANY : TYPE_MISSING;
        check->typing.fields[i] = cell >= 0 ? cells->types[cell] : otherwise;
    }
    return check_expressions(check);
}

static void offer_name(struct check *check, const char *name)
{
    const struct rule *rule = check->typing.rule;
    if (check->nearest != NULL) {
        suggestion_offer(check->nearest, name);
    }
    for (size_t i = 0; i < rule->field_count; i++) {
        check->fields_found |= (uint32_t)(strcmp(rule->fields[i]->name, name) == 0) << i;
    }
}

static void visit_for_names(void *context, const struct schema *schema)
{
    struct check *check = context;
    if (selects(check->from, schema)) {
        check->schema_count++;
        for (size_t i = 0; i < schema->top_count; i++) {
            offer_name(check, schema->fields[i].name);
        }
    }
}

/* Goes through the field names of all the rule's sources. Returns the first selector whose events
 * have no known schema, and so may have any field. */
static const struct selector *offer_names(struct check *check)
{
    const struct selector *unknown = NULL;
    check->fields_found = 0;
    for (const struct selector *from = check->typing.rule->selectors; from != NULL;
         from = from->next) {
        const struct slots *cells = cells_of(from);
        check->from = from;
        check->schema_count = 0;
        for (size_t i = 0; cells != NULL && i < cells->count; i++) {
            offer_name(check, cells->names[i]);
        }
        if (cells == NULL) {
            catalog_visit_schemas(check->catalog, &from->provider->guid, visit_for_names, check);
            unknown = unknown == NULL && check->schema_count == 0 ? from : unknown;
        }
    }
    return unknown;
}

static void visit_any_event(void *context, const struct schema *schema)
{
    for (size_t i = 0; i < schema->top_count; i++) {
        offer_name(context, schema->fields[i].name);
    }
}

/* Rules share expressions such as `ProcessID ?? ProcessId`, so a field of the pack's other events
 * is no slip. Where it lacks its `??`, the check of types says so. */
static void offer_packs_names(struct check *check)
{
    const struct pack *pack = check->typing.rule->pack;
    for (size_t i = 0; check->typing.rule->has_alternative_fields && i < pack->provider_count;
         i++) {
        catalog_visit_schemas(check->catalog, &pack->providers[i].guid, visit_any_event, check);
    }
}

static bool check_names(struct check *check)
{
    const struct rule *rule = check->typing.rule;
    const struct selector *unknown = offer_names(check);
    offer_packs_names(check);
    if (unknown != NULL && unknown->kind == SELECT_IDS) {
        struct error note;
        node_fail(unknown->node, &note,
                  "no schema is known for event %d of %s, so this rule is checked only when a "
                  "trace brings one; --manifest supplies it sooner, and "
                  "TraceLogging events are selected by name",
                  unknown->first_id, unknown->provider->name);
        log_warning("%s", note.message);
    }
    for (size_t i = 0; unknown == NULL && i < rule->field_count; i++) {
        if ((check->fields_found >> i & 1) == 0) {
            const struct expr *field = rule->fields[i];
            struct suggestion nearest = suggestion_for(field->name);
            check->nearest = &nearest;
            offer_names(check);
            check->nearest = NULL;
            node_fail(field->node, check->typing.err, "unknown field '%.80s'", field->name);
            suggestion_append(&nearest, check->typing.err);
            bool may_be_text = strcmp(field->node->text, field->name) == 0 &&
                               (field->node->quoted || nearest.best == NULL);
            return may_be_text &&
                   error_append(check->typing.err, " (constant text is written \"'%.40s'\")",
                                field->name);
        }
    }
    return true;
}

bool rule_check_all(struct ruleset *set, const struct catalog *catalog, struct error *err)
{
    struct check check = {.typing = {.is_loading = true, .err = err},
                          .catalog = catalog,
                          .ok = true,
                          .changed = true};
    for (const struct rule *rule = set->rules; check.ok && rule != NULL; rule = rule->next) {
        check.typing.rule = rule;
        check.ok = check_names(&check);
    }
    /* A type only ever widens, and at most three times, so this ends. */
    while (check.ok && check.changed) {
        check.changed = false;
        for (const struct rule *rule = set->rules; check.ok && rule != NULL; rule = rule->next) {
            check.typing.rule = rule;
            for (const struct selector *from = rule->selectors; check.ok && from != NULL;
                 from = from->next) {
                check.ok = check_types(&check, from);
            }
        }
    }
    return check.ok;
}

bool rule_check_schema(const struct rule *rule, const struct schema *schema, struct error *err)
{
    struct check check = {.typing = {.rule = rule, .source = SELECT_IDS, .err = err}};
    return check_schema(&check, schema);
}
