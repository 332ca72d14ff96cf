#include "event/clock.h"

#include "base/timestamp.h"

enum { FILETIME_HZ = 10000000 };

static inline int64_t multiply(int64_t number, int64_t factor)
{
    int64_t product = 0;
    if (__builtin_mul_overflow(number, factor, &product)) {
        return number < 0 ? INT64_MIN : INT64_MAX;
    }
    return product;
}

/* Rounds down. Whole seconds are scaled apart from the rest, whose product then always fits. */
static int64_t rescale(int64_t ticks, int64_t from_hz, int64_t to_hz)
{
    int64_t seconds = ticks / from_hz;
    int64_t rest = ticks % from_hz;
    if (rest < 0) {
        seconds--;
        rest += from_hz;
    }
    return timestamp_add(multiply(seconds, to_hz), rest * to_hz / from_hz);
}

int64_t event_clock_time(const struct event_clock *clock, int64_t stamp)
{
    int64_t elapsed = timestamp_subtract(stamp, clock->origin_stamp);
    if (clock->stamp_hz != FILETIME_HZ) {
        elapsed = rescale(elapsed, clock->stamp_hz, FILETIME_HZ);
    }
    return timestamp_add(clock->origin_unix_ns, multiply(elapsed, 100));
}

int64_t event_clock_ticks(const struct event_clock *clock, int64_t ticks)
{
    return rescale(ticks, clock->counter_hz, NS_PER_SECOND);
}
