#include "doctor/census.h"

#include "base/text.h"
#include "etw/ownership.h"

/* Those whose sessions end with their command. */
static const enum session_role roles[] = {SESSION_ROLE_RUN, SESSION_ROLE_DUMP, SESSION_ROLE_RECORD};

struct taking {
    struct census *census;
    struct census_session **end;
    bool was_locked[COUNT_OF(roles)];
    bool lacks_memory;
};

static void add_session(void *context, const char *name, const struct etw_session *session)
{
    struct taking *taking = context;
    struct census *census = taking->census;
    const char *copy = arena_strdup(&census->arena, name);
    struct census_session *entry = copy == NULL ? NULL : arena_alloc(&census->arena, sizeof *entry);
    if (entry == NULL) {
        taking->lacks_memory = true;
        return;
    }
    *entry = (struct census_session){
        .name = copy,
        .logger_id = (uint16_t)session->handle,
        .is_real_time = (session->mode & ETW_MODE_REAL_TIME) != 0,
        .is_system_logger =
            (session->mode & ETW_MODE_SYSTEM_LOGGER) != 0 || ownership_is_legacy_name(name),
        .is_agents = ownership_is_ours(SESSION_ROLE_RUN, name, session),
        .losses = (uint64_t)session->events_lost + session->realtime_buffers_lost,
    };
    /* A command may start or end during the listing, so its lock is tried before and after. */
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        entry->is_leftover |= !taking->was_locked[i] &&
                              ownership_is_ours(roles[i], name, session) &&
                              !ownership_is_locked(roles[i]);
    }
    census->count++;
    census->system_loggers += entry->is_system_logger;
    *taking->end = entry;
    taking->end = &entry->next;
}

uint32_t census_take(struct census *census)
{
    struct taking taking = {.census = census, .end = &census->sessions};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        taking.was_locked[i] = ownership_is_locked(roles[i]);
    }
    uint32_t code = etw_list(add_session, &taking);
    if (taking.lacks_memory) {
        return ETW_NO_MEMORY;
    }
    return code == ETW_MORE_DATA ? ETW_OK : code;
}

void census_deinit(struct census *census)
{
    arena_deinit(&census->arena);
}

const struct census_session *census_find(const struct census *census, const char *name)
{
    const struct census_session *session = census->sessions;
    while (session != NULL && !text_equal_nocase(session->name, name)) {
        session = session->next;
    }
    return session;
}

const struct census_session *census_find_logger(const struct census *census, uint16_t logger_id)
{
    const struct census_session *session = census->sessions;
    while (session != NULL && session->logger_id != logger_id) {
        session = session->next;
    }
    return session;
}
