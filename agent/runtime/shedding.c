#include "runtime/shedding.h"

#include "base/log.h"
#include "runtime/self_metrics.h"

static struct cpu_reading read_costs(const struct pipeline *pipeline)
{
    struct cpu_reading now = {.time_ns = pipeline_elapsed_ns(pipeline),
                              .cpu_ns = self_metrics_cpu_ns()};
    now.packs = engine_accounts(pipeline->engine, &now.pack_count);
    return now;
}

void shedding_start(struct pipeline *pipeline)
{
    const struct pipeline_options *options = &pipeline->options;
    const struct config *config = pipeline->setup->config;
    /* A replay owes its reader the whole trace, unless it is there to try the limit. */
    bool sheds = options->is_live || (options->may_shed && config->has_cpu_limit);
    struct cpu_reading now = read_costs(pipeline);
    cpu_budget_init(&pipeline->cpu_budget, sheds ? config->cpu_limit : 0, &now);
}

bool shedding_review(struct pipeline *pipeline)
{
    struct cpu_budget *budget = &pipeline->cpu_budget;
    if (!cpu_budget_is_due(budget, pipeline_elapsed_ns(pipeline))) {
        return false;
    }
    struct cpu_reading now = read_costs(pipeline);
    struct cpu_verdict verdict = cpu_budget_review(budget, &now);
    switch (verdict.action) {
    case CPU_CARRY_ON:
        return false;
    case CPU_NO_CULPRIT:
        log_warning("the agent uses %.3g cores, above limits.cpu of %g, but no pack's rules "
                    "account for it; see the rates of scrapes and exports",
                    verdict.cores, budget->limit);
        return false;
    case CPU_SHED:
        log_warning("pack %s is shed for at least %d min: the agent uses %.3g cores, above "
                    "limits.cpu of %g, and this pack's rules cost the most (%.3g)",
                    now.packs[verdict.pack].name, (int)(verdict.wait_ns / NS_PER_MINUTE),
                    verdict.cores, budget->limit, verdict.pack_cores);
        break;
    case CPU_RESTORE:
        log_info("pack %s is restored", now.packs[verdict.pack].name);
        break;
    }
    engine_shed(pipeline->engine, verdict.pack, verdict.action == CPU_SHED,
                pipeline->setup->coverage.placements);
    return true;
}
