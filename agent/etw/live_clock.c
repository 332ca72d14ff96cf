#include "etw/live_clock.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "etw/api.h"

enum { READINGS = 3 };

/* A smaller change is left alone, so that noise does not move exported times back and forth. */
#define TOLERANCE_NS NS_PER_MS

struct reading {
    int64_t stamp;
    int64_t unix_ns;
};

static int64_t to_unix_ns(int64_t filetime)
{
    static const struct event_clock wall = {FILETIME_UNIX_EPOCH, 0, NS_PER_SECOND / 100, 1};
    return event_clock_time(&wall, filetime);
}

/* The thread can be put aside between the two clocks, so the quickest of a few readings counts. */
static struct reading read_both(void)
{
    struct reading best = {0};
    int64_t shortest = INT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        int64_t before = etw_counter();
        int64_t filetime = etw_filetime();
        int64_t ticks = etw_counter() - before;
        if (ticks < shortest) {
            shortest = ticks;
            best = (struct reading){before + ticks / 2, to_unix_ns(filetime)};
        }
    }
    return best;
}

bool live_clock_init(struct live_clock *clock, struct error *err)
{
    int64_t hz = etw_counter_hz();
    if (hz < 1 || hz > EVENT_CLOCK_MAX_HZ) {
        return error_set(err, ERROR_KIND_IO,
                         "the performance counter runs at %" PRId64 " Hz, which is out of range",
                         hz);
    }
    struct reading origin = read_both();
    clock->counter = (struct event_clock){origin.stamp, origin.unix_ns, hz, hz};
    clock->wall_offset_ns = 0;
    return true;
}

void live_clock_renew(struct live_clock *clock)
{
    struct reading reading = read_both();
    int64_t offset =
        timestamp_subtract(reading.unix_ns, event_clock_time(&clock->counter, reading.stamp));
    int64_t change = timestamp_subtract(offset, clock->wall_offset_ns);
    if (change > TOLERANCE_NS || change < -TOLERANCE_NS) {
        clock->wall_offset_ns = offset;
    }
}

int64_t live_clock_now(const struct live_clock *clock)
{
    return event_clock_time(&clock->counter, etw_counter());
}

int64_t live_clock_from_filetime(const struct live_clock *clock, int64_t filetime)
{
    /* The offset may date from before a correction, and one time far ahead would time out every
     * span. */
    int64_t time_ns = timestamp_subtract(to_unix_ns(filetime), clock->wall_offset_ns);
    int64_t now_ns = live_clock_now(clock);
    return time_ns < now_ns ? time_ns : now_ns;
}
