#include "base/pairs.h"

#include <string.h>

#include "base/text.h"
#include "base/utf.h"

/* Returns the NUL-ended text, or NULL. It may write at `end`. */
static const char *decode(char *start, const char *end)
{
    while (start < end && (*start == ' ' || *start == '\t')) {
        start++;
    }
    while (end > start && (end[-1] == ' ' || end[-1] == '\t')) {
        end--;
    }
    size_t length = 0;
    for (const char *at = start; at < end; at++) {
        char c = *at;
        if (c == '%') {
            if (end - at < 3 || ascii_hex_digit(at[1]) < 0 || ascii_hex_digit(at[2]) < 0) {
                return NULL;
            }
            c = (char)(ascii_hex_digit(at[1]) * 16 + ascii_hex_digit(at[2]));
            at += 2;
        }
        start[length++] = c;
    }
    start[length] = '\0';
    return utf8_valid_length((const uint8_t *)start, length) == length ? start : NULL;
}

enum pairs_step pairs_next(char **rest, const char **name, const char **value)
{
    char *start = *rest + strspn(*rest, ", \t");
    if (*start == '\0') {
        return PAIRS_STEP_END;
    }
    char *end = start + strcspn(start, ",");
    char *equals = memchr(start, '=', (size_t)(end - start));
    *rest = *end == '\0' ? end : end + 1;
    if (equals == NULL || equals == start) {
        return PAIRS_STEP_MALFORMED;
    }
    *name = decode(start, equals);
    *value = decode(equals + 1, end);
    return *name != NULL && *value != NULL ? PAIRS_STEP_PAIR : PAIRS_STEP_MALFORMED;
}
