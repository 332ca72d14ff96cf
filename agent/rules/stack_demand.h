/* stack_demand.h: which events' stacks the rules read, as `$stack`. */
#ifndef RULES_STACK_DEMAND_H
#define RULES_STACK_DEMAND_H

#include "rules/program.h"

bool stack_demand_exists(const struct ruleset *set);
bool stack_demand_has_provider(const struct ruleset *set, const struct provider *provider);
bool stack_demand_covers(const struct ruleset *set, const struct event *event);

/* Asks a session for the stacks that rules read of one provider, which `to` stands for there. */
void stack_demand_subscribe(const struct ruleset *set, const struct provider *provider,
                            struct session_subscription *session, struct provider_subscription *to);

enum { STACK_DEMAND_CLASSES = 3 };

/* Makes a session keep the events that give frames their names. It needs room for
 * STACK_DEMAND_CLASSES more providers. With `enables`, it is a system logger that we control. */
void stack_demand_add_modules(struct session_subscription *session, bool enables);

#endif
