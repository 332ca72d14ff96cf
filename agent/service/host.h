/* host.h: this process as the service that Windows has started. */
#ifndef SERVICE_HOST_H
#define SERVICE_HOST_H

#include "base/error.h"
#include "base/log.h"

/* Tells the service manager that the service runs, and only then calls `body`, on another thread.
 * Its result is the service's exit code, and with any but 0 Windows starts the service again.
 * Fails if the service manager did not start this process. */
bool host_run(int (*body)(void), struct error *err);

/* Whether a stop or a shutdown has been asked for. Any thread; false outside the service. */
bool host_is_stopping(void);

/* Writes to the Application log. Any thread. */
void host_report(enum log_level level, const char *message);

#endif
