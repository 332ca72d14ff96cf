/* roster.h: the sessions that one set of options asks for. A roster that follows another shares the
 * sessions that both name. Making and destroying one calls nothing in Windows. */
#ifndef ETW_ROSTER_H
#define ETW_ROSTER_H

#include "etw/live_source.h"
#include "etw/session.h"

struct roster_member {
    struct session *session;
    struct session_options options;
    struct provider_state *providers; /* Those of the options. */
    size_t number;                    /* Of the options that it serves. */
    bool is_new;                      /* The roster before did not have it. */
};

/* The brief system logger that gets the hardware configuration for a session. */
struct config_logger {
    struct roster_member *member; /* NULL if it is not wanted. */
    struct session_subscription subscription;
    char name[SESSION_MAX_NAME_BYTES + sizeof "-config"];
};

struct roster {
    /* Those of the options, in order, and then the brief ones. */
    struct roster_member members[2 * LIVE_MAX_SESSIONS];
    size_t count;
    size_t option_count;
    struct config_logger config_loggers[LIVE_MAX_SESSIONS];
};

struct roster_request {
    const struct live_options *options;
    const struct catalog *catalog;
    const struct roster *before; /* May be NULL. */
    const struct live_clock *clock;
    struct wakeup *reader;
};

/* Refuses a setting that a session of the roster before cannot take while it runs. */
struct roster *roster_create(const struct roster_request *request, struct error *err);

/* NULL if the session is not in it. Accepts a NULL roster. */
const struct roster_member *roster_find(const struct roster *roster, const struct session *session);

/* Frees the sessions that are not in `survivor`, which may be NULL. Those that were opened must
 * have been stopped and drained. Accepts a NULL roster. */
void roster_destroy(struct roster *roster, const struct roster *survivor);

#endif
