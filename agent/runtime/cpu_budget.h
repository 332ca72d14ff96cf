/* cpu_budget.h: decides when a pack is shed to keep limits.cpu, and when it is restored. It reads
 * no clock and changes nothing itself. docs/limits.md gives the rules. */
#ifndef RUNTIME_CPU_BUDGET_H
#define RUNTIME_CPU_BUDGET_H

#include "base/timestamp.h"
#include "rules/engine.h"

#define CPU_BUDGET_WINDOW_NS (5 * NS_PER_SECOND)

enum { CPU_BUDGET_WINDOWS = 3 }; /* In a row, before anything is done. */

/* One request may stand for all built-in packs. */
enum { CPU_BUDGET_MAX_PACKS = 2 * RULESET_MAX_PACKS };

struct cpu_reading {
    int64_t time_ns;
    int64_t cpu_ns; /* Of the whole process. */
    const struct pack_account *packs;
    size_t pack_count;
};

struct cpu_budget {
    double limit; /* In cores; 0 for none. */
    int64_t window_time_ns;
    int64_t window_cpu_ns;
    int64_t excess_time_ns; /* These two are from the start of the windows above the limit. */
    int64_t excess_cpu_ns;
    unsigned windows_above;
    unsigned windows_calm;
    bool has_no_culprit;
    struct cpu_budget_pack {
        uint64_t excess_cost_ns; /* Likewise. */
        int64_t changed_ns;      /* When it was last shed or restored. */
        int64_t wait_ns;         /* 0 until it is first shed. */
    } packs[CPU_BUDGET_MAX_PACKS];
};

struct cpu_verdict {
    enum { CPU_CARRY_ON, CPU_SHED, CPU_RESTORE, CPU_NO_CULPRIT } action;
    size_t pack;
    double cores;      /* What the process used above the limit, */
    double pack_cores; /* and the pack's rules. */
    int64_t wait_ns;   /* The least time for which the pack is shed. */
};

void cpu_budget_init(struct cpu_budget *budget, double limit, const struct cpu_reading *now);

static inline bool cpu_budget_is_due(const struct cpu_budget *budget, int64_t time_ns)
{
    return budget->limit > 0 && time_ns - budget->window_time_ns >= CPU_BUDGET_WINDOW_NS;
}

/* Ends a window that is due. The next reading must show the verdict carried out. */
struct cpu_verdict cpu_budget_review(struct cpu_budget *budget, const struct cpu_reading *now);

#endif
