/* tap.h: every live event of some providers and kernel groups, as a source. Its sessions are its
 * own, so it works beside `run` and `record`. One thread. */
#ifndef RECORD_TAP_H
#define RECORD_TAP_H

#include "event/source.h"
#include "record/selection.h"

/* Starts the sessions, and catches Ctrl-C until the source is closed. `duration_ns` is 0 for no
 * limit. The catalog must outlive the source, and has the host's schema for an event by the time
 * that is handed out. Anywhere but on Windows it fails with a usage error.
 *
 * `next` waits up to 50 ms before it gives SOURCE_STEP_IDLE, and gives SOURCE_STEP_GAP where events
 * were lost. After Ctrl-C or the duration it hands out what is left, and ends. To stop sooner,
 * close the source: that leaves no session either. */
struct source *tap_open(const struct selection_request *request, int64_t duration_ns,
                        struct catalog *catalog, struct error *err);

#endif
