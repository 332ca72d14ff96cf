/* live_state.h: what the files that implement live.h share. */
#ifndef LIVE_LIVE_STATE_H
#define LIVE_LIVE_STATE_H

#include "etw/live_source.h"
#include "runtime/pipeline.h"
#include "service/control.h"

struct live {
    struct reloader *reloader;
    struct pipeline pipeline;
    struct coverage *coverage;
    struct coverage *narrowed; /* If not NULL, what the sessions ask for since a pack was shed. */
    bool owes_narrowing;
    struct source *source;
    struct flight *flight;
    struct control *control; /* NULL if the pipe could not be made. */
    bool owes_reload_answer;
    bool is_stopping;
    int64_t next_health_ns;
};

/* live.c */

/* Starts everything. `live` must not move, and must be closed even after a failure. Its `control`
 * is the caller's to close before that. */
bool live_open(struct live *live, const struct reloader_options *options, struct error *err);
void live_close(struct live *live);

/* Returns SOURCE_STEP_EVENT if there may be more at once. */
enum source_step live_handle_turn(struct live *live, struct error *err);

/* Handles events and exports for a moment. */
enum source_step live_take_turn(struct live *live, struct error *err);

/* live_sessions.c */

bool live_open_sessions(struct live *live, const struct setup *setup, struct error *err);
void live_reload_if_due(struct live *live);
void live_keep_cpu_limit(struct live *live);

/* live_commands.c: answers a request on the pipe, if one waits and its answer is ready. */
void live_serve_command(struct live *live);

#endif
