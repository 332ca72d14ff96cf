/* lexer.h: splits an expression into tokens. */
#ifndef RULES_LEXER_H
#define RULES_LEXER_H

#include "base/value.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_TEXT,        /* 'text', with its quotes. */
    TOKEN_NAME,        /* A header's starts with '$'. */
    TOKEN_QUOTED_NAME, /* `Odd field`, with its quotes. */
    TOKEN_SYMBOL,
    TOKEN_INVALID,
};

struct token {
    enum token_kind kind;
    const char *start;
    size_t length;
    struct value number;
    const char *problem; /* Why it is invalid. */
};

/* The first token of NUL-ended text. The next one is in what follows `start + length`. */
struct token lexer_scan(const char *text);

/* Whether the token is this symbol or unquoted name. */
bool token_is(const struct token *token, const char *text);

#endif
