/* census.h: the sessions that ran at one moment, and whose they are. It is one listing, and queries
 * no session: a query might clear counters that the agent has yet to read. */
#ifndef DOCTOR_CENSUS_H
#define DOCTOR_CENSUS_H

#include "base/arena.h"
#include "etw/api.h"
#include "etw/session_options.h"

struct census_session {
    const char *name;
    uint16_t logger_id;
    bool is_real_time;
    bool is_system_logger;
    bool is_agents;   /* It belongs to the service or to `run`, alive or not. */
    bool is_leftover; /* It is etwmeter's, and its command has ended. */
    uint64_t losses;  /* Of events and of buffers. */
    struct census_session *next;
};

struct census {
    struct arena arena;
    struct census_session *sessions;
    size_t count;
    size_t system_loggers;
};

/* Fills a zeroed census, which needs census_deinit after a failure too. Returns Windows' code. */
uint32_t census_take(struct census *census);
void census_deinit(struct census *census);

/* NULL if there is none. */
const struct census_session *census_find(const struct census *census, const char *name);
const struct census_session *census_find_logger(const struct census *census, uint16_t logger_id);

#endif
