/* trial.h: one test's events or trace, through an engine of its own. */
#ifndef PACKTEST_TRIAL_H
#define PACKTEST_TRIAL_H

#include "config/config.h"
#include "packtest/outcome.h"

/* The test belongs to the first pack of `set`. A trace teaches `catalog` its schemas. */
bool trial_run(const struct node *test, const struct ruleset *set, struct catalog *catalog,
               const struct config *config, struct outcome *outcome, struct error *err);

#endif
