/* live.h: runs the pipeline on live ETW sessions. The calling thread is the engine's. */
#ifndef RUNTIME_LIVE_H
#define RUNTIME_LIVE_H

#include "runtime/reloader.h"

bool live_is_possible(void);

/* Returns once the program has been asked to stop, its sessions are gone and their last events have
 * been exported. `*is_complete` is false if something was not delivered. */
bool live_run(const struct reloader_options *options, bool *is_complete, struct error *err);

#endif
