/* sweep.h: runs a step once for each allocation that it makes, in arenas too, with that one
 * failing, and once more with all failing from there on.
 *
 *     for (struct sweep sweep = {0}; sweep_next(&sweep);) {
 *         sweep_begin(&sweep);
 *         bool ok = step(&err);
 *         assert_true(sweep_end(&sweep) ? !ok : ok);
 *     } */
#ifndef SUPPORT_SWEEP_H
#define SUPPORT_SWEEP_H

#include "base/arena_testing.h"
#include "support/unit.h"

struct sweep {
    uint64_t spared; /* So many allocations at the start are left to succeed. */
    uint64_t runs;
    uint64_t refusals;
    bool is_over;
};

static inline bool sweep_next(struct sweep *sweep)
{
    assert_true(!sweep->is_over || sweep->runs > 1); /* Otherwise nothing was tested. */
    return !sweep->is_over;
}

static inline void sweep_begin(struct sweep *sweep)
{
    sweep->refusals = mem_refusal_count();
    arena_isolate(true);
    mem_fail_at(sweep->spared + sweep->runs / 2 + 1, sweep->runs % 2 != 0);
    sweep->runs++;
}

/* Whether an allocation failed. If none did, the sweep is over. */
static inline bool sweep_end(struct sweep *sweep)
{
    mem_fail_at(0, false);
    arena_isolate(false);
    sweep->is_over = mem_refusal_count() == sweep->refusals;
    return !sweep->is_over;
}

#endif
