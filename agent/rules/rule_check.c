#include "rules/rule_check.h"

#include <string.h>

#include "rules/loader.h"
#include "rules/rule_names.h"
#include "rules/types.h"

/* Each term is typed for each schema that its rule selects, in as many rounds as it takes a type
 * to pass through all tables. A step is a term, or a schema that is looked at. */
enum { MAX_STEPS = 20000000, STEPS_PER_SELECTOR = 100 };

struct check {
    struct typing typing;
    const struct catalog *catalog;
    const struct selector *from;
    const struct schema *schema; /* NULL for spans, rows and events of unknown layout. */
    bool ok;
    bool changed; /* A slot's type has widened, which may change that of other expressions. */
    size_t schema_count;
    struct findings *findings;
    uint32_t refused; /* A bit for each of the rule's fields that a finding has been kept for. */
};

static bool report_missing(const struct check *check)
{
    const struct expr *missing = check->typing.missing;
    const struct selector *from = check->from;
    struct error *err = check->typing.err;
    EXPR_FAIL(missing, err, "'%.80s' is missing from ", missing->name);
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

/* The expression is then left out, so that each of its rule's schemas does not blame it anew. */
static bool keep(struct check *check, struct expr *expr, bool ok)
{
    if (!ok && check->findings != NULL && expr != NULL) {
        expr->is_refused = true;
    }
    return findings_keep(check->findings, ok, check->typing.err);
}

static bool expect(struct check *check, struct expr *expr, unsigned bits, const char *what)
{
    enum type type = TYPE_NULL;
    return expr == NULL ||
           keep(check, expr,
                type_of(check, expr, &type) &&
                    (type_fits(type, bits) || node_fail_at(expr->node, 0, check->typing.err,
                                                           "%s, not %s", what, type_name(type))));
}

static bool widen(struct check *check, const struct node *place, const char *name, enum type type,
                  enum type *slot)
{
    enum type joined = TYPE_NULL;
    bool is_loading = check->typing.is_loading;
    if (!type_join(*slot, type, &joined) ||
        (!is_loading && joined != *slot && *slot != TYPE_NULL)) {
        return node_fail_at(place, 0, check->typing.err, "%s is %s here but %s elsewhere", name,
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
           keep(check, expr,
                type_of(check, expr, &type) && widen(check, expr->node, name, type, slot));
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
        return node_fail_at(place, 0, check->typing.err,
                            "a value is a number or a duration, not %s", type_name(type));
    }
    if (type == TYPE_DUR && strcmp(metric->options.info.unit, "s") != 0) {
        return node_fail_at(place, 0, check->typing.err,
                            "durations are exported in seconds, so the metric needs 'unit: s'");
    }
    return widen(check, place, "the value", type == TYPE_DUR ? TYPE_FLOAT : type,
                 &metric->value_type);
}

static bool check_expressions(struct check *check)
{
    const struct rule *rule = check->typing.rule;
    bool ok = expect(check, rule->condition, TYPE_BIT(TYPE_BOOL), "a condition is true or false") &&
              expect(check, rule->capture, TYPE_BIT(TYPE_BOOL), "a condition is true or false");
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
    for (size_t i = 0; ok && i < rule->parent_key.count; i++) {
        ok = fill(check, rule->parent_key.parts[i], "the key", &rule->parent->key.types[i]);
    }
    ok = ok && expect(check, rule->size, TYPE_BIT(TYPE_INT), "a size is a whole number") &&
         expect(check, rule->body, ~0U, "");
    if (ok && rule->action == ACTION_END_SPAN) {
        ok = expect(check, rule->span->error, TYPE_BIT(TYPE_STR), "an error is null or text") &&
             expect(check, rule->span->trace_name, TYPE_BIT(TYPE_STR), "a span's name is text");
    }
    return ok && (rule->metric == NULL || keep(check, rule->value, check_value(check, rule)));
}

static bool fail_unfit_field(const struct check *check, const struct expr *field,
                             const struct field_path *path, size_t step, enum field_path_fit fit)
{
    struct error *err = check->typing.err;
    const char *name = path->steps[step].name;
    size_t count = 0;
    const struct schema_field *members = NULL;
    switch (fit) {
    case FIELD_PATH_NEEDS_ELEMENT:
        return EXPR_FAIL(field, err, "'%.80s' is an array; choose an element, as in %.80s[0]", name,
                         name);
    case FIELD_PATH_NEEDS_MEMBER:
        members = field_path_choices(path, check->schema, step + 1, &count);
        return EXPR_FAIL(field, err, "'%.80s' is a struct; choose a member, as in %.80s.%.80s",
                         name, field->name, count > 0 ? members->name : "NAME");
    case FIELD_PATH_NO_ARRAY:
        return EXPR_FAIL(field, err, "'%.80s' is not an array", name);
    case FIELD_PATH_NO_STRUCT:
        return EXPR_FAIL(field, err, "'%.80s' is not a struct", name);
    default:
        return EXPR_FAIL(field, err, "'%.80s' is raw bytes, which only bytes() and u32() can read",
                         name);
    }
}

static bool type_field(struct check *check, size_t index)
{
    const struct expr *field = check->typing.rule->fields[index];
    enum type *type = &check->typing.fields[index];
    struct field_path path = *field->path;
    size_t step = 0;
    enum field_path_fit fit = field_path_resolve(&path, check->schema, &step);
    *type = TYPE_NULL;
    if ((check->refused >> index & 1) != 0) {
        return true;
    }
    if (fit == FIELD_PATH_FOUND) {
        *type = (enum type)check->schema->fields[path.steps[step].field].element_type;
    } else if (fit == FIELD_PATH_MISSING) {
        *type = TYPE_MISSING;
    } else {
        return keep(check, NULL, fail_unfit_field(check, field, &path, step, fit));
    }
    return true;
}

static bool check_schema(struct check *check, const struct schema *schema)
{
    check->schema = schema;
    for (size_t i = 0; i < check->typing.rule->field_count; i++) {
        if (!type_field(check, i)) {
            return false;
        }
    }
    return check_expressions(check);
}

static bool spend(struct check *check, size_t steps)
{
    check->typing.steps += steps;
    return check->typing.steps <= MAX_STEPS ||
           node_fail(check->from->node, check->typing.err,
                     "the rules take more than %d million steps to check; select fewer events, or "
                     "shorten their expressions",
                     MAX_STEPS / 1000000);
}

static void visit_for_types(void *context, const struct schema *schema)
{
    struct check *check = context;
    check->ok = check->ok && spend(check, 1);
    if (check->ok && selector_has_schema(check->from, schema)) {
        check->schema_count++;
        check->ok = check_schema(check, schema);
    }
}

static bool check_types(struct check *check, const struct selector *from)
{
    const struct rule *rule = check->typing.rule;
    const struct slots *cells = selector_cells(from);
    check->from = from;
    check->typing.source = from->kind;
    check->schema_count = 0;
    check->ok = spend(check, STEPS_PER_SELECTOR);
    if (cells == NULL) {
        catalog_visit_schemas(check->catalog, &from->provider->guid, visit_for_types, check);
    }
    if (!check->ok || check->schema_count > 0) {
        return check->ok;
    }
    check->schema = NULL;
    for (size_t i = 0; i < rule->field_count; i++) {
        int cell = cells == NULL ? -1 : slots_find(cells, rule->fields[i]->name);
        enum type otherwise = cells == NULL ? TYPE_ANY : TYPE_MISSING;
        otherwise = (check->refused >> i & 1) != 0 ? TYPE_NULL : otherwise;
        check->typing.fields[i] = cell >= 0 ? cells->types[cell] : otherwise;
    }
    return check_expressions(check);
}

bool rule_check_all(struct ruleset *set, const struct catalog *catalog, struct error *err)
{
    struct check check = {.typing = {.is_loading = true, .err = err},
                          .catalog = catalog,
                          .findings = set->findings,
                          .ok = true,
                          .changed = true};
    uint32_t unknown[RULESET_MAX_RULES] = {0};
    bool warned[LOADER_MAX_PROVIDERS] = {false};
    for (const struct rule *rule = set->rules; check.ok && rule != NULL; rule = rule->next) {
        check.ok = rule->is_broken || rule_names_check(rule, catalog, set->findings,
                                                       &unknown[rule->index], warned, err);
    }
    /* A type only ever widens, and at most three times, so this ends. */
    while (check.ok && check.changed) {
        check.changed = false;
        for (const struct rule *rule = set->rules; check.ok && rule != NULL; rule = rule->next) {
            check.typing.rule = rule;
            check.refused = unknown[rule->index];
            for (const struct selector *from = rule->is_broken ? NULL : rule->selectors;
                 check.ok && from != NULL; from = from->next) {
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
