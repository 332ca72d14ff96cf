/* spelling.h: tells a label value that a pack could give from one that is likely a slip. */
#ifndef PACKTEST_SPELLING_H
#define PACKTEST_SPELLING_H

#include "base/node.h"

/* True for a number, a word of the agent's own, and what the pack's rules or its tests' inputs
 * spell out, also in lower case. What tests expect is left aside. */
bool spelling_is_known(const struct node *pack, const char *value);

#endif
