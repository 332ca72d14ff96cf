/* flight_plan.h: what the flight recorder is to record, and within which limits. A plan borrows
 * nothing and never changes, so any thread may hold it, also past a reload. */
#ifndef FLIGHT_FLIGHT_PLAN_H
#define FLIGHT_FLIGHT_PLAN_H

#include <stdatomic.h>

#include "config/config.h"
#include "etw/session_options.h"

#define FLIGHT_SESSION_NAME "etwmeter-flight"

enum { FLIGHT_USER, FLIGHT_KERNEL, FLIGHT_RING_COUNT };
enum { FLIGHT_BUFFER_BYTES = 64 * 1024, FLIGHT_RUNDOWN_MIB = 32 };
enum { FLIGHT_FLAGS_THAT_NAME = 0x1 | 0x2 | 0x4 }; /* Processes, threads and images. */

struct flight_plan {
    struct arena arena;
    atomic_uint holders;
    struct session_options rings[FLIGHT_RING_COUNT]; /* One that is idle has no subscription. */
    struct session_subscription subscriptions[FLIGHT_RING_COUNT];
    const char *folder;
    int64_t interval_ns;
    uint64_t keep;
    uint64_t max_disk_bytes;
};

/* Sets `*plan`, to NULL if the configuration has no recorder. */
bool flight_plan_create(struct flight_plan **plan, const struct config *config,
                        const struct coverage *coverage, struct catalog *catalog,
                        struct error *err);

/* Both accept NULL. The last release destroys it. */
struct flight_plan *flight_plan_hold(struct flight_plan *plan);
void flight_plan_release(struct flight_plan *plan);

/* The most that one capture takes on disk, on a host with so many logical CPUs. */
uint64_t flight_plan_capture_bytes(const struct flight_plan *plan, uint32_t cpus);

/* Whether a ring that was started for one plan serves the other. */
bool flight_plan_same_ring(const struct flight_plan *a, const struct flight_plan *b, size_t ring);

#endif
