/* controller.h: the sessions of a live source, and the thread that looks after them. That thread
 * makes the calls of ETW that can block. */
#ifndef ETW_CONTROLLER_H
#define ETW_CONTROLLER_H

#include "etw/roster.h"

/* The steps of moving to another roster: first the one, and then either of the others. */
enum controller_order {
    CONTROLLER_NO_ORDER,
    CONTROLLER_START_NEW, /* Opens the sessions that only the other roster has. */
    CONTROLLER_STOP_NEW,
    CONTROLLER_CHANGE_OVER, /* Updates the shared sessions, stops the rest, and swaps rosters. */
};

struct controller {
    struct live_clock clock;
    struct wakeup reader;     /* Raised when the reading thread has something to do. */
    atomic_bool has_finished; /* Nothing more will reach an inbox. */

    /* These are the control thread's to change, and only while there is an order. */
    _Atomic enum controller_order order;
    struct roster *roster;
    struct roster *other;
    bool has_failed; /* To start the new sessions. */
    struct error failure;

    void *lock;
    struct wakeup wakeup;
    uv_thread_t thread;
    bool has_thread;
    atomic_bool should_stop;
};

/* `controller` must be zeroed, and must be closed even after a failure. */
bool controller_open(struct controller *controller, const struct live_options *options,
                     const struct catalog *catalog, struct error *err);

/* Returns at once, and `order` is cleared when it has been carried out. None may be given after
 * controller_stop, nor may that come between the steps. */
void controller_give_order(struct controller *controller, enum controller_order order);

/* Returns at once. Any thread. */
void controller_stop(struct controller *controller);

/* Stops it, and waits for that. */
void controller_close(struct controller *controller);

#endif
