/* live_state.h: what the files that implement live.h share. */
#ifndef RUNTIME_LIVE_STATE_H
#define RUNTIME_LIVE_STATE_H

#include "etw/live_source.h"
#include "runtime/pipeline.h"
#include "service/control.h"

struct live {
    struct reloader *reloader;
    struct pipeline pipeline;
    struct coverage *coverage;
    struct source *source;
    struct flight *flight;
    struct control *control; /* NULL if the pipe could not be made. */
    bool owes_reload_answer;
    bool is_stopping;
    int64_t next_health_ns;
};

/* live_commands.c: answers a request on the pipe, if one waits and its answer is ready. */
void live_serve_command(struct live *live);

#endif
