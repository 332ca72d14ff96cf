/* rig.h: a pack, an engine and made-up events, for the tests of this folder. There is one rig at a
 * time. Its manifest defines the provider Test, which a pack's text knows as `t`:
 *
 *     1  N (u32), S (UTF-16 text)
 *     2  version 0: N; version 1: Extra (u32), N
 *     3  Count (u16), Items (an array of that many u32) */
#ifndef RULES_RIG_H
#define RULES_RIG_H

#include <math.h>

#include "rules/engine.h"
#include "support/payload.h"

#define RIG_START_NS INT64_C(1704067200000000000)

extern const struct guid rig_provider;

struct rig {
    struct engine_options options;
    struct span_batch spans;
    struct log_batch logs;
    struct error err;
    struct catalog *catalog;
    struct ruleset *rules;
    struct engine *engine;
    struct snapshot *snapshot;
    int64_t now_ns; /* Since RIG_START_NS. Events are sent at this time. */
};

extern struct rig rig;

/* `text` is the pack from its third line on, after its name and, unless it has them, providers. */
bool rig_try_open(const char *text);
void rig_open(const char *text);
void rig_open_built_in(const char *name, const char *setting);
void rig_close(void);

/* Fills in what `event` leaves out: the provider Test, the clock, the time and the pointer size. */
void rig_send(struct event event, struct payload payload);
void rig_send_test(uint32_t n, const char *s);

/* The sum of a metric's series whose labels include all of "key=value key=value". A histogram gives
 * its count, or its sum with the name followed by ":sum". */
double rig_read(const char *name, const char *labels);
size_t rig_count_series(const char *name);

/* To the nanosecond, or the billionth. */
#define assert_metric(name, labels, expected) \
    assert_int_equal(llround(rig_read(name, labels) * 1e9), llround((expected)*1e9))

#endif
