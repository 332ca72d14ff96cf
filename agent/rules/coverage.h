/* coverage.h: the live sessions, and the settings of their providers, that give a ruleset its
 * events. What a pack leaves out is derived from its rules. */
#ifndef RULES_COVERAGE_H
#define RULES_COVERAGE_H

#include "base/arena.h"
#include "event/subscription.h"
#include "rules/ruleset.h"

/* The first two of the sessions that a pack_request can name. */
enum { SESSION_DEFAULT, SESSION_KERNEL, COVERAGE_MAX_SESSIONS = 16 };

/* Where one provider of one pack is read. */
struct placement {
    bool is_read;
    uint16_t session;   /* Among the coverage's. */
    size_t provider;    /* Among that session's. */
    bool works;         /* For the runtime to keep up to date. */
    bool lacks_rundown; /* See engine_inherit. */
};

struct coverage {
    struct arena arena;
    /* Only the sessions that have something to do. */
    struct covered_session {
        size_t request; /* Its number in pack_request.session. */
        struct session_subscription subscription;
    } sessions[COVERAGE_MAX_SESSIONS];
    size_t session_count;
    struct placement *placements;
    size_t placement_count;
    unsigned attached;
};

/* `attached` has a bit for each session that is someone else's. Warnings go to the log. Call
 * coverage_deinit also after a failure. */
bool coverage_init(struct coverage *coverage, const struct ruleset *set,
                   const struct catalog *catalog, unsigned attached, struct error *err);
void coverage_deinit(struct coverage *coverage);

/* The sessions and providers of `whole` under the same numbers, asked only for what the rules need
 * that are not paused; `paused` is by rule. Release it with coverage_destroy, which accepts NULL.
 */
struct coverage *coverage_narrow(const struct coverage *whole, const struct ruleset *set,
                                 const struct catalog *catalog, const bool *paused,
                                 struct error *err);
void coverage_destroy(struct coverage *coverage);

#endif
