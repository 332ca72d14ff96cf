/* libraries.h: the global state of libcurl and mbedTLS, with their allocations sent through `mem`.
 * Calls nest, and any thread may make them. */
#ifndef EXPORTERS_LIBRARIES_H
#define EXPORTERS_LIBRARIES_H

#include "base/error.h"

/* Each success needs a libraries_release. */
bool libraries_acquire(struct error *err);
void libraries_release(void);

#endif
