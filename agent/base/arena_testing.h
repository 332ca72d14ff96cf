/* arena_testing.h: for tests that have to see into arenas. */
#ifndef BASE_ARENA_TESTING_H
#define BASE_ARENA_TESTING_H

#include <stdbool.h>

/* Gives each allocation of every arena a block of its own, so that mem_fail_at can fail it and
 * AddressSanitizer knows where it ends. Call it while no other thread runs. */
void arena_isolate(bool is_on);

#endif
