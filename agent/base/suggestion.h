/* suggestion.h: finds the valid name that is nearest to a mistyped one. */
#ifndef BASE_SUGGESTION_H
#define BASE_SUGGESTION_H

#include <stddef.h>

#include "base/error.h"

/* Where any name would be valid, one within so many edits of a known one is still a slip. */
enum { SUGGESTION_SLIP_DISTANCE = 2 };

struct suggestion {
    const char *typed; /* Borrowed, as is each name offered. */
    const char *best;
    size_t distance;
};

struct suggestion suggestion_for(const char *typed);
void suggestion_offer(struct suggestion *suggestion, const char *name);

/* Adds the nearest name, if any was offered, to the error's message. Returns false. */
bool suggestion_append(const struct suggestion *suggestion, struct error *err);

/* All three steps for a NULL-ended list of names. */
bool suggestion_from_list(const char *typed, const char *const *names, struct error *err);

#endif
