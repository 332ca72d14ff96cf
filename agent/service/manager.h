/* manager.h: what an administrator asks of Windows' service manager. Off Windows all of it fails.
 */
#ifndef SERVICE_MANAGER_H
#define SERVICE_MANAGER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define SERVICE_NAME "etwmeter"

enum manager_state {
    MANAGER_ABSENT,
    MANAGER_STOPPED,
    MANAGER_STARTING,
    MANAGER_RUNNING,
    MANAGER_STOPPING,
};

struct manager_status {
    enum manager_state state;
    uint32_t pid;
    char failure[768]; /* Why it last stopped by itself; empty if it did not. */
};

/* %ProgramData%\etwmeter, as Windows and not the environment has it. */
bool manager_find_home(char *path, size_t size, struct error *err);

bool manager_find_program(char *path, size_t size, struct error *err);

/* Registers `program` as the service and as a source of the Event Log. An existing service is
 * pointed at it, and keeps all its other settings. */
bool manager_install(const char *program, struct error *err);

/* An absent service is no failure. */
bool manager_uninstall(struct error *err);

/* Both only ask: the service takes its time. Being there already is no failure. */
bool manager_start(struct error *err);
bool manager_stop(struct error *err);

bool manager_query(struct manager_status *status, struct error *err);

/* For the service itself: leaves the reason that manager_query reports. */
void manager_note_failure(const char *reason);

#endif
