/* agreement.h: holds the two ways of reading a payload to each other: the full decoder that `dump`
 * uses, and the compiled plans that rules use. One thread. */
#ifndef SUPPORT_AGREEMENT_H
#define SUPPORT_AGREEMENT_H

#include "schema/schema.h"

/* NULL if plans find each value where the decoder does, lack what it lacks, and all text is valid.
 * Otherwise it says what is wrong, until the next call. */
const char *agreement_check(const struct schema *schema, const struct event *event);

#endif
