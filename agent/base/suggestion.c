#include "base/suggestion.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_COMPARED = 96,
    PART_DISTANCE = 3, /* Of a name that holds what was typed: near, but no slip of the fingers. */
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edit distance that ignores case and counts a swap of neighbours as one edit. */
static size_t distance_between(const char *a, const char *b)
{
    size_t a_length = smaller(strlen(a), MAX_COMPARED);
    size_t b_length = smaller(strlen(b), MAX_COMPARED);
    size_t rows[3][MAX_COMPARED + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            size_t change = ascii_lower(a[i - 1]) != ascii_lower(b[j - 1]);
            row[j] = smaller(above[j - 1] + change, smaller(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                row[j] = smaller(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

struct suggestion suggestion_for(const char *typed)
{
    return (struct suggestion){.typed = typed, .distance = SIZE_MAX};
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    size_t distance = distance_between(suggestion->typed, name);
    for (const char *part = name; distance > PART_DISTANCE && *part != '\0'; part++) {
        if (strlen(suggestion->typed) > PART_DISTANCE &&
            text_starts_with_nocase(part, suggestion->typed)) {
            distance = PART_DISTANCE;
        }
    }
    if (distance < suggestion->distance) {
        suggestion->distance = distance;
        suggestion->best = name;
    }
}

bool suggestion_append(const struct suggestion *suggestion, struct error *err)
{
    if (suggestion->best == NULL) {
        return false;
    }
    if (suggestion->distance <= 1 + strlen(suggestion->typed) / 3) {
        return error_append(err, "; did you mean '%s'?", suggestion->best);
    }
    return error_append(err, "; the nearest is '%s'", suggestion->best);
}

bool suggestion_from_list(const char *typed, const char *const *names, struct error *err)
{
    struct suggestion suggestion = suggestion_for(typed);
    for (; *names != NULL; names++) {
        suggestion_offer(&suggestion, *names);
    }
    return suggestion_append(&suggestion, err);
}
