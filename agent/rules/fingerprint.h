/* fingerprint.h: whether state that one ruleset built up still means the same to another. A
 * fingerprint covers a definition's rules as written, and the params, maps and providers that they
 * name. It leaves out layout, comments, help, limits, and the tables and spans that they read.
 * Fingerprints compare only within one process. */
#ifndef RULES_FINGERPRINT_H
#define RULES_FINGERPRINT_H

#include "rules/program.h"

uint64_t fingerprint_rule(const struct rule *rule);
uint64_t fingerprint_table(const struct ruleset *set, const struct table_def *table);
uint64_t fingerprint_metric(const struct ruleset *set, const struct metric_def *metric);

/* Only of what an open span holds, so not of what is done when one ends. */
uint64_t fingerprint_span(const struct ruleset *set, const struct span_def *span);

#endif
