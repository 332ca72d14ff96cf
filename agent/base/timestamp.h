/* timestamp.h: times as nanoseconds since 1970 in UTC, which reach from 1678 to 2262. */
#ifndef BASE_TIMESTAMP_H
#define BASE_TIMESTAMP_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)

/* 1970 as a FILETIME, which counts 100 ns since 1601. */
#define FILETIME_UNIX_EPOCH INT64_C(116444736000000000)

enum { TIMESTAMP_TEXT_SIZE = 29 };

int64_t timestamp_now(void);

/* False if the time is out of range, as the common "unset" value 0 is. */
bool timestamp_from_filetime(uint64_t filetime, int64_t *unix_ns);

/* Sums and differences that stop at the ends of the range, for times from untrusted input. */
static inline int64_t timestamp_add(int64_t a, int64_t b)
{
    int64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) {
        return b > 0 ? INT64_MAX : INT64_MIN;
    }
    return sum;
}

static inline int64_t timestamp_subtract(int64_t a, int64_t b)
{
    int64_t difference = 0;
    if (__builtin_sub_overflow(a, b, &difference)) {
        return b < 0 ? INT64_MAX : INT64_MIN;
    }
    return difference;
}

/* As 2011-01-23T22:07:27.2257591Z. Returns `out`. */
char *timestamp_format(int64_t unix_ns, char out[TIMESTAMP_TEXT_SIZE]);

#endif
