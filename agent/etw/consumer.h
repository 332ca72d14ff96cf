/* consumer.h: the thread that Windows delivers one session's events on. For the control thread. */
#ifndef ETW_CONSUMER_H
#define ETW_CONSUMER_H

#include "etw/inbox.h"

/* A zeroed one is not running. */
struct consumer {
    struct etw_consumer etw;
    uv_thread_t thread;
    bool is_running; /* It has been started, and not yet joined. */
    bool is_closed;
    atomic_bool has_ended;
    uint32_t result; /* Once it has ended. */
};

uint32_t consumer_start(struct consumer *consumer, const char *name, struct inbox *inbox);

/* Makes it end although the session goes on. What Windows has queued is still delivered. */
void consumer_cancel(struct consumer *consumer);

/* Waits for it to end, so it must have ended or been cancelled. Accepts one that is not running. */
void consumer_join(struct consumer *consumer);

#endif
