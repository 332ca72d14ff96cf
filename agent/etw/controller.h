/* controller.h: the sessions of a live source, and the thread that looks after them. That thread
 * does all that can block in Windows. */
#ifndef ETW_CONTROLLER_H
#define ETW_CONTROLLER_H

#include "etw/live_source.h"
#include "etw/lookup.h"
#include "etw/session.h"

/* The brief system logger that gets the hardware configuration for a session. */
struct config_logger {
    struct session *session; /* NULL if it is not wanted. */
    struct session_subscription subscription;
    char name[SESSION_MAX_NAME_BYTES + sizeof "-config"];
};

struct controller {
    struct live_clock clock;
    struct lookup lookup;
    struct wakeup reader;     /* Raised when the reading thread has something to do. */
    struct session *sessions; /* Those of the options, in order, and then the brief ones. */
    size_t session_count;
    struct config_logger config_loggers[LIVE_MAX_SESSIONS];
    atomic_bool has_finished; /* Nothing more will reach an inbox. */

    void *lock;
    struct wakeup wakeup;
    uv_thread_t thread;
    bool has_thread;
    atomic_bool should_stop;
    atomic_bool should_exit;
};

/* `controller` must be zeroed, and must be closed even after a failure. */
bool controller_open(struct controller *controller, const struct live_options *options,
                     struct catalog *catalog, struct error *err);

/* Returns at once. Any thread. */
void controller_stop(struct controller *controller);

/* Stops it, and waits for that. */
void controller_close(struct controller *controller);

#endif
