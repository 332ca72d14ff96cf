/* expr_parse.c: the grammar of expressions. */
#include <string.h>

#include "base/utf.h"
#include "rules/eval.h"
#include "rules/expr_parser.h"

enum { MAX_TEXT_BYTES = 4096, MAX_HEIGHT = 64, MAX_ITEMS = 256 };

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

static struct expr *parse_choice(struct parser *parser);

void parser_advance(struct parser *parser)
{
    parser->token = lexer_scan(parser->token.start + parser->token.length);
    parser->offset = (size_t)(parser->token.start - parser->node->text);
}

bool parser_accept(struct parser *parser, const char *text)
{
    bool matches = token_is(&parser->token, text);
    if (matches) {
        parser_advance(parser);
    }
    return matches;
}

static const char *hint_for(const struct parser *parser)
{
    const struct token *token = &parser->token;
    if (token_is(token, "and") || token_is(token, "or")) {
        return "; write && for 'and' and || for 'or'";
    }
    if (token->kind == TOKEN_END && !parser->node->quoted && parser->offset > 0) {
        return "; if YAML has cut it short, put quotes around it";
    }
    return "";
}

struct expr *parser_unexpected(const struct parser *parser, const char *wanted)
{
    const struct token *token = &parser->token;
    if (token->kind == TOKEN_INVALID) {
        node_fail_at(parser->node, parser->offset, parser->err, "%s", token->problem);
    } else if (token->kind == TOKEN_END) {
        node_fail_at(parser->node, parser->offset, parser->err,
                     "expected %s, but the expression ends%s", wanted, hint_for(parser));
    } else {
        node_fail_at(parser->node, parser->offset, parser->err, "expected %s, found '%.*s'%s",
                     wanted, (int)utf8_cut(token->start, token->length, 40), token->start,
                     hint_for(parser));
    }
    return NULL;
}

static struct expr *too_deep(const struct parser *parser)
{
    node_fail_at(parser->node, parser->offset, parser->err,
                 "the expression is deeper than %d levels", MAX_HEIGHT);
    return NULL;
}

struct expr *parser_make(struct parser *parser, struct expr model, size_t count)
{
    struct loader *loader = parser->loader;
    if (!loader_has_room(loader, parser->node, loader->term_count++, LOADER_MAX_TERMS,
                         "terms in their expressions")) {
        return NULL;
    }
    struct expr *expr = loader_alloc(loader, 1, sizeof *expr + count * sizeof(struct expr *));
    if (expr != NULL) {
        *expr = model;
        expr->node = parser->node;
        expr->args = (struct expr **)(expr + 1);
        expr->count = count;
        expr->height = 1;
    }
    return expr;
}

struct expr *parser_make_constant(struct parser *parser, size_t offset, struct value value)
{
    struct expr model = {.kind = EXPR_CONSTANT, .name = "", .offset = offset, .constant = value};
    return parser_make(parser, model, 0);
}

struct expr *parser_go_on(struct parser *parser)
{
    struct expr *expr =
        loader_keep(parser->loader, false) ? parser_make_constant(parser, 0, value_null()) : NULL;
    if (expr != NULL) {
        expr->is_refused = true;
    }
    return expr;
}

static struct expr *combine(struct parser *parser, struct expr model, struct expr *const *args,
                            size_t count)
{
    size_t height = 1;
    for (size_t i = 0; i < count; i++) {
        if (args[i] == NULL) {
            return NULL;
        }
        height = args[i]->height >= height ? args[i]->height + 1 : height;
    }
    struct expr *expr = height > MAX_HEIGHT ? too_deep(parser) : parser_make(parser, model, count);
    if (expr != NULL) {
        expr->height = height;
        memcpy(expr->args, args, count * sizeof(struct expr *));
    }
    return expr;
}

/* Passes the next token, which is the operator. */
static struct expr take_operator(struct parser *parser, enum expr_kind kind, const char *symbol)
{
    struct expr model = {.kind = kind, .name = symbol, .offset = parser->offset};
    parser_advance(parser);
    return model;
}

struct expr *parser_read_items(struct parser *parser, struct expr model, const char *close)
{
    struct expr *items[MAX_ITEMS];
    size_t count = 0;
    do {
        if (count == MAX_ITEMS) {
            node_fail_at(parser->node, parser->offset, parser->err, "more than %d items in a list",
                         MAX_ITEMS);
            return NULL;
        }
        items[count] = parse_choice(parser);
        if (items[count++] == NULL) {
            return NULL;
        }
    } while (parser_accept(parser, ","));
    if (!parser_accept(parser, close)) {
        return parser_unexpected(parser, *close == ']' ? "',' or ']'" : "',' or ')'");
    }
    return combine(parser, model, items, count);
}

