#include "base/text.h"

#include <stdint.h>
#include <string.h>

#include "base/utf.h"

int ascii_hex_digit(char c)
{
    if (ascii_is_digit(c)) {
        return c - '0';
    }
    c = ascii_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool text_equal_or_absent(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_nocase(const char *text, const char *prefix)
{
    for (; *prefix != '\0'; text++, prefix++) {
        if (ascii_lower(*text) != ascii_lower(*prefix)) {
            return false;
        }
    }
    return true;
}

bool text_equal_nocase(const char *a, const char *b)
{
    return text_starts_with_nocase(a, b) && a[strlen(b)] == '\0';
}

bool text_ends_with_nocase(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal_nocase(text + length - suffix_length, suffix);
}

char *text_trim(char *text)
{
    static const char blanks[] = " \t\r";
    text += strspn(text, blanks);
    for (size_t end = strlen(text); end > 0 && strchr(blanks, text[end - 1]) != NULL; end--) {
        text[end - 1] = '\0';
    }
    return text;
}

static size_t next_character(const char *text, size_t length, size_t at)
{
    do {
        at++;
    } while (at < length && ((uint8_t)text[at] & 0xC0) == 0x80);
    return at;
}

/* Only the last star is ever retried, so the time is at most length x pattern_length. */
bool text_glob(const char *text, size_t length, const char *pattern, size_t pattern_length)
{
    size_t at = 0;
    size_t next = 0;
    size_t after_star = 0;
    size_t retry_at = 0;
    while (at < length) {
        bool more = next < pattern_length;
        if (more && pattern[next] == '*') {
            after_star = ++next;
            retry_at = at;
        } else if (more && pattern[next] == '?') {
            at = next_character(text, length, at);
            next++;
        } else if (more && ascii_lower(pattern[next]) == ascii_lower(text[at])) {
            at++;
            next++;
        } else if (after_star != 0) {
            retry_at = next_character(text, length, retry_at);
            at = retry_at;
            next = after_star;
        } else {
            return false;
        }
    }
    while (next < pattern_length && pattern[next] == '*') {
        next++;
    }
    return next == pattern_length;
}

void text_make_printable(char *text)
{
    size_t length = strlen(text);
    for (size_t at = 0; (at += utf8_valid_length((uint8_t *)text + at, length - at)) < length;) {
        text[at] = '?';
    }
    for (; *text != '\0'; text++) {
        uint8_t byte = (uint8_t)*text;
        bool is_c1 = byte == 0xC2 && ((uint8_t)text[1] & 0xE0) == 0x80;
        if (is_c1) {
            *text++ = '?';
        }
        if (is_c1 || byte < 0x20 || byte == 0x7F) {
            *text = '?';
        }
    }
}
