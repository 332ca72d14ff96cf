/* live_source.h: live ETW sessions as one source. Each session has a thread that copies wanted
 * events into a ring, and two more do whatever can block in Windows. The functions here, and the
 * source's own, are for the one thread that reads it, unless they say otherwise.
 *
 * `next` never blocks, and a pause of 30 s between calls is taken for the machine's sleep. Besides
 * events it gives SOURCE_STEP_IDLE, SOURCE_STEP_GAP and, after live_source_stop, SOURCE_STEP_END.
 */
#ifndef ETW_LIVE_SOURCE_H
#define ETW_LIVE_SOURCE_H

#include "etw/session_options.h"
#include "event/source.h"
#include "schema/catalog.h"

enum { LIVE_MAX_SESSIONS = 16 };

struct live_options {
    const struct session_options *sessions;
    size_t session_count;
    int64_t reorder_ns; /* The longest that an event waits for older ones. */
};

/* Starts the sessions. Their names and subscriptions, and the catalog, must outlive the source.
 * Fails for what an operator must put right. Closing a source that was not stopped stops it, and
 * discards what is left. */
struct source *live_source_open(const struct live_options *options, struct catalog *catalog,
                                struct error *err);

/* After SOURCE_STEP_IDLE: naps until there is work, for 50 ms at most while events wait for their
 * turn, and otherwise for 250 ms. */
void live_source_wait(struct source *source);

/* Ends the present or the next nap. Any thread. */
void live_source_wake(struct source *source);

/* After SOURCE_STEP_IDLE: the event time up to which all has been handed out, late events aside.
 * It follows the clock while the sessions are silent, and never goes back. */
int64_t live_source_settled_time(const struct source *source);

/* After SOURCE_STEP_GAP: the session that lost events here, was restarted, or slept. */
size_t live_source_gap_session(const struct source *source);

/* Event times never jump, so they drift from the wall clock as that is corrected. Add this to one
 * before exporting it. Any thread. */
int64_t live_source_wall_offset(const struct source *source);

/* The `up` of its statistics. Reading those keeps them fresh, at a cost; this does not. */
bool live_source_is_up(const struct source *source, size_t session);

/* Whether the session is up and has the provider, by its index in the subscription, enabled as
 * asked. For an attached session, and a provider that is not to be enabled, whether it is up. Only
 * for the thread that reads the source, since a change replaces what this looks at. */
bool live_source_provider_works(const struct source *source, size_t session, size_t provider);

/* Moving to other options takes three calls: prepare, then commit or abandon, then conclude. Each
 * returns at once, and the next must wait while the source is busy; events flow all the while.
 * Sessions are matched by name. live_source_stop may not come in between. */
bool live_source_is_busy(const struct source *source);

/* Has the sessions that are new started. After a failure, no other call follows. */
bool live_source_prepare(struct source *source, const struct live_options *options,
                         const struct catalog *catalog, struct error *err);

/* Whether they did start. If not, abandon follows. */
bool live_source_is_prepared(const struct source *source, struct error *err);

/* Before a commit, by the indexes of the new options: the provider is to list its state again. */
void live_source_ask_rundown(struct source *source, size_t session, size_t provider);

/* From now on events are numbered by the new options, and those of removed sessions left out. */
void live_source_commit(struct source *source, struct catalog *catalog);
void live_source_abandon(struct source *source);

/* After this, the options that lost are no longer used. */
void live_source_conclude(struct source *source);

/* Asks for providers to be disabled and our sessions stopped, and returns at once. `next` then
 * hands out every event that Windows delivered, and ends. Any thread, any number of times. */
void live_source_stop(struct source *source);

#endif
