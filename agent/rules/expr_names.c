/* expr_names.c: resolves the names in an expression: fields, headers, params, variables, functions,
 * maps and tables. */
#include <string.h>

#include "rules/expr_parser.h"
#include "rules/functions.h"

/* In the order of enum header. */
static const char *const header_names[] = {
    "$time",    "$pid",   "$duration", "$error",       "$tid",       "$cpu",   "$id",
    "$version", "$level", "$opcode",   "$task",        "$keywords",  "$size",  "$activity",
    "$related", "$sid",   "$session",  "$process_key", "$container", "$stack", NULL};

/* Reads a name into an expression that has no kind yet. */
static bool take_name(struct parser *parser, struct expr *word)
{
    struct token token = parser->token;
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_QUOTED_NAME) {
        parser_unexpected(parser, "a name");
        return false;
    }
    size_t quote = token.kind == TOKEN_QUOTED_NAME;
    *word = (struct expr){
        .node = parser->node,
        .offset = parser->offset,
        .name = loader_copy(parser->loader, token.start + quote, token.length - 2 * quote)};
    parser_advance(parser);
    return word->name != NULL;
}

static struct expr *make_leaf(struct parser *parser, struct expr word, enum expr_kind kind,
                              size_t index)
{
    word.kind = kind;
    word.index = index;
    return parser_make(parser, word, 0);
}

static struct expr *unknown(struct parser *parser, const struct expr *word, const char *what,
                            const struct suggestion *nearest)
{
    EXPR_FAIL(word, parser->err, "unknown %s '%.80s'", what, word->name);
    suggestion_append(nearest, parser->err);
    return parser_go_on(parser);
}

static struct expr *unknown_slot(struct parser *parser, const struct expr *word, const char *what,
                                 const struct slots *slots)
{
    struct suggestion nearest = suggestion_for(word->name);
    for (size_t i = 0; i < slots->count; i++) {
        suggestion_offer(&nearest, slots->names[i]);
    }
    return unknown(parser, word, what, &nearest);
}

static bool is_same_path(const struct field_path *a, const struct field_path *b)
{
    bool is_same = a->length == b->length;
    for (size_t i = 0; is_same && i < a->length; i++) {
        is_same = strcmp(a->steps[i].name, b->steps[i].name) == 0 &&
                  a->steps[i].has_element == b->steps[i].has_element &&
                  a->steps[i].element == b->steps[i].element;
    }
    return is_same;
}

/* Whether a whole number and ']' come next. */
static bool is_at_element(const struct parser *parser)
{
    const struct token *token = &parser->token;
    struct token after = lexer_scan(token->start + token->length);
    return token->kind == TOKEN_NUMBER && token->number.type == VALUE_INT && token_is(&after, "]");
}

/* Reads what follows '['. No event has room for more elements than this allows. */
static bool read_element(struct parser *parser, struct field_step *step)
{
    if (!is_at_element(parser) || parser->token.number.u > UINT16_MAX) {
        return node_fail_at(parser->node, parser->offset, parser->err,
                            "an element is chosen by a whole number from 0 to %d", UINT16_MAX);
    }
    step->has_element = true;
    step->element = (uint16_t)parser->token.number.u;
    parser_advance(parser);
    return parser_accept(parser, "]");
}

static bool read_members(struct parser *parser, struct field_path *path)
{
    while (parser_accept(parser, ".")) {
        struct expr member;
        if (!take_name(parser, &member)) {
            return false;
        }
        if (path->length == FIELD_PATH_MAX_STEPS) {
            return EXPR_FAIL(&member, parser->err, "a field has at most %d levels",
                             FIELD_PATH_MAX_STEPS);
        }
        struct field_step *step = &path->steps[path->length++];
        step->name = member.name;
        if (parser_accept(parser, "[") && !read_element(parser, step)) {
            return false;
        }
    }
    return true;
}

static struct expr *add_field(struct parser *parser, struct expr word)
{
    struct rule *rule = parser->rule;
    size_t index = 0;
    while (index < rule->field_count && !is_same_path(rule->fields[index]->path, word.path)) {
        index++;
    }
    if (index == RULE_MAX_FIELDS) {
        EXPR_FAIL(&word, parser->err, "a rule reads at most %d fields", RULE_MAX_FIELDS);
        return NULL;
    }
    struct expr *expr = make_leaf(parser, word, EXPR_FIELD, index);
    if (expr != NULL && index == rule->field_count) {
        rule->fields[rule->field_count++] = expr;
    }
    return expr;
}

/* `has_element` tells that '[' has been read. */
static struct expr *read_field(struct parser *parser, struct expr word, bool has_element)
{
    struct field_path *path = loader_alloc(parser->loader, 1, sizeof *path);
    if (path == NULL) {
        return NULL;
    }
    path->steps[path->length++].name = word.name;
    if ((has_element && !read_element(parser, &path->steps[0])) || !read_members(parser, path)) {
        return NULL;
    }
    if (!field_path_is_plain(path)) {
        const char *start = parser->node->text + word.offset;
        size_t length = parser->offset - word.offset;
        while (strchr(" \t\r\n", start[length - 1]) != NULL) {
            length--;
        }
        word.name = loader_copy(parser->loader, start, length);
    }
    word.path = path;
    return word.name == NULL ? NULL : add_field(parser, word);
}

static struct expr *resolve_header(struct parser *parser, struct expr word)
{
    struct suggestion nearest = suggestion_for(word.name);
    for (size_t i = 0; header_names[i] != NULL; i++) {
        if (strcmp(word.name, header_names[i]) == 0) {
            parser->rule->extended |= i >= HEADER_SID ? 1U << (i - HEADER_SID) : 0;
            return make_leaf(parser, word, EXPR_HEADER, i);
        }
        suggestion_offer(&nearest, header_names[i]);
    }
    return unknown(parser, &word, "header", &nearest);
}