static struct expr *parse_literal(struct parser *parser)
{
    struct token token = parser->token;
    size_t offset = parser->offset;
    parser_advance(parser);
    if (token.kind == TOKEN_NUMBER) {
        return parser_make_constant(parser, offset, token.number);
    }
    char *text = loader_alloc(parser->loader, token.length, 1);
    size_t length = 0;
    for (size_t i = 1; text != NULL && i + 1 < token.length; i += token.start[i] == '\'' ? 2 : 1) {
        text[length++] = token.start[i];
    }
    return text == NULL ? NULL : parser_make_constant(parser, offset, value_str(text, length));
}

static struct expr *parse_primary(struct parser *parser)
{
    enum token_kind kind = parser->token.kind;
    if (kind == TOKEN_NUMBER || kind == TOKEN_TEXT) {
        return parse_literal(parser);
    }
    if (kind == TOKEN_NAME || kind == TOKEN_QUOTED_NAME) {
        return parser_read_name(parser);
    }
    if (token_is(&parser->token, "[")) {
        return parser_read_items(parser, take_operator(parser, EXPR_LIST, "["), "]");
    }
    if (!parser_accept(parser, "(")) {
        return parser_unexpected(parser, "a value");
    }
    struct expr *inner = parse_choice(parser);
    return inner == NULL || parser_accept(parser, ")") ? inner : parser_unexpected(parser, "')'");
}

static struct expr *parse_unary(struct parser *parser)
{
    bool is_not = token_is(&parser->token, "!");
    if (!is_not && !token_is(&parser->token, "-")) {
        return parse_primary(parser);
    }
    struct expr model = take_operator(parser, is_not ? EXPR_NOT : EXPR_NEGATE, is_not ? "!" : "-");
    struct expr *operand = ++parser->depth > MAX_HEIGHT ? too_deep(parser) : parse_unary(parser);
    parser->depth--;
    return combine(parser, model, &operand, 1);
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
        struct expr model = take_operator(parser, op->kind, op->symbol);
        struct expr *args[] = {left, parse_binary(parser, op->binding + 1)};
        left = combine(parser, model, args, 2);
        parser->rule->has_alternative_fields |=
            left != NULL && op->kind == EXPR_COALESCE && args[1]->kind == EXPR_FIELD;
    }
    return left;
}

static struct expr *parse_branches(struct parser *parser, struct expr *condition)
{
    struct expr model = take_operator(parser, EXPR_CHOICE, "?");
    struct expr *args[3] = {condition, parse_choice(parser)};
    if (args[1] != NULL) {
        args[2] =
            parser_accept(parser, ":") ? parse_choice(parser) : parser_unexpected(parser, "':'");
    }
    return combine(parser, model, args, 3);
}

static struct expr *parse_choice(struct parser *parser)
{
    struct expr *expr = ++parser->depth > MAX_HEIGHT ? too_deep(parser) : parse_binary(parser, 1);
    if (expr != NULL && token_is(&parser->token, "?")) {
        expr = parse_branches(parser, expr);
    }
    parser->depth--;
    return expr;
}

static struct expr *parse_whole(struct parser *parser)
{
    const struct node *node = parser->node;
    if (node->kind != NODE_SCALAR) {
        node_fail(node, parser->err,
                  "expected an expression; quote one that holds brackets, ',' or ': '");
        return NULL;
    }
    if (node->text[0] == '\0') {
        node_fail(node, parser->err,
                  "expected an expression, found nothing; within braces, put quotes around one "
                  "that holds a comma");
        return NULL;
    }
    if (strlen(node->text) > MAX_TEXT_BYTES) {
        node_fail(node, parser->err, "an expression has at most %d bytes", MAX_TEXT_BYTES);
        return NULL;
    }
    parser->token.start = node->text;
    parser_advance(parser);
    struct expr *expr = parse_choice(parser);
    return expr == NULL || parser->token.kind == TOKEN_END
               ? expr
               : parser_unexpected(parser, "an operator");
}

bool expr_parse(struct loader *loader, struct rule *rule, const struct node *node,
                struct expr **expr)
{
    if (node == NULL) {
        return true;
    }
    struct parser parser = {.loader = loader, .rule = rule, .node = node, .err = loader->err};
    size_t field_count = rule->field_count;
    *expr = parse_whole(&parser);
    if (*expr == NULL) {
        rule->field_count = field_count; /* What does not parse has no names to check. */
        *expr = parser_go_on(&parser);
    }
    if (*expr != NULL) {
        eval_prepare(*expr);
    }
    return *expr != NULL;
}
