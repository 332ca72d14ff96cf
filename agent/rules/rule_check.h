/* rule_check.h: checks that rules fit the schemas of their events. */
#ifndef RULES_RULE_CHECK_H
#define RULES_RULE_CHECK_H

#include "rules/program.h"
#include "schema/catalog.h"

/* Checks names and types against every known schema, and on the way gives each column, variable,
 * key and label its type. */
bool rule_check_all(struct ruleset *set, const struct catalog *catalog, struct error *err);

/* The same for a schema that is first met at run time. It changes nothing. */
bool rule_check_schema(const struct rule *rule, const struct schema *schema, struct error *err);

#endif