static struct expr *read_variable(struct parser *parser)
{
    const struct rule *rule = parser->rule;
    struct expr word;
    if (!take_name(parser, &word)) {
        return NULL;
    }
    if (rule->span == NULL || rule->action == ACTION_START) {
        EXPR_FAIL(&word, parser->err,
                  "span.%.80s can be read only in the 'if' and 'set' of an update, stop or drop%s",
                  word.name, rule->metric != NULL ? "; a metric reads it by its bare name" : "");
        return parser_go_on(parser);
    }
    int index = slots_find(&rule->span->variables, word.name);
    return index < 0 ? unknown_slot(parser, &word, "variable", &rule->span->variables)
                     : make_leaf(parser, word, EXPR_VARIABLE, (size_t)index);
}

static struct expr *make_list(struct parser *parser, struct expr word, const struct param *param)
{
    word.kind = EXPR_LIST;
    struct expr *list = parser_make(parser, word, param->item_count);
    for (size_t i = 0; list != NULL && i < list->count; i++) {
        list->args[i] = parser_make_constant(parser, word.offset, param->items[i]);
        list = list->args[i] == NULL ? NULL : list;
    }
    return list;
}

static struct expr *read_param(struct parser *parser)
{
    struct expr word;
    if (!take_name(parser, &word)) {
        return NULL;
    }
    const struct param *param =
        pack_find_param(parser->rule->pack, word.name, parser->node, word.offset, parser->err);
    if (param == NULL) {
        return parser_go_on(parser);
    }
    return param->is_list ? make_list(parser, word, param)
                          : parser_make_constant(parser, word.offset, param->value);
}

static struct expr *check_count(struct parser *parser, struct expr *expr, size_t wanted)
{
    if (expr->count != wanted) {
        EXPR_FAIL(expr, parser->err, "%s takes %zu value%s, not %zu", expr->name, wanted,
                  wanted == 1 ? "" : "s", expr->count);
        return parser_go_on(parser);
    }
    return expr;
}

static struct expr *read_call(struct parser *parser, struct expr word)
{
    struct suggestion nearest = suggestion_for(word.name);
    word.kind = EXPR_CALL;
    word.function = function_find(word.name, &nearest);
    struct expr *call = parser_read_items(parser, word, ")");
    if (call == NULL) {
        return NULL;
    }
    return word.function == NULL ? unknown(parser, &word, "function", &nearest)
                                 : check_count(parser, call, word.function->arg_count);
}

static struct expr *read_column(struct parser *parser, struct expr *lookup)
{
    struct expr column;
    if (!parser_accept(parser, ".")) {
        return parser_unexpected(parser, "'.' and a column");
    }
    if (!take_name(parser, &column)) {
        return NULL;
    }
    int index = slots_find(&lookup->table->columns, column.name);
    if (index < 0) {
        return unknown_slot(parser, &column, "column", &lookup->table->columns);
    }
    lookup->index = (size_t)index;
    return rule_note_table_use(parser->loader, parser->rule, lookup->table)
               ? check_count(parser, lookup, lookup->table->key.count)
               : NULL;
}

static const struct constant_map *find_map(const struct pack *pack, const char *name,
                                           struct suggestion *nearest)
{
    for (size_t i = 0; i < pack->map_count; i++) {
        if (strcmp(pack->maps[i].name, name) == 0) {
            return &pack->maps[i];
        }
        suggestion_offer(nearest, pack->maps[i].name);
    }
    return NULL;
}

/* Reads what follows `name[`, which may be a map, a table or an array, in that order. */
static struct expr *read_lookup(struct parser *parser, struct expr word)
{
    struct suggestion nearest = suggestion_for(word.name);
    word.map = find_map(parser->rule->pack, word.name, &nearest);
    if (word.map == NULL && !loader_find_table(parser->loader, word.name, &word.table, &nearest)) {
        return NULL;
    }
    if (word.map == NULL && word.table == NULL && is_at_element(parser)) {
        word.nearest_lookup = nearest.best;
        return read_field(parser, word, true);
    }
    word.kind = word.map != NULL ? EXPR_MAP : EXPR_TABLE;
    struct expr *lookup = parser_read_items(parser, word, "]");
    if (lookup == NULL) {
        return NULL;
    }
    if (word.map == NULL && word.table == NULL) {
        return read_members(parser, &(struct field_path){0})
                   ? unknown(parser, &word, "map or table", &nearest)
                   : NULL;
    }
    return word.map != NULL ? check_count(parser, lookup, 1) : read_column(parser, lookup);
}

struct expr *parser_read_name(struct parser *parser)
{
    struct token token = parser->token;
    struct expr word;
    if (!take_name(parser, &word)) {
        return NULL;
    }
    if (token.kind == TOKEN_QUOTED_NAME) {
        return read_field(parser, word, parser_accept(parser, "["));
    }
    if (token_is(&token, "null")) {
        return parser_make_constant(parser, word.offset, value_null());
    }
    if (token_is(&token, "true") || token_is(&token, "false")) {
        return parser_make_constant(parser, word.offset, value_bool(*word.name == 't'));
    }
    if (token_is(&token, "param") && parser_accept(parser, ".")) {
        return read_param(parser);
    }
    if (token_is(&token, "span") && parser_accept(parser, ".")) {
        return read_variable(parser);
    }
    if (parser_accept(parser, "(")) {
        return read_call(parser, word);
    }
    if (parser_accept(parser, "[")) {
        return read_lookup(parser, word);
    }
    return *word.name == '$' ? resolve_header(parser, word) : read_field(parser, word, false);
}
