/* watch.h: the files that a configuration was loaded from, and whether they have changed since. It
 * polls, which works alike for shares, links and editors that replace a file. One thread at a time.
 */
#ifndef SETUP_WATCH_H
#define SETUP_WATCH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

/* A zeroed one watches nothing. */
struct watch {
    struct map paths;
    bool is_incomplete;
    bool is_noting;
};

/* Starts afresh, and until watch_end notes all that this thread reads or finds missing. */
void watch_begin(struct watch *watch);
/* Returns false if memory ran out, so that some are missing. */
bool watch_end(const struct watch *watch);

/* 0 while all is as it was noted. Otherwise a number that stays while nothing changes further. */
uint64_t watch_poll(struct watch *watch);

/* Takes what the last poll found as the state to compare with. */
void watch_settle(struct watch *watch);

void watch_deinit(struct watch *watch);

#endif
