/* doctor.h: examines whether the agent can work on this host. It changes nothing that outlasts it,
 * and works beside a running agent. One examination at a time in a process. */
#ifndef DOCTOR_DOCTOR_H
#define DOCTOR_DOCTOR_H

#include "config/config.h"
#include "doctor/verdicts.h"

struct doctor_request {
    const struct config *config; /* It has `findings`, with the mistakes that were met so far. */
    const char *path;            /* Of its file, or NULL. */
    bool is_for_service;         /* The file is the service's. */
};

/* Meanwhile the log's warnings become verdicts. */
void doctor_examine(const struct doctor_request *request, struct verdicts *verdicts);

#endif
