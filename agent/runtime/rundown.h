/* rundown.h: names for a replay of a capture. Its processes, threads and modules were listed when
 * it was saved, so they come after the events that need them. */
#ifndef RUNTIME_RUNDOWN_H
#define RUNTIME_RUNDOWN_H

#include "rules/engine.h"

/* Fills the engine's tables from the NAME.kernelRundown.etl of the trace at `path`, if it has one,
 * as of `first`, which is the input's first event and not yet handled, or NULL. The file is read
 * again with the trace, and any fault in it is reported then. */
void rundown_prime(struct engine *engine, const char *path, const struct event *first);

#endif
