/* live.h: runs the pipeline on live ETW sessions. The calling thread is the engine's. */
#ifndef LIVE_LIVE_H
#define LIVE_LIVE_H

#include "setup/reloader.h"

/* Returns once the program has been asked to stop, its sessions are gone and their last events have
 * been exported. `*is_complete` is false if something was not delivered. */
bool live_run(const struct reloader_options *options, bool *is_complete, struct error *err);

#endif
