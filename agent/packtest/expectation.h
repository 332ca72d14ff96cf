/* expectation.h: holds one line of a test's `expect` against the outcome. */
#ifndef PACKTEST_EXPECTATION_H
#define PACKTEST_EXPECTATION_H

#include "packtest/outcome.h"

/* If it is not met, appends the expected and the actual value to `misses`. Fails only if the line
 * is malformed or names something that the pack cannot produce. `pack` is the document that has to
 * vouch for the line's label values, or NULL if they come from a trace. */
bool expectation_check(const struct node *node, const struct node *pack,
                       const struct outcome *outcome, struct buffer *misses, struct error *err);

/* Appends a few of the outcome's lines of one name, indented. */
void expectation_show_lines(const struct outcome *outcome, const char *name, struct buffer *out);

#endif
