/* shedding.h: keeps a pipeline within limits.cpu, by carrying out what cpu_budget.h decides. */
#ifndef RUNTIME_SHEDDING_H
#define RUNTIME_SHEDDING_H

#include "runtime/pipeline.h"

/* For a pipeline with a new engine, in which every pack runs. */
void shedding_start(struct pipeline *pipeline);

/* Cheap unless a window has ended. Returns whether a pack was shed or restored, which it logs. */
bool shedding_review(struct pipeline *pipeline);

#endif
