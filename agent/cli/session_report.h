/* session_report.h: running sessions as text. A zeroed report is empty. */
#ifndef CLI_SESSION_REPORT_H
#define CLI_SESSION_REPORT_H

#include "base/buffer.h"
#include "etw/api.h"
#include "schema/catalog.h"

struct session_report {
    struct catalog *catalog; /* For the names of providers. */
    struct buffer sessions;
    struct buffer enabled; /* From registrations_list_enabled. */
};

/* An etw_session_visitor. */
void session_report_add(void *report, const char *name, const struct etw_session *session);

/* A line for each session. */
void session_report_write_list(const struct session_report *report, struct buffer *out);

/* All settings, statistics and providers, for people and for programs. */
void session_report_write_details(const struct session_report *report, struct buffer *out);
void session_report_write_json(const struct session_report *report, struct buffer *out);

void session_report_deinit(struct session_report *report);

#endif
