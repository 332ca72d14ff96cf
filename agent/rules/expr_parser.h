/* expr_parser.h: what the two halves of the expression parser share. A step that returns NULL has
 * filled `err`. */
#ifndef RULES_EXPR_PARSER_H
#define RULES_EXPR_PARSER_H

#include "rules/lexer.h"
#include "rules/loader.h"

struct parser {
    struct loader *loader;
    struct rule *rule;
    const struct node *node;
    struct error *err;
    struct token token; /* The next one to consume, */
    size_t offset;      /* and where in the node's text it starts. */
    size_t depth;
};

/* expr_parse.c: the grammar. */
void parser_advance(struct parser *parser);
bool parser_accept(struct parser *parser, const char *text);
struct expr *parser_unexpected(const struct parser *parser, const char *wanted);

/* A copy of `model` with room for `count` arguments, which the caller fills. */
struct expr *parser_make(struct parser *parser, struct expr model, size_t count);
struct expr *parser_make_constant(struct parser *parser, size_t offset, struct value value);

/* Reads the arguments of `model` that follow an opening bracket, up to `close`. */
struct expr *parser_read_items(struct parser *parser, struct expr model, const char *close);

/* Keeps the mistake in `err`, and gives a null to stand in for what is wrong, as that fits any
 * place. */
struct expr *parser_go_on(struct parser *parser);

/* expr_names.c: whatever starts with a name. */
struct expr *parser_read_name(struct parser *parser);

#endif
