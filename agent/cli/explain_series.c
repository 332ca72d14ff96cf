#include "cli/explain_series.h"

#include <string.h>

#include "rules/functions.h"
#include "rules/loader.h"
#include "rules/rule_names.h"

/* Variables may be set from each other, in circles; what takes longer to follow is unbounded. */
enum { MAX_NAMED = 64, MAX_DEPTH = 24, MAX_STEPS = 4096 };

#define UNBOUNDED UINT64_C(0xFFFFFFFF)

/* At least all the values that an expression can have. */
struct values {
    struct value named[MAX_NAMED];
    size_t count;
    uint64_t others;
    bool has_null;
};

struct search {
    const struct ruleset *set;
    size_t depth;
    size_t steps;
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t size_of(const struct values *values)
{
    return smaller(values->count + values->others + values->has_null, UNBOUNDED);
}

static void add_others(struct values *values, uint64_t count)
{
    values->others = smaller(values->others + count, UNBOUNDED);
    values->has_null = true;
}

static void add_value(struct values *values, struct value value)
{
    bool is_new = value.type != VALUE_NULL;
    values->has_null |= !is_new;
    for (size_t i = 0; is_new && i < values->count; i++) {
        is_new = value.type != values->named[i].type || value_compare(value, values->named[i]) != 0;
    }
    if (is_new && values->count < MAX_NAMED) {
        values->named[values->count++] = value;
    } else {
        values->others += is_new;
    }
}

static void add_truths(struct values *values)
{
    add_value(values, value_bool(false));
    add_value(values, value_bool(true));
    add_value(values, value_null());
}

static struct value look_up(const struct constant_map *map, struct value key)
{
    for (size_t i = 0; i < map->count; i++) {
        if (value_compare(key, map->pairs[i].key) == 0) {
            return map->pairs[i].value;
        }
    }
    return value_null();
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it. */
static void add_expr(struct search *search, struct values *values, const struct rule *rule,
                     const struct expr *expr);

/* A label, a column or a variable has what any rule gives it, and null where one does not. */
static void add_slot(struct search *search, struct values *values, const struct slots *slots,
                     int index)
{
    for (const struct rule *rule = search->set->rules; rule != NULL; rule = rule->next) {
        if (rule->slots != slots || !rule->is_active) {
            continue;
        }
        if (index < 0 || rule->fills[index] == NULL) {
            add_value(values, value_null());
        } else {
            add_expr(search, values, rule, rule->fills[index]);
        }
    }
}

static void add_variable(struct search *search, struct values *values, const struct slots *slots,
                         int index)
{
    add_value(values, value_null());
    add_slot(search, values, slots, index);
}

static void add_field(struct search *search, struct values *values, const struct rule *rule,
                      const char *name)
{
    if (rule->action == ACTION_END_SPAN) {
        add_variable(search, values, &rule->span->variables,
                     slots_find(&rule->span->variables, name));
    }
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        const struct slots *slots = selector_cells(from);
        if (slots == NULL) {
            add_others(values, UNBOUNDED);
        } else {
            add_variable(search, values, slots, slots_find(slots, name));
        }
    }
}

static void add_header(struct search *search, struct values *values, const struct rule *rule,
                       enum header header)
{
    if (rule->selectors == NULL || (header != HEADER_ID && header != HEADER_ERROR)) {
        add_others(values, UNBOUNDED);
        return;
    }
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        if (header == HEADER_ID && from->kind == SELECT_IDS &&
            from->last_id - from->first_id < MAX_NAMED) {
            for (uint32_t id = from->first_id; id <= from->last_id; id++) {
                add_value(values, value_uint(id));
            }
        } else if (header == HEADER_ID) {
            add_others(values, UINT16_MAX + 1);
        } else if (from->kind == SELECT_TIMED_OUT_SPANS) {
            add_value(values, value_str("timeout", strlen("timeout")));
        } else if (from->kind == SELECT_STOPPED_SPANS && from->span->error != NULL) {
            add_expr(search, values, from->span->ending->rule, from->span->error);
        } else {
            add_value(values, value_null());
        }
    }
}

