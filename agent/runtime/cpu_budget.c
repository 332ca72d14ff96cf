#include "runtime/cpu_budget.h"

#include <assert.h>

#define FIRST_WAIT_NS NS_PER_MINUTE
#define LONGEST_WAIT_NS (60 * NS_PER_MINUTE)
#define PROBATION_NS (60 * NS_PER_MINUTE)

#define CALM_SHARE 0.8 /* Of the limit. */

/* Of the process's CPU time. Rules are the smaller part of what an event costs, so it is low. */
#define CULPRIT_SHARE 0.01

static void forget_excess(struct cpu_budget *budget, const struct cpu_reading *now)
{
    budget->windows_above = 0;
    budget->excess_time_ns = now->time_ns;
    budget->excess_cpu_ns = now->cpu_ns;
    for (size_t i = 0; i < now->pack_count; i++) {
        budget->packs[i].excess_cost_ns = now->packs[i].cost_ns;
    }
}

void cpu_budget_init(struct cpu_budget *budget, double limit, const struct cpu_reading *now)
{
    assert(now->pack_count <= CPU_BUDGET_MAX_PACKS);
    *budget = (struct cpu_budget){
        .limit = limit, .window_time_ns = now->time_ns, .window_cpu_ns = now->cpu_ns};
    forget_excess(budget, now);
}

static int64_t next_wait(const struct cpu_budget_pack *pack, int64_t time_ns)
{
    if (pack->wait_ns == 0 || time_ns - pack->changed_ns >= PROBATION_NS) {
        return FIRST_WAIT_NS;
    }
    return 2 * pack->wait_ns < LONGEST_WAIT_NS ? 2 * pack->wait_ns : LONGEST_WAIT_NS;
}

static struct cpu_verdict shed_costliest(struct cpu_budget *budget, const struct cpu_reading *now)
{
    double elapsed_ns = (double)(now->time_ns - budget->excess_time_ns);
    struct cpu_verdict verdict = {.cores =
                                      (double)(now->cpu_ns - budget->excess_cpu_ns) / elapsed_ns};
    for (size_t i = 0; i < now->pack_count; i++) {
        double cores =
            (double)(now->packs[i].cost_ns - budget->packs[i].excess_cost_ns) / elapsed_ns;
        if (!now->packs[i].is_shed && cores > verdict.pack_cores) {
            verdict.pack = i;
            verdict.pack_cores = cores;
        }
    }
    forget_excess(budget, now);
    if (verdict.pack_cores < CULPRIT_SHARE * verdict.cores) {
        verdict.action = budget->has_no_culprit ? CPU_CARRY_ON : CPU_NO_CULPRIT;
        budget->has_no_culprit = true;
        return verdict;
    }
    struct cpu_budget_pack *pack = &budget->packs[verdict.pack];
    verdict.action = CPU_SHED;
    verdict.wait_ns = pack->wait_ns = next_wait(pack, now->time_ns);
    pack->changed_ns = now->time_ns;
    return verdict;
}

/* One at a time, so that the next excess has one suspect. */
static struct cpu_verdict restore_longest_due(struct cpu_budget *budget,
                                              const struct cpu_reading *now)
{
    struct cpu_verdict verdict = {.action = CPU_CARRY_ON};
    int64_t first_ns = now->time_ns;
    for (size_t i = 0; i < now->pack_count; i++) {
        int64_t due_ns = budget->packs[i].changed_ns + budget->packs[i].wait_ns;
        if (now->packs[i].is_shed && due_ns <= first_ns) {
            verdict = (struct cpu_verdict){.action = CPU_RESTORE, .pack = i};
            first_ns = due_ns;
        }
    }
    if (verdict.action == CPU_RESTORE) {
        budget->packs[verdict.pack].changed_ns = now->time_ns;
        budget->windows_calm = 0;
    }
    return verdict;
}

struct cpu_verdict cpu_budget_review(struct cpu_budget *budget, const struct cpu_reading *now)
{
    double cores = (double)(now->cpu_ns - budget->window_cpu_ns) /
                   (double)(now->time_ns - budget->window_time_ns);
    budget->window_time_ns = now->time_ns;
    budget->window_cpu_ns = now->cpu_ns;
    budget->windows_calm = cores <= CALM_SHARE * budget->limit ? budget->windows_calm + 1 : 0;
    if (cores <= budget->limit) {
        forget_excess(budget, now);
    } else if (++budget->windows_above == CPU_BUDGET_WINDOWS) {
        return shed_costliest(budget, now);
    }
    if (budget->windows_calm < CPU_BUDGET_WINDOWS) {
        return (struct cpu_verdict){.action = CPU_CARRY_ON};
    }
    budget->has_no_culprit = false;
    return restore_longest_due(budget, now);
}
