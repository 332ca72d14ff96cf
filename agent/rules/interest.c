#include "rules/interest.h"

#include "rules/program.h"
#include "schema/learnt.h"

void interest_add(const struct ruleset *set, struct sieve *sieve)
{
    learnt_add_interest(sieve);
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        const struct selector *from = rule->is_active ? rule->selectors : NULL;
        for (; from != NULL; from = from->next) {
            for (size_t id = from->first_id; from->kind == SELECT_IDS && id <= from->last_id;
                 id++) {
                sieve_add(sieve, &from->provider->guid, (uint16_t)id);
            }
        }
    }
}
