/* words.h: reads the names of providers, events and fields as words. */
#ifndef DRAFT_WORDS_H
#define DRAFT_WORDS_H

#include <stdbool.h>
#include <stddef.h>

enum { WORDS_SIZE = 96 };

/* Lower-case ASCII letters and digits, joined by single underscores. It may be empty. */
struct words {
    char text[WORDS_SIZE];
};

/* "GCSuspendEE/Begin" gives gc_suspend_ee_begin. What does not fit is cut off. */
struct words words_split(const char *name);

/* In these, `list` is words that are separated by spaces. A listed word also matches with digits
 * after it. */
bool words_have(const struct words *words, const char *list);
bool words_end_with(const struct words *words, const char *list);
struct words words_without(const struct words *words, const char *list);

/* Whether a listed word occurs anywhere, also within or across words. */
bool words_contain(const struct words *words, const char *list);

/* The last `count` words. */
struct words words_tail(const struct words *words, size_t count);

/* Makes a name that a pack accepts: `fallback` if there are no words, and in front of a digit. */
struct words words_to_name(const struct words *words, const char *fallback);

#endif
