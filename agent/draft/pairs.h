/* pairs.h: finds the events that start and stop an operation, and the key that joins them. */
#ifndef DRAFT_PAIRS_H
#define DRAFT_PAIRS_H

#include "draft/survey.h"

enum { PAIRS_MAX = 1024, PAIR_MAX_KEYS = 14 };

enum pair_key_kind {
    PAIR_KEY_ACTIVITY,
    PAIR_KEY_PROCESS_AND_FIELD,
    PAIR_KEY_FIELD,
    PAIR_KEY_THREAD,
    PAIR_KEY_ACTIVITY_OR_THREAD, /* Without a trace there is no telling which. */
};

struct pair_key {
    enum pair_key_kind kind;
    const struct survey_field *fields[2]; /* Of the start and the stop, or NULL. */
    uint64_t matched;                     /* Stops that found their start. */
    uint64_t replaced;                    /* Starts that found their key in use. */
    int64_t longest_ns;
    uint64_t last_hash;
    bool varies;
};

struct pair {
    struct survey_kind *ends[2]; /* The start and the stop. */
    struct words stem;           /* What their names have in common. */
    bool is_declared;            /* By opcodes. Otherwise only the names suggest it. */
    bool is_lifetime;            /* Of an object, from its creation. */
    const struct pair_key *key;  /* The best of `keys`. */

    struct pair_key keys[PAIR_MAX_KEYS];
    size_t key_count;
    struct pair *next_of[2]; /* In the list of each end. */
    size_t index;
};

/* The likeliest come first. No kind is in two. */
struct pairs {
    struct pair **items;
    size_t count;
    size_t untried; /* Candidates beyond PAIRS_MAX. */
};

/* With a feed, each key is tried on its events, and a pair that none joins is left out. The result
 * lives in the survey's arena. */
bool pairs_find(struct pairs *pairs, struct survey *survey, const struct feed *feed,
                struct error *err);

#endif
