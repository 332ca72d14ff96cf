/* ntstatus.h: the names of the NTSTATUS codes that operators meet. They become label values, so
 * the list is the same on every host and in every display language. */
#ifndef RULES_NTSTATUS_H
#define RULES_NTSTATUS_H

#include <stdint.h>

/* NULL for a code that is not listed. */
const char *ntstatus_name(uint64_t code);

#endif
