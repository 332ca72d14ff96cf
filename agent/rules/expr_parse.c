/* expr_parse.c: parses an expression and resolves its names. Each step returns NULL on failure. */
#include <string.h>

#include "rules/functions.h"
#include "rules/lexer.h"
#include "rules/loader.h"

enum { MAX_TEXT_BYTES = 4096, MAX_HEIGHT = 64, MAX_ITEMS = 256 };

/* In the order of enum header. */
static const char *const header_names[] = {
    "$time",    "$pid",   "$duration", "$error",       "$tid",       "$cpu",  "$id",
    "$version", "$level", "$opcode",   "$task",        "$keywords",  "$size", "$activity",
    "$related", "$sid",   "$session",  "$process_key", "$container", NULL};

static const struct binary_operator {
    const char *symbol;
    int binding; /* Higher binds tighter. */
    enum expr_kind kind;
} operators[] = {
    {"??", 1, EXPR_COALESCE},
    {"||", 2, EXPR_OR},
    {"&&", 3, EXPR_AND},
    {"==", 4, EXPR_EQUAL},
    {"!=", 4, EXPR_UNEQUAL},
    {"<", 4, EXPR_LESS},
    {"<=", 4, EXPR_LESS_OR_EQUAL},
    {">", 4, EXPR_GREATER},
    {">=", 4, EXPR_GREATER_OR_EQUAL},
    {"in", 4, EXPR_IN},
    {"|", 5, EXPR_BIT_OR},
    {"&", 6, EXPR_BIT_AND},
    {"<<", 7, EXPR_SHIFT_LEFT},
    {">>", 7, EXPR_SHIFT_RIGHT},
    {"+", 8, EXPR_ADD},
    {"-", 8, EXPR_SUBTRACT},
    {"*", 9, EXPR_MULTIPLY},
    {"/", 9, EXPR_DIVIDE},
    {"%", 9, EXPR_REMAINDER},
};

struct parser {
    struct loader *loader;
    struct rule *rule;
    const struct node *node;
    struct error *err;
    struct token token; /* The next one to consume. */
    size_t depth;
};

static struct expr *parse_choice(struct parser *parser);

static void advance(struct parser *parser)
{
    parser->token = lexer_scan(parser->token.start + parser->token.length);
}

static bool accept_token(struct parser *parser, const char *text)
{
    bool matches = token_is(&parser->token, text);
    if (matches) {
        advance(parser);
    }
    return matches;
}

static struct expr *unexpected(const struct parser *parser, const char *wanted)
{
    const struct token *token = &parser->token;
    if (token->kind == TOKEN_INVALID) {
        node_fail(parser->node, parser->err, "at \"%.40s\": %s", token->start, token->problem);
    } else if (token->kind == TOKEN_END) {
        node_fail(parser->node, parser->err, "expected %s at the end of \"%.200s\"", wanted,
                  parser->node->text);
    } else {
        node_fail(parser->node, parser->err, "expected %s at \"%.40s\"", wanted, token->start);
    }
    return NULL;
}

static struct expr *too_deep(const struct parser *parser)
{
    node_fail(parser->node, parser->err, "the expression is deeper than %d levels", MAX_HEIGHT);
    return NULL;
}

static struct expr *make(struct parser *parser, enum expr_kind kind, const char *name,
                         struct expr *const *args, size_t count)
{
    size_t height = 1;
    for (size_t i = 0; i < count; i++) {
        if (args[i] == NULL) {
            return NULL;
        }
        height = args[i]->height >= height ? args[i]->height + 1 : height;
    }
    if (height > MAX_HEIGHT) {
        return too_deep(parser);
    }
    struct expr *expr =
        loader_alloc(parser->loader, 1, sizeof *expr + count * sizeof(struct expr *));
    if (expr != NULL) {
        *expr = (struct expr){.kind = kind, .node = parser->node, .name = name, .count = count};
        expr->height = height;
        expr->args = (struct expr **)(expr + 1);
        for (size_t i = 0; i < count; i++) {
            expr->args[i] = args[i];
        }
    }
    return expr;
}

