#include "cli/explain_memory.h"

#include "aggregate/exemplars.h"
#include "aggregate/histogram.h"
#include "aggregate/once.h"

enum {
    BLOCK_BYTES = POOL_STEP_BYTES + 16, /* A pool's rounding, and the allocator's header. */
    ENTRY_BYTES = 32 + 3 * 8,           /* A map's links, and its buckets while they double. */
    SPARE_BYTES = 386 * 1024,           /* What a map's pool keeps for reuse, with headers. */
    NUMBER_BYTES = 9,                   /* As a part of a key, */
    TEXT_BYTES = STORED_TEXT_MAX_BYTES + 13,
    RECORD_BYTES = 64, /* No series or entry of a `top` has more of its own. */
    METRIC_BYTES = 1024,
};

static uint64_t of_map(uint64_t count, uint64_t bytes_each)
{
    return SPARE_BYTES + (count + 1) * (BLOCK_BYTES + ENTRY_BYTES + bytes_each);
}

static uint64_t longest(enum type type)
{
    if (type == TYPE_STR || type >= TYPE_ANY) {
        return STORED_TEXT_MAX_BYTES;
    }
    return type == TYPE_GUID || type == TYPE_ADDR ? 16 : 0;
}

static uint64_t of_key(const struct slots *key)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < key->count; i++) {
        bytes += TEXT_BYTES - STORED_TEXT_MAX_BYTES + longest(key->types[i]);
    }
    return bytes;
}

static bool reads_stacks(const struct ruleset *set, const struct pack *pack)
{
    const struct rule *rule = set->rules;
    while (rule != NULL && (rule->pack != pack || (rule->extended & EXTENDED_STACK) == 0)) {
        rule = rule->next;
    }
    return rule != NULL;
}

/* A stored value may be a stack wherever its pack reads one.
 * NOLINTNEXTLINE(misc-no-recursion): an expression's height is bounded. */
static bool may_be_stack(const struct ruleset *set, const struct rule *rule,
                         const struct expr *expr)
{
    if (expr->kind == EXPR_TABLE || expr->kind == EXPR_VARIABLE) {
        return reads_stacks(set, expr->kind == EXPR_TABLE ? expr->table->pack : rule->pack);
    }
    bool may_be = expr->kind == EXPR_HEADER && expr->index == HEADER_STACK;
    for (size_t i = 0; i < expr->count; i++) {
        may_be = may_be || may_be_stack(set, rule, expr->args[i]);
    }
    return may_be;
}

static uint64_t longest_cell(const struct ruleset *set, const struct slots *cells, size_t index)
{
    uint64_t bytes = longest(cells->types[index]);
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        if (bytes == STORED_TEXT_MAX_BYTES && rule->slots == cells && rule->fills[index] != NULL &&
            may_be_stack(set, rule, rule->fills[index])) {
            return VALUE_LONG_TEXT_MAX_BYTES;
        }
    }
    return bytes;
}

static uint64_t of_cells(const struct ruleset *set, const struct slots *cells)
{
    uint64_t bytes = BLOCK_BYTES + sizeof(struct cells);
    for (size_t i = 0; i < cells->count; i++) {
        bytes += sizeof(struct value) + longest_cell(set, cells, i);
    }
    return bytes;
}

uint64_t explain_memory_of_metric(const struct metric_def *metric, uint64_t label_sets)
{
    const struct metric_options *options = &metric->options;
    uint64_t series = RECORD_BYTES + (options->keeps_exemplars ? sizeof(struct exemplars) : 0);
    if (options->info.type == METRIC_HISTOGRAM || options->info.type == METRIC_EXP_HISTOGRAM) {
        series += histogram_size(&options->info);
    }
    uint64_t bytes = METRIC_BYTES;
    for (size_t i = 0; i < options->label_count; i++) {
        const struct metric_label *label = &options->labels[i];
        bool is_number = label->type == VALUE_INT || label->type == VALUE_BOOL;
        uint64_t key = is_number ? NUMBER_BYTES : TEXT_BYTES;
        series += key;
        bytes += label->top == 0 ? 0 : of_map(4 * (uint64_t)label->top + 64, RECORD_BYTES + key);
    }
    /* Spare blocks come from series that have ended, and a small metric has few of those. */
    uint64_t live = of_map(label_sets, series) - SPARE_BYTES;
    uint64_t spare = live * POOL_CLASS_COUNT;
    return bytes + live + (spare < SPARE_BYTES ? spare : SPARE_BYTES);
}

/* Live and deleted rows are in two maps, each of which may once have held them all. */
uint64_t explain_memory_of_table(const struct ruleset *set, const struct table_def *table)
{
    uint64_t row = sizeof(struct table_row) + of_key(&table->key) + of_cells(set, &table->columns) +
                   2 * sizeof(void *) + (table->options.has_ranges ? sizeof(struct range) : 0);
    return table->is_read ? of_map(table->options.max_rows, row) + SPARE_BYTES : 0;
}

uint64_t explain_memory_of_span(const struct ruleset *set, const struct span_def *span)
{
    uint64_t key = of_key(&span->key) + NUMBER_BYTES;
    uint64_t count = span->options.max_open;
    if (!span->is_read && !span->is_traced) {
        return 0;
    }
    return of_map(count, sizeof(struct open_span) + key + of_cells(set, &span->variables)) +
           (span->options.queues ? of_map(count, 2 * sizeof(uint64_t) + key) : 0);
}

struct field_search {
    const struct selector *from;
    const char *name;
    bool is_known;
    bool is_number;
};

static void note_schema(void *context, const struct schema *schema)
{
    struct field_search *search = context;
    if (schema->id >= search->from->first_id && schema->id <= search->from->last_id) {
        int index = schema_find_field(schema, search->name);
        search->is_known |= index >= 0;
        search->is_number &= index < 0 || schema->fields[index].value_type == VALUE_INT;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): an expression's height is bounded. */
static bool is_number(const struct rule *rule, const struct expr *expr,
                      const struct catalog *catalog)
{
    if (expr->kind == EXPR_COALESCE) {
        return is_number(rule, expr->args[0], catalog) && is_number(rule, expr->args[1], catalog);
    }
    if (expr->kind != EXPR_FIELD) {
        return expr->kind == EXPR_HEADER &&
               (expr->index == HEADER_PID || expr->index == HEADER_TID || expr->index == HEADER_ID);
    }
    struct field_search search = {.name = expr->name, .is_number = true};
    for (search.from = rule->selectors; search.from != NULL; search.from = search.from->next) {
        if (search.from->kind != SELECT_IDS) {
            return false;
        }
        catalog_visit_schemas(catalog, &search.from->provider->guid, note_schema, &search);
    }
    return search.is_known && search.is_number;
}

uint64_t explain_memory_of_once(const struct rule *rule, const struct catalog *catalog)
{
    uint64_t key = 0;
    for (size_t i = 0; i < rule->once_key.count; i++) {
        key += is_number(rule, rule->once_key.parts[i], catalog) ? NUMBER_BYTES : TEXT_BYTES;
    }
    return rule->is_active && key > 0 ? of_map(ONCE_MAX_KEYS, sizeof(int64_t) + key) : 0;
}
