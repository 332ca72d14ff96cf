/* flight_rings.h: the flight recorder's sessions. One thread makes these calls, which can block,
 * while the process holds the lock of SESSION_ROLE_RUN. */
#ifndef FLIGHT_FLIGHT_RINGS_H
#define FLIGHT_FLIGHT_RINGS_H

#include "etw/recorder.h"
#include "flight/flight_folder.h"
#include "flight/flight_plan.h"

/* A zeroed one has no rings. */
struct flight_rings {
    struct flight_ring {
        struct flight_plan *plan; /* NULL if the ring is not wanted. */
        struct recorder recorder;
        struct backoff retry;
        int64_t started_ns;
        bool has_warned;
    } rings[FLIGHT_RING_COUNT];
    bool owes_rundown_stop;
};

/* Stops the rings that `plan` does not have as they are; NULL stops all. */
void flight_rings_follow(struct flight_rings *rings, struct flight_plan *plan);

enum flight_health { FLIGHT_DOWN, FLIGHT_LACKING, FLIGHT_UP };

/* Starts what is not running. To be called about once a second. */
enum flight_health flight_rings_supervise(struct flight_rings *rings);

/* False if there is no main file. With `*is_whole` cleared, `err` says what else is missing. */
bool flight_rings_save(struct flight_rings *rings, const struct flight_folder *folder,
                       int64_t second, bool *is_whole, struct error *err);

#endif
