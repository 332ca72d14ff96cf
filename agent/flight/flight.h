/* flight.h: the flight recorder. The engine's thread makes these calls, and all but flight_destroy
 * return at once: a thread of its own runs the sessions and writes the files. */
#ifndef FLIGHT_FLIGHT_H
#define FLIGHT_FLIGHT_H

#include "aggregate/self_metric.h"
#include "flight/flight_plan.h"
#include "service/control.h"

struct flight;

/* It is off, and has no thread, until it is given a plan. */
struct flight *flight_create(struct error *err);

/* Finishes a capture that was granted, and stops the sessions. Accepts NULL. */
void flight_destroy(struct flight *flight);

/* Follows a new plan, or with NULL turns off. A ring that stays the same keeps its events. From the
 * first plan until flight_destroy, the process holds the lock of SESSION_ROLE_RUN. */
void flight_configure(struct flight *flight, struct flight_plan *plan);

/* The hook of engine_options; `context` is the flight. */
const char *flight_trigger(void *context, const char *pack, const char *rule);

/* Takes on the request "capture". This or a later flight_attend answers it. */
void flight_command(struct flight *flight, struct control *control);
void flight_attend(struct flight *flight, struct control *control);

/* Adds the self-metrics, unless it is off. Accepts NULL. */
void flight_report(struct flight *flight, struct self_report *report);

/* The most series that flight_report adds. */
enum { FLIGHT_SERIES = 11 };

#endif
