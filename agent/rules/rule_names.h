/* rule_names.h: checks that each field that a rule reads exists in at least one of its sources. */
#ifndef RULES_RULE_NAMES_H
#define RULES_RULE_NAMES_H

#include "base/findings.h"
#include "rules/program.h"
#include "schema/catalog.h"

/* `*unknown` gets a bit for each of the rule's fields that has been kept as a finding. `warned`
 * notes, by index, the providers that have had their one warning of no schema. */
bool rule_names_check(const struct rule *rule, const struct catalog *catalog,
                      struct findings *findings, uint32_t *unknown, bool *warned,
                      struct error *err);

/* The variables or columns that serve as a selector's fields; NULL if it selects events. */
static inline const struct slots *selector_cells(const struct selector *from)
{
    if (from->kind <= SELECT_NAME) {
        return NULL;
    }
    return from->span != NULL ? &from->span->variables : &from->table->columns;
}

/* Whether the selector takes the events of a schema that has a layout. */
static inline bool selector_has_schema(const struct selector *from, const struct schema *schema)
{
    return from->kind == SELECT_IDS && !schema->layout_unknown && schema->id >= from->first_id &&
           schema->id <= from->last_id;
}

#endif
