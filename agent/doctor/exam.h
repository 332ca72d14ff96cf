/* exam.h: what the doctor's checks share. Each check has a file, and adds its own verdicts. */
#ifndef DOCTOR_EXAM_H
#define DOCTOR_EXAM_H

#include "doctor/doctor.h"
#include "etw/session_options.h"
#include "record/interrupt.h"
#include "setup/setup.h"

#define DOCTOR_SESSION "etwmeter-doctor"

/* The doctor's own, but for its subscription. */
extern const struct session_options exam_small_session;

struct exam {
    struct verdicts *verdicts;
    bool is_for_service;
    const struct setup *setup; /* NULL if the configuration is wrong. */
    bool has_agent;            /* The service or a `run` is at work, */
    uint32_t agent_pid;        /* as this process; 0 if it does not tell. */
    struct interrupt interrupt;
};

/* service.c. The first also looks for the agent. */
void exam_service(struct exam *exam);
void exam_folders(const struct exam *exam);

/* port.c and otlp.c. Both need the setup, and the libraries held open. */
void exam_port(const struct exam *exam);
void exam_otlp(const struct exam *exam);

/* certificates.c. Of a chain the first certificate to expire counts, of authorities the last. */
enum certificate_use { CERTIFICATE_CHAIN, CERTIFICATE_AUTHORITIES };
void exam_certificate(const struct exam *exam, const char *name, const char *pem,
                      enum certificate_use use);

/* Accepts NULL for `path`. */
void exam_certificate_file(const struct exam *exam, const char *path, enum certificate_use use);

/* sessions.c: rights, slots, leftovers and providers. Returns whether a session can be started. */
bool exam_sessions(const struct exam *exam);

/* Stops whatever session the doctor still has, and says so if one stays. */
void exam_clean_up(const struct exam *exam);

/* self_test.c */
void exam_self_test(struct exam *exam);

#endif
