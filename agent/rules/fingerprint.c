#include "rules/fingerprint.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

static void add_bytes(uint64_t *print, const void *bytes, size_t length)
{
    struct hash_key key = hash_random_key();
    key.k0 ^= *print;
    *print = hash_bytes(&key, bytes, length);
}

static void add_number(uint64_t *print, uint64_t number)
{
    add_bytes(print, &number, sizeof number);
}

static void add_text(uint64_t *print, const char *text)
{
    add_bytes(print, text, strlen(text));
}

static void add_node(uint64_t *print, const struct node *node, const struct pack *pack);

static bool is_word(const char *name, const char *word, size_t length)
{
    return text_starts_with_nocase(word, name) && strlen(name) == length;
}

static void add_value(uint64_t *print, struct value value)
{
    char room[VALUE_TEXT_SIZE];
    struct value text = value.type == VALUE_STR ? value : value_to_text(value, room);
    add_bytes(print, text.length > 0 ? text.text : "", text.length);
}

static void add_constant(uint64_t *print, const struct pack *pack, const char *word, size_t length,
                         bool is_param)
{
    for (size_t i = 0; is_param && i < pack->param_count; i++) {
        if (is_word(pack->params[i].name, word, length)) {
            add_node(print, pack->params[i].node, NULL);
        }
    }
    for (size_t i = 0; !is_param && i < pack->map_count; i++) {
        const struct constant_map *map = &pack->maps[i];
        for (size_t j = 0; j < map->count && is_word(map->name, word, length); j++) {
            add_value(print, map->pairs[j].key);
            add_value(print, map->pairs[j].value);
        }
    }
}

/* Params are folded away as rules are compiled, so their uses are found in the text. A word that
 * only looks like one can restart a metric needlessly, but never keep a wrong one. */
static void add_constants(uint64_t *print, const struct pack *pack, const char *text)
{
    bool is_param = false;
    while (*text != '\0') {
        size_t length = 0;
        while (ascii_is_word(text[length])) {
            length++;
        }
        if (length > 0) {
            add_constant(print, pack, text, length, is_param);
            is_param = is_word("param", text, length);
        }
        text += length > 0 ? length : 1;
    }
}

/* Without a pack, text is only text. */
static void add_node(uint64_t *print, const struct node *node, const struct pack *pack)
{
    add_number(print, node->count);
    add_text(print, node->text);
    if (pack != NULL) {
        add_constants(print, pack, node->text);
    }
    for (size_t i = 0; i < node->count; i++) {
        if (node->kind == NODE_MAP) {
            add_text(print, node->keys[i]->text);
        }
        add_node(print, node->items[i], pack);
    }
}

uint64_t fingerprint_rule(const struct rule *rule)
{
    uint64_t print = 0;
    for (size_t i = 0; rule->node->kind == NODE_MAP && i < rule->node->count; i++) {
        const char *key = rule->node->keys[i]->text;
        if (!text_equal_nocase(key, "help") && !text_equal_nocase(key, "max")) {
            uint64_t pair = 0;
            add_text(&pair, key);
            add_node(&pair, rule->node->items[i], rule->pack);
            print += pair; /* In any order. */
        }
    }
    add_number(&print, rule->action);
    add_number(&print, rule->is_active);
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        if (from->provider != NULL) {
            add_bytes(&print, &from->provider->guid, sizeof from->provider->guid);
        }
    }
    return print;
}

static void add_slots(uint64_t *print, const struct slots *slots)
{
    add_number(print, slots->count);
    for (size_t i = 0; i < slots->count; i++) {
        add_text(print, slots->names[i] != NULL ? slots->names[i] : "");
        add_number(print, slots->types[i]);
    }
}

static uint64_t of_rules(const struct ruleset *set, const void *target)
{
    uint64_t print = 0;
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        if ((rule->table == target || rule->span == target || rule->metric == target) &&
            rule->action != ACTION_END_SPAN) {
            print += fingerprint_rule(rule);
        }
    }
    return print;
}

uint64_t fingerprint_table(const struct ruleset *set, const struct table_def *table)
{
    uint64_t print = of_rules(set, table);
    add_slots(&print, &table->key);
    add_slots(&print, &table->columns);
    add_number(&print, table->options.column_count);
    add_number(&print, table->options.has_ranges);
    return print;
}

uint64_t fingerprint_span(const struct ruleset *set, const struct span_def *span)
{
    uint64_t print = of_rules(set, span);
    add_slots(&print, &span->key);
    add_slots(&print, &span->variables);
    add_number(&print, span->options.variable_count);
    add_number(&print, span->options.queues);
    return print;
}

uint64_t fingerprint_metric(const struct ruleset *set, const struct metric_def *metric)
{
    const struct metric_options *options = &metric->options;
    const struct metric_info *info = &options->info;
    const uint64_t shape[] = {info->type, options->is_integral, options->is_level,
                              options->keeps_exemplars, options->label_count};
    uint64_t print = of_rules(set, metric);
    add_bytes(&print, shape, sizeof shape);
    add_text(&print, info->unit);
    for (size_t i = 0; i < info->bound_count; i++) {
        add_bytes(&print, &info->bounds[i], sizeof info->bounds[i]);
    }
    for (size_t i = 0; i < options->label_count; i++) {
        add_text(&print, options->labels[i].key);
        add_number(&print, options->labels[i].type);
        add_number(&print, options->labels[i].top);
    }
    return print;
}
