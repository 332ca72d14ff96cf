#include "draft/words.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { MAX_NAME_BYTES = 56 }; /* Leaves room for a number that makes it unique. */

static bool is_upper(char c)
{
    return ascii_lower(c) != c;
}

static bool is_lower(char c)
{
    return ascii_is_letter(c) && !is_upper(c);
}

static void add(struct words *words, const char *word, size_t length)
{
    size_t used = strlen(words->text);
    (void)snprintf(words->text + used, WORDS_SIZE - used, "%s%.*s",
                   used > 0 && used + 2 < WORDS_SIZE ? "_" : "", (int)length, word);
}

struct words words_split(const char *name)
{
    struct words words = {{0}};
    size_t length = 0;
    char before = '\0';
    for (const char *c = name; *c != '\0' && length + 2 < WORDS_SIZE; before = *c++) {
        if (!ascii_is_letter(*c) && !ascii_is_digit(*c)) {
            continue;
        }
        bool follows_gap = !ascii_is_letter(before) && !ascii_is_digit(before);
        bool is_hump = is_upper(*c) && (!is_upper(before) || is_lower(c[1]));
        if (length > 0 && (follows_gap || is_hump)) {
            words.text[length++] = '_';
        }
        words.text[length++] = ascii_lower(*c);
    }
    return words;
}

static const char *after(const char *word, const char *separator)
{
    word += strcspn(word, separator);
    return word + (*word != '\0');
}

static bool is_listed(const char *word, const char *list)
{
    size_t length = strcspn(word, "_");
    while (length > 0 && ascii_is_digit(word[length - 1])) {
        length--;
    }
    for (; *list != '\0'; list = after(list, " ")) {
        if (strcspn(list, " ") == length && memcmp(list, word, length) == 0) {
            return true;
        }
    }
    return false;
}

bool words_have(const struct words *words, const char *list)
{
    const char *word = words->text;
    while (*word != '\0' && !is_listed(word, list)) {
        word = after(word, "_");
    }
    return *word != '\0';
}

bool words_end_with(const struct words *words, const char *list)
{
    return is_listed(words_tail(words, 1).text, list);
}

struct words words_without(const struct words *words, const char *list)
{
    struct words rest = {{0}};
    for (const char *word = words->text; *word != '\0'; word = after(word, "_")) {
        if (!is_listed(word, list)) {
            add(&rest, word, strcspn(word, "_"));
        }
    }
    return rest;
}

bool words_contain(const struct words *words, const char *list)
{
    char joined[WORDS_SIZE] = "";
    size_t length = 0;
    for (const char *c = words->text; *c != '\0'; c++) {
        if (*c != '_') {
            joined[length++] = *c;
        }
    }
    for (; *list != '\0'; list = after(list, " ")) {
        for (size_t at = 0; at < length; at++) {
            if (strncmp(joined + at, list, strcspn(list, " ")) == 0) {
                return true;
            }
        }
    }
    return false;
}

struct words words_tail(const struct words *words, size_t count)
{
    const char *start = words->text + strlen(words->text);
    while (start > words->text && (start[-1] != '_' || --count > 0)) {
        start--;
    }
    struct words tail = {{0}};
    add(&tail, start, strlen(start));
    return tail;
}

struct words words_to_name(const struct words *words, const char *fallback)
{
    struct words name = {{0}};
    if (!ascii_is_letter(words->text[0])) {
        add(&name, fallback, strlen(fallback));
    }
    add(&name, words->text, strlen(words->text));
    name.text[MAX_NAME_BYTES] = '\0';
    size_t length = strlen(name.text);
    if (length > 0 && name.text[length - 1] == '_') {
        name.text[length - 1] = '\0';
    }
    return name;
}
