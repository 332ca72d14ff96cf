/* service_install.h: puts the service on a host, with its first configuration. */
#ifndef CLI_SERVICE_INSTALL_H
#define CLI_SERVICE_INSTALL_H

#include "cli/command.h"

/* It changes no file that exists, so it also serves an upgrade or a repair. */
bool service_install(const struct invocation *invocation, struct error *err);

#endif
