/* explain_plan.h: what a configuration asks of a host, and the most that it can cost. */
#ifndef CLI_EXPLAIN_PLAN_H
#define CLI_EXPLAIN_PLAN_H

#include "base/buffer.h"
#include "etw/session_options.h"
#include "rules/program.h"
#include "setup/setup.h"

enum { EXPLAIN_MAX_RIGHTS = 7 };

/* Series are counted as Prometheus does: a histogram's buckets, sum and count are one each. */
struct explain_cost {
    uint64_t series;
    uint64_t steady_series; /* While no place of a `top` changes hands. */
    uint64_t memory_bytes;
};

struct explain_session {
    const struct config_session *config;
    const struct session_subscription *subscription;
    const char *kind; /* "user", "kernel", "attached" or "ring". */
    struct session_sizes sizes;
};

struct explain_right {
    const char *name;
    const char *purpose;
    bool needs_administrator; /* By default, only they and LocalSystem have it. */
};

struct explain_plan {
    const struct setup *setup;
    uint32_t cpus;
    struct explain_session sessions[COVERAGE_MAX_SESSIONS + FLIGHT_RING_COUNT];
    size_t session_count;
    struct config_session rings[FLIGHT_RING_COUNT]; /* Their names. */
    struct explain_right rights[EXPLAIN_MAX_RIGHTS];
    size_t right_count;

    struct explain_cost *metrics; /* By index. */
    struct explain_cost of_packs; /* Its series are held to the limit, its memory is not. */
    uint64_t own_series;
    uint64_t queue_bytes;
    uint64_t buffer_bytes;
    uint64_t total_bytes;
    struct arena arena;
};

/* Borrows `setup`. Call explain_plan_deinit also after a failure. */
bool explain_plan_init(struct explain_plan *plan, const struct setup *setup, uint32_t cpus,
                       struct error *err);
void explain_plan_deinit(struct explain_plan *plan);

/* A metric that several packs feed counts in each. NULL gives all packs. */
struct explain_cost explain_plan_cost(const struct explain_plan *plan, const struct pack *pack);

bool explain_plan_feeds(const struct explain_plan *plan, const struct pack *pack,
                        const struct metric_def *metric);

/* "counter", "updown", "gauge" or "histogram". */
const char *explain_plan_type_name(enum metric_type type);

/* The names of the bits of enum extended_data. */
extern const char *const explain_extended_names[4];

/* explain_text.c, explain_json.c */
void explain_write_text(const struct explain_plan *plan, struct buffer *out);
void explain_write_json(const struct explain_plan *plan, struct buffer *out);

#endif