static struct expr *make_leaf(struct parser *parser, enum expr_kind kind, const char *name,
                              size_t index)
{
    struct expr *expr = make(parser, kind, name, NULL, 0);
    if (expr != NULL) {
        expr->index = index;
    }
    return expr;
}

static struct expr *make_constant(struct parser *parser, struct value value)
{
    struct expr *expr = make(parser, EXPR_CONSTANT, "", NULL, 0);
    if (expr != NULL) {
        expr->constant = value;
    }
    return expr;
}

/* Reads what follows an opening bracket, up to `close`. */
static struct expr *parse_items(struct parser *parser, enum expr_kind kind, const char *name,
                                const char *close)
{
    struct expr *items[MAX_ITEMS];
    size_t count = 0;
    do {
        if (count == MAX_ITEMS) {
            node_fail(parser->node, parser->err, "more than %d items in a list", MAX_ITEMS);
            return NULL;
        }
        items[count] = parse_choice(parser);
        if (items[count++] == NULL) {
            return NULL;
        }
    } while (accept_token(parser, ","));
    if (!accept_token(parser, close)) {
        return unexpected(parser, *close == ']' ? "',' or ']'" : "',' or ')'");
    }
    return make(parser, kind, name, items, count);
}

static const char *take_name(struct parser *parser)
{
    struct token token = parser->token;
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_QUOTED_NAME) {
        unexpected(parser, "a name");
        return NULL;
    }
    advance(parser);
    size_t quote = token.kind == TOKEN_QUOTED_NAME;
    return loader_copy(parser->loader, token.start + quote, token.length - 2 * quote);
}

static struct expr *parse_text(struct parser *parser)
{
    struct token token = parser->token;
    char *text = loader_alloc(parser->loader, token.length, 1);
    size_t length = 0;
    for (size_t i = 1; text != NULL && i + 1 < token.length; i += token.start[i] == '\'' ? 2 : 1) {
        text[length++] = token.start[i];
    }
    advance(parser);
    return text == NULL ? NULL : make_constant(parser, value_str(text, length));
}

static struct expr *resolve_field(struct parser *parser, const char *name)
{
    struct rule *rule = parser->rule;
    size_t index = 0;
    while (index < rule->field_count && strcmp(rule->fields[index]->name, name) != 0) {
        index++;
    }
    if (index == RULE_MAX_FIELDS) {
        node_fail(parser->node, parser->err, "a rule reads at most %d fields", RULE_MAX_FIELDS);
        return NULL;
    }
    struct expr *expr = make_leaf(parser, EXPR_FIELD, name, index);
    if (expr != NULL && index == rule->field_count) {
        rule->fields[rule->field_count++] = expr;
    }
    return expr;
}

static struct expr *resolve_header(struct parser *parser, const char *name)
{
    for (size_t i = 0; header_names[i] != NULL; i++) {
        if (strcmp(name, header_names[i]) == 0) {
            parser->rule->extended |= i >= HEADER_SID ? 1U << (i - HEADER_SID) : 0;
            return make_leaf(parser, EXPR_HEADER, name, i);
        }
    }
    node_fail(parser->node, parser->err, "unknown header '%.80s'", name);
    suggestion_from_list(name, header_names, parser->err);
    return NULL;
}

static struct expr *parse_variable(struct parser *parser)
{
    const struct rule *rule = parser->rule;
    const char *name = take_name(parser);
    if (name == NULL) {
        return NULL;
    }
    if (rule->span == NULL || rule->action == ACTION_START) {
        node_fail(parser->node, parser->err,
                  "span.%.80s can be read only in the 'if' and 'set' of an update, stop or drop%s",
                  name, rule->metric != NULL ? "; a metric reads it by its bare name" : "");
        return NULL;
    }
    int index = slots_find(&rule->span->variables, name);
    if (index < 0) {
        slots_fail_unknown(&rule->span->variables, parser->node, "variable", name, parser->err);
        return NULL;
    }
    return make_leaf(parser, EXPR_VARIABLE, name, (size_t)index);
}

