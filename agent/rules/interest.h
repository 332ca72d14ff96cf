/* interest.h: which recorded events make a difference to an engine. */
#ifndef RULES_INTEREST_H
#define RULES_INTEREST_H

#include "event/sieve.h"
#include "rules/ruleset.h"

/* Adds what the rules select by id, and what the catalog learns from. Events with extended data,
 * as all of TraceLogging's are, must reach the engine whatever the sieve says. */
void interest_add(const struct ruleset *set, struct sieve *sieve);

#endif
