/* profile.h: counts the stacks of trace files by process. One thread. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "dump/filter.h"
#include "feed/feed.h"
#include "profile/call_tree.h"

/* With no event, provider or id chosen, the CPU samples count. */
struct profile_choice {
    struct filter filter;
    struct process_choice processes; /* In place of the filter's, as names may be told late. */
    uint64_t matched_processes;
    const char *event; /* A pattern for names; may be NULL. */
};

enum { PROFILE_MAX_HINTS = 8, PROFILE_HINT_SIZE = 64 };

/* A heap limit under which its own limits can be reached. An agent's is too low for that. */
static inline uint64_t profile_memory_bytes(uint64_t configured_bytes)
{
    const uint64_t least = UINT64_C(1) << 30;
    return configured_bytes > least ? configured_bytes : least;
}

struct profile {
    struct call_tree tree; /* The outermost frames are the processes. */
    bool is_sampled;       /* It counts CPU samples, not chosen events. */
    uint64_t idle;         /* Samples of the idle thread, which are left out. */
    uint64_t passed_over;  /* Those of processes that were not chosen. */
    uint64_t stackless;    /* Of those counted. */
    uint64_t undefined;    /* Halves of stacks whose key had no definition in reach. */
    uint64_t refused;      /* Halves that were malformed or over a limit. */
    uint64_t unmapped;     /* Processes, threads, modules and methods that could not be learnt. */

    /* The first few names of events that had stacks and were not chosen. */
    char hints[PROFILE_MAX_HINTS][PROFILE_HINT_SIZE];
    size_t hint_count;
};

/* Reads the files of `feed` from their start, leaves its place alone, and reports no damage.
 * `choice` may be NULL. */
struct profile *profile_read(const struct feed *feed, struct catalog *catalog,
                             struct profile_choice *choice, struct error *err);

/* The same, but it reads `feed` itself, which logs and counts damage and shows progress. */
struct profile *profile_consume(struct feed *feed, struct catalog *catalog,
                                struct profile_choice *choice, struct error *err);

/* Accepts NULL. */
void profile_destroy(struct profile *profile);

#endif