static struct expr *parse_param(struct parser *parser)
{
    const char *name = take_name(parser);
    const struct param *param =
        name == NULL ? NULL : pack_find_param(parser->rule->pack, name, parser->node, parser->err);
    return param == NULL ? NULL : make_constant(parser, param->value);
}

static struct expr *check_count(struct parser *parser, struct expr *expr, size_t wanted)
{
    if (expr != NULL && expr->count != wanted) {
        node_fail(parser->node, parser->err, "%s takes %zu value%s, not %zu", expr->name, wanted,
                  wanted == 1 ? "" : "s", expr->count);
        return NULL;
    }
    return expr;
}

static struct expr *parse_call(struct parser *parser, const char *name)
{
    struct suggestion nearest = suggestion_for(name);
    const struct function *function = function_find(name, &nearest);
    if (function == NULL) {
        node_fail(parser->node, parser->err, "unknown function '%.80s'", name);
        suggestion_append(&nearest, parser->err);
        return NULL;
    }
    struct expr *call = parse_items(parser, EXPR_CALL, name, ")");
    if (call != NULL) {
        call->function = function;
    }
    return check_count(parser, call, function->arg_count);
}

static struct expr *parse_column(struct parser *parser, struct expr *lookup)
{
    if (!accept_token(parser, ".")) {
        return unexpected(parser, "'.' and a column");
    }
    const char *column = take_name(parser);
    if (column == NULL) {
        return NULL;
    }
    int index = slots_find(&lookup->table->columns, column);
    if (index < 0) {
        slots_fail_unknown(&lookup->table->columns, parser->node, "column", column, parser->err);
        return NULL;
    }
    lookup->index = (size_t)index;
    return rule_note_table_use(parser->loader, parser->rule, lookup->table) ? lookup : NULL;
}

static struct expr *parse_lookup(struct parser *parser, const char *name)
{
    const struct pack *pack = parser->rule->pack;
    struct suggestion nearest = suggestion_for(name);
    struct expr *lookup = parse_items(parser, EXPR_TABLE, name, "]");
    for (size_t i = 0; lookup != NULL && i < pack->map_count; i++) {
        if (strcmp(pack->maps[i].name, name) == 0) {
            lookup->kind = EXPR_MAP;
            lookup->map = &pack->maps[i];
            return check_count(parser, lookup, 1);
        }
        suggestion_offer(&nearest, pack->maps[i].name);
    }
    if (lookup == NULL || !loader_find_table(parser->loader, name, &lookup->table, &nearest)) {
        return NULL;
    }
    if (lookup->table == NULL) {
        node_fail(parser->node, parser->err, "unknown map or table '%.80s'", name);
        suggestion_append(&nearest, parser->err);
        return NULL;
    }
    lookup = check_count(parser, lookup, lookup->table->key.count);
    return lookup == NULL ? NULL : parse_column(parser, lookup);
}

static struct expr *parse_name(struct parser *parser)
{
    struct token token = parser->token;
    const char *name = take_name(parser);
    if (name == NULL) {
        return NULL;
    }
    if (token.kind == TOKEN_QUOTED_NAME) {
        return resolve_field(parser, name);
    }
    if (token_is(&token, "null")) {
        return make_constant(parser, value_null());
    }
    if (token_is(&token, "true") || token_is(&token, "false")) {
        return make_constant(parser, value_bool(*name == 't'));
    }
    if (token_is(&token, "param") && accept_token(parser, ".")) {
        return parse_param(parser);
    }
    if (token_is(&token, "span") && accept_token(parser, ".")) {
        return parse_variable(parser);
    }
    if (accept_token(parser, "(")) {
        return parse_call(parser, name);
    }
    if (accept_token(parser, "[")) {
        return parse_lookup(parser, name);
    }
    return *name == '$' ? resolve_header(parser, name) : resolve_field(parser, name);
}

