/* service.h: the live agent as the Windows service: its files, its log and its run. */
#ifndef LIVE_SERVICE_H
#define LIVE_SERVICE_H

#include "service/trust.h"

struct service_paths {
    char home[TRUST_MAX_PATH - 32];
    char config[TRUST_MAX_PATH];
    char log_folder[TRUST_MAX_PATH];
    char log[TRUST_MAX_PATH];
};

bool service_find_paths(struct service_paths *paths, struct error *err);

/* Makes the folders that are missing, and refuses any that others can write. */
bool service_prepare_folders(const struct service_paths *paths, struct error *err);

/* Returns when the service has stopped. Its own failures go to its log, not to `err`. */
bool service_run(struct error *err);

#endif
