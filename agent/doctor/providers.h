/* providers.h: whether each configured provider can serve the agent. */
#ifndef DOCTOR_PROVIDERS_H
#define DOCTOR_PROVIDERS_H

#include "doctor/census.h"
#include "doctor/exam.h"

/* `handle` is the doctor's own session, in which providers are tried. It needs the setup. */
void providers_examine(const struct exam *exam, const struct census *census, uint64_t handle);

#endif