static struct expr *parse_primary(struct parser *parser)
{
    struct token token = parser->token;
    if (token.kind == TOKEN_NUMBER) {
        advance(parser);
        return make_constant(parser, token.number);
    }
    if (token.kind == TOKEN_TEXT) {
        return parse_text(parser);
    }
    if (token.kind == TOKEN_NAME || token.kind == TOKEN_QUOTED_NAME) {
        return parse_name(parser);
    }
    if (accept_token(parser, "[")) {
        return parse_items(parser, EXPR_LIST, "[", "]");
    }
    if (!accept_token(parser, "(")) {
        return unexpected(parser, "a value");
    }
    struct expr *inner = parse_choice(parser);
    return inner == NULL || accept_token(parser, ")") ? inner : unexpected(parser, "')'");
}

static struct expr *parse_unary(struct parser *parser)
{
    bool is_not = accept_token(parser, "!");
    if (!is_not && !accept_token(parser, "-")) {
        return parse_primary(parser);
    }
    struct expr *operand = ++parser->depth > MAX_HEIGHT ? too_deep(parser) : parse_unary(parser);
    parser->depth--;
    return make(parser, is_not ? EXPR_NOT : EXPR_NEGATE, is_not ? "!" : "-", &operand, 1);
}

static const struct binary_operator *next_operator(const struct parser *parser, int min_binding)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].binding >= min_binding && token_is(&parser->token, operators[i].symbol)) {
            return &operators[i];
        }
    }
    return NULL;
}

static struct expr *parse_binary(struct parser *parser, int min_binding)
{
    struct expr *left = parse_unary(parser);
    for (const struct binary_operator *op = next_operator(parser, min_binding);
         left != NULL && op != NULL; op = next_operator(parser, min_binding)) {
        advance(parser);
        struct expr *args[] = {left, parse_binary(parser, op->binding + 1)};
        left = make(parser, op->kind, op->symbol, args, 2);
        parser->rule->has_alternative_fields |=
            left != NULL && op->kind == EXPR_COALESCE && args[1]->kind == EXPR_FIELD;
    }
    return left;
}

static struct expr *parse_branches(struct parser *parser, struct expr *condition)
{
    struct expr *args[3] = {condition, parse_choice(parser)};
    if (args[1] != NULL) {
        args[2] = accept_token(parser, ":") ? parse_choice(parser) : unexpected(parser, "':'");
    }
    return make(parser, EXPR_CHOICE, "?", args, 3);
}

static struct expr *parse_choice(struct parser *parser)
{
    struct expr *expr = ++parser->depth > MAX_HEIGHT ? too_deep(parser) : parse_binary(parser, 1);
    if (expr != NULL && accept_token(parser, "?")) {
        expr = parse_branches(parser, expr);
    }
    parser->depth--;
    return expr;
}

bool expr_parse(struct loader *loader, struct rule *rule, const struct node *node,
                struct expr **expr)
{
    if (node == NULL) {
        return true;
    }
    if (node->kind != NODE_SCALAR) {
        return node_fail(node, loader->err,
                         "expected an expression; quote one that holds brackets, ',' or ': '");
    }
    if (strlen(node->text) > MAX_TEXT_BYTES) {
        return node_fail(node, loader->err, "an expression has at most %d bytes", MAX_TEXT_BYTES);
    }
    struct parser parser = {loader, rule, node, loader->err, lexer_scan(node->text), 0};
    *expr = parse_choice(&parser);
    if (*expr != NULL && parser.token.kind != TOKEN_END) {
        *expr = unexpected(&parser, "an operator");
    }
    return *expr != NULL;
}