static void add_lookup(struct search *search, struct values *values, const struct rule *rule,
                       const struct expr *expr)
{
    struct values keys = {0};
    add_expr(search, &keys, rule, expr->args[0]);
    values->has_null |= keys.has_null || keys.others > 0;
    for (size_t i = 0; i < keys.count; i++) {
        add_value(values, look_up(expr->map, keys.named[i]));
    }
    for (size_t i = 0; keys.others > 0 && i < expr->map->count; i++) {
        add_value(values, expr->map->pairs[i].value);
    }
}

/* A function or an operator has at most one result for each combination of its arguments. */
static void add_result(struct search *search, struct values *values, const struct rule *rule,
                       const struct expr *expr)
{
    uint64_t count = 1;
    for (size_t i = 0; i < expr->count; i++) {
        struct values argument = {0};
        add_expr(search, &argument, rule, expr->args[i]);
        count = smaller(count * size_of(&argument), UNBOUNDED);
    }
    add_others(values, count);
}

static void add_by_kind(struct search *search, struct values *values, const struct rule *rule,
                        const struct expr *expr)
{
    bool had_null = values->has_null;
    switch (expr->kind) {
    case EXPR_CONSTANT:
        add_value(values, expr->constant);
        break;
    case EXPR_FIELD:
        add_field(search, values, rule, expr->name);
        break;
    case EXPR_HEADER:
        add_header(search, values, rule, (enum header)expr->index);
        break;
    case EXPR_VARIABLE:
        add_variable(search, values, &rule->span->variables, (int)expr->index);
        break;
    case EXPR_TABLE:
        add_variable(search, values, &expr->table->columns, (int)expr->index);
        break;
    case EXPR_MAP:
        add_lookup(search, values, rule, expr);
        break;
    case EXPR_CHOICE:
        add_expr(search, values, rule, expr->args[1]);
        add_expr(search, values, rule, expr->args[2]);
        break;
    case EXPR_COALESCE:
        add_expr(search, values, rule, expr->args[0]);
        values->has_null = had_null;
        add_expr(search, values, rule, expr->args[1]);
        break;
    case EXPR_CALL:
        if (expr->function->result == TYPE_BOOL) {
            add_truths(values);
        } else if (expr->function->form == FUNCTION_PLAIN) {
            add_result(search, values, rule, expr);
        } else {
            add_others(values, UNBOUNDED);
        }
        break;
    case EXPR_NOT:
    case EXPR_OR:
    case EXPR_AND:
    case EXPR_IN:
    case EXPR_EQUAL:
    case EXPR_UNEQUAL:
    case EXPR_LESS:
    case EXPR_LESS_OR_EQUAL:
    case EXPR_GREATER:
    case EXPR_GREATER_OR_EQUAL:
        add_truths(values);
        break;
    default:
        if (expr->kind >= EXPR_NEGATE) {
            add_result(search, values, rule, expr);
        } else {
            add_others(values, UNBOUNDED);
        }
    }
}

static void add_expr(struct search *search, struct values *values, const struct rule *rule,
                     const struct expr *expr)
{
    if (search->depth == MAX_DEPTH || search->steps++ >= MAX_STEPS) {
        add_others(values, UNBOUNDED);
        return;
    }
    search->depth++;
    add_by_kind(search, values, rule, expr);
    search->depth--;
}
/* NOLINTEND(misc-no-recursion) */

struct label_sets explain_series_count(const struct ruleset *set, const struct metric_def *metric)
{
    bool is_on = false;
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        is_on |= rule->metric == metric && rule->is_active;
    }
    struct label_sets sets = {is_on, is_on};
    for (size_t i = 0; i < metric->label_slots.count; i++) {
        struct values values = {0};
        add_slot(&(struct search){.set = set}, &values, &metric->label_slots, (int)i);
        uint64_t count =
            smaller(size_of(&values), metric->labels[i].type == VALUE_BOOL ? 3 : UNBOUNDED);
        uint64_t top = metric->labels[i].top;
        /* A value that loses its place keeps its series for a while, so `top` is no hard bound. */
        bool has_other = top > 0 && count - values.has_null > top;
        uint64_t steady = has_other ? top + 1 + values.has_null : count;
        sets.most = smaller(sets.most * (count + (top > 0)), metric->options.max_series);
        sets.steady = smaller(sets.steady * steady, metric->options.max_series);
    }
    return sets;
}
