/* status_names.h: the names of the Windows status codes that operators meet. They become label
 * values, so the lists are the same on every host and in every display language. */
#ifndef RULES_STATUS_NAMES_H
#define RULES_STATUS_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* Each returns NULL for a code that is not listed. */
const char *status_names_nt(uint64_t code);
const char *status_names_win32(uint64_t code);

/* Whether either of them gives this name. */
bool status_names_has(const char *name);

#endif
