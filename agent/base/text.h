/* text.h: comparing and matching text. Case means ASCII case, whatever the locale. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

/* A letter, a digit or an underscore. */
static inline bool ascii_is_word(char c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_';
}

/* 0 to 15, or -1. */
int ascii_hex_digit(char c);

bool text_equal_nocase(const char *a, const char *b);
bool text_equal_or_absent(const char *a, const char *b); /* NULL equals only NULL. */
bool text_starts_with(const char *text, const char *prefix);
bool text_starts_with_nocase(const char *text, const char *prefix);
bool text_ends_with_nocase(const char *text, const char *suffix);

/* Cuts spaces, tabs and carriage returns from both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* Matches UTF-8 text against a pattern with `*` and `?`, ignoring case. */
bool text_glob(const char *text, size_t length, const char *pattern, size_t pattern_length);

/* Replaces control characters and bytes that are not UTF-8 by '?', so that the text cannot steer a
 * terminal or forge a line. */
void text_make_printable(char *text);

#endif
