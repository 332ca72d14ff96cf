#include "rules/lexer.h"

#include <string.h>

#include "base/compiler.h"
#include "base/quantity.h"
#include "base/text.h"

static struct token token_until(enum token_kind kind, const char *start, const char *end)
{
    return (struct token){.kind = kind, .start = start, .length = (size_t)(end - start)};
}

static struct token invalid(const char *start, const char *problem)
{
    return (struct token){.kind = TOKEN_INVALID, .start = start, .problem = problem};
}

static struct token scan_quoted(const char *start, enum token_kind kind)
{
    const char *end = strchr(start + 1, *start);
    while (kind == TOKEN_TEXT && end != NULL && end[1] == '\'') {
        end = strchr(end + 2, '\'');
    }
    return end == NULL ? invalid(start, "the closing quote is missing")
                       : token_until(kind, start, end + 1);
}

static struct token scan_number(const char *start)
{
    struct value number;
    const char *end = quantity_scan(start, &number);
    if (end == NULL) {
        return invalid(start, "the number is too large, or its unit is not one of ns, us, ms, s, "
                              "m, h, KiB, MiB and GiB");
    }
    struct token token = token_until(TOKEN_NUMBER, start, end);
    token.number = number;
    return token;
}

static struct token scan_symbol(const char *start)
{
    static const char *const pairs[] = {"??", "||", "&&", "==", "!=", "<=", ">=", "<<", ">>"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (text_starts_with(start, pairs[i])) {
            return token_until(TOKEN_SYMBOL, start, start + 2);
        }
    }
    if (strchr("?:<>|&+-*/%!()[],.", *start) != NULL) {
        return token_until(TOKEN_SYMBOL, start, start + 1);
    }
    if ((unsigned char)*start >= 0x80) {
        return invalid(start, "this character can stand only within plain 'quotes' or `backticks`");
    }
    if (*start == '=') {
        return invalid(start, "compare with '=='");
    }
    return invalid(start, *start == '"' ? "text takes single quotes" : "unexpected character");
}

struct token lexer_scan(const char *text)
{
    text += strspn(text, " \t\r\n");
    if (*text == '\0') {
        return token_until(TOKEN_END, text, text);
    }
    if (*text == '\'' || *text == '`') {
        return scan_quoted(text, *text == '`' ? TOKEN_QUOTED_NAME : TOKEN_TEXT);
    }
    if (ascii_is_digit(*text)) {
        return scan_number(text);
    }
    if (*text != '$' && !ascii_is_word(*text)) {
        return scan_symbol(text);
    }
    const char *end = text + 1;
    while (ascii_is_word(*end)) {
        end++;
    }
    return token_until(TOKEN_NAME, text, end);
}

bool token_is(const struct token *token, const char *text)
{
    return (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_NAME) &&
           token->length == strlen(text) && memcmp(token->start, text, token->length) == 0;
}
