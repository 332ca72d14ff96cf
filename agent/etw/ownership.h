/* ownership.h: which sessions are ours, and starting and stopping only those. Windows records no
 * owner, so ours have a GUID that follows from their name and role. The legacy kernel logger's GUID
 * is fixed, so a note on the host holds the fingerprint of the run that we started.
 *
 * The caller holds the machine-wide lock of a role, and "ours" means of that role: any such session
 * that it does not run is an orphan. */
#ifndef ETW_OWNERSHIP_H
#define ETW_OWNERSHIP_H

#include "base/error.h"
#include "etw/api.h"
#include "etw/session_options.h"

bool ownership_lock(enum session_role role, void **lock, struct error *err);

/* Takes a free lock for an instant, which ownership_lock in another process waits out. */
bool ownership_is_locked(enum session_role role);

bool ownership_is_ours(enum session_role role, const char *name, const struct etw_session *session);

bool ownership_is_legacy_name(const char *name);

struct guid ownership_guid(enum session_role role, const char *name);

/* Stops every session of ours, except those that `sessions` attaches to. */
void ownership_stop_orphans(enum session_role role, const struct session_options *sessions,
                            size_t count);

/* Starts a session in place of any orphan. `session` gives the settings but the GUID, and then
 * holds what Windows made of them. Returns Windows' code, and fills `err` unless that is ETW_OK. */
uint32_t ownership_start(enum session_role role, const char *name, struct etw_session *session,
                         uint64_t *handle, struct error *err);

/* Stops the session of that name if it is ours, and returns whether it did. Then `last` has its
 * final statistics. */
bool ownership_stop(enum session_role role, const char *name, struct etw_session *last);

#endif
