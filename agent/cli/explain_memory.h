/* explain_memory.h: the most heap that a part of a pack can hold: full, and with every text at its
 * longest. The figures follow the stores of aggregate/, with room to spare. */
#ifndef CLI_EXPLAIN_MEMORY_H
#define CLI_EXPLAIN_MEMORY_H

#include "rules/program.h"

uint64_t explain_memory_of_metric(const struct metric_def *metric, uint64_t label_sets);
uint64_t explain_memory_of_table(const struct ruleset *set, const struct table_def *table);
uint64_t explain_memory_of_span(const struct ruleset *set, const struct span_def *span);
uint64_t explain_memory_of_once(const struct rule *rule, const struct catalog *catalog);

#endif
