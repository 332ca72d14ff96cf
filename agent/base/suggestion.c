#include "base/suggestion.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_COMPARED = 64, /* After a common start. There is a bit for each character. */
    MAX_SEARCHED = 256,
    PART_DISTANCE = 3, /* Of a name that holds what was typed: near, but no slip of the fingers. */
};

/* Edit distance that ignores case and counts a swap of neighbours as one edit. This is Hyyro's
 * bit-vector form of the usual table: `rises` and `falls` hold the differences within a column. */
static size_t distance_between(const char *a, const char *b)
{
    for (size_t i = 0; i < MAX_SEARCHED && *a != '\0' && ascii_lower(*a) == ascii_lower(*b); i++) {
        a++;
        b++;
    }
    size_t a_length = strnlen(a, MAX_COMPARED);
    size_t b_length = strnlen(b, MAX_COMPARED);
    if (a_length == 0) {
        return b_length;
    }
    uint64_t places[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < a_length; i++) {
        places[(uint8_t)ascii_lower(a[i])] |= UINT64_C(1) << i;
    }
    uint64_t rises = UINT64_MAX;
    uint64_t falls = 0;
    uint64_t level = 0; /* The cells that equal their diagonal neighbour. */
    uint64_t matched = 0;
    size_t distance = a_length;
    for (size_t i = 0; i < b_length; i++) {
        uint64_t matches = places[(uint8_t)ascii_lower(b[i])];
        uint64_t swaps = (~level & matches) << 1 & matched;
        level = (((matches & rises) + rises) ^ rises) | matches | falls | swaps;
        uint64_t grows = falls | ~(level | rises);
        uint64_t shrinks = level & rises;
        distance = distance + (grows >> (a_length - 1) & 1) - (shrinks >> (a_length - 1) & 1);
        grows = grows << 1 | 1;
        rises = shrinks << 1 | ~(level | grows);
        falls = level & grows;
        matched = matches;
    }
    return distance;
}

static bool holds(const char *name, const char *typed)
{
    size_t length = strnlen(typed, MAX_SEARCHED);
    size_t room = strnlen(name, MAX_SEARCHED);
    for (size_t at = 0; length > PART_DISTANCE && at + length <= room; at++) {
        if (text_starts_with_nocase(name + at, typed)) {
            return true;
        }
    }
    return false;
}

struct suggestion suggestion_for(const char *typed)
{
    return (struct suggestion){.typed = typed, .distance = SIZE_MAX};
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
    if (suggestion->distance == 0) {
        return;
    }
    size_t distance = distance_between(suggestion->typed, name);
    if (distance > PART_DISTANCE && suggestion->distance > PART_DISTANCE &&
        holds(name, suggestion->typed)) {
        distance = PART_DISTANCE;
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
