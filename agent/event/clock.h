/* clock.h: turns a session's raw time stamps into times. */
#ifndef EVENT_CLOCK_H
#define EVENT_CLOCK_H

#include <stdint.h>

struct event_clock {
    int64_t origin_stamp;   /* A raw stamp, */
    int64_t origin_unix_ns; /* and the time that it stands for. */
    int64_t stamp_hz;       /* Raw stamps per second, from 1 to EVENT_CLOCK_MAX_HZ. */
    int64_t counter_hz;     /* The same for the performance counter, whatever the stamps use. */
};

#define EVENT_CLOCK_MAX_HZ INT64_C(9000000000)

/* Nanoseconds since 1970, rounded down to 100 ns as Windows does. Stops at the range's ends. */
int64_t event_clock_time(const struct event_clock *clock, int64_t stamp);

/* Performance counter ticks as nanoseconds. Stops at the range's ends. */
int64_t event_clock_ticks(const struct event_clock *clock, int64_t ticks);

#endif
