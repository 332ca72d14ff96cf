#include "base/timestamp.h"

#include <string.h>
#include <uv.h>

#include "base/digits.h"

enum { TICKS_PER_SECOND = 10000000, SECONDS_PER_DAY = 86400, FIRST_YEAR = 1601 };

int64_t timestamp_now(void)
{
    uv_timeval64_t now = {0};
    (void)uv_gettimeofday(&now);
    return now.tv_sec * NS_PER_SECOND + (int64_t)now.tv_usec * 1000;
}

bool timestamp_from_filetime(uint64_t filetime, int64_t *unix_ns)
{
    return filetime <= INT64_MAX &&
           !__builtin_mul_overflow((int64_t)filetime - FILETIME_UNIX_EPOCH, 100, unix_ns);
}

static int64_t days_before(int64_t years)
{
    return years * 365 + years / 4 - years / 100 + years / 400;
}

static void put_digits(char *out, size_t count, int64_t number)
{
    digits_write(out, count, (uint64_t)number);
}

char *timestamp_format(int64_t unix_ns, char out[TIMESTAMP_TEXT_SIZE])
{
    /* Counting from 1601 keeps every term positive and starts a cycle of leap years. */
    int64_t ticks = unix_ns / 100 - (unix_ns % 100 < 0) + FILETIME_UNIX_EPOCH;
    int64_t second = ticks / TICKS_PER_SECOND % SECONDS_PER_DAY;
    int64_t day = ticks / TICKS_PER_SECOND / SECONDS_PER_DAY;
    int64_t years = day * 400 / 146097 - 1; /* So many days have 400 years. */
    while (days_before(years + 1) <= day) {
        years++;
    }
    day -= days_before(years);
    int64_t february = days_before(years + 1) - days_before(years) - 365 + 28;
    const int64_t lengths[] = {31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int month = 0;
    while (month < 11 && day >= lengths[month]) {
        day -= lengths[month++];
    }
    memcpy(out, "0000-00-00T00:00:00.0000000Z", TIMESTAMP_TEXT_SIZE);
    put_digits(out, 4, FIRST_YEAR + years);
    put_digits(out + 5, 2, month + 1);
    put_digits(out + 8, 2, day + 1);
    put_digits(out + 11, 2, second / 3600);
    put_digits(out + 14, 2, second / 60 % 60);
    put_digits(out + 17, 2, second % 60);
    put_digits(out + 20, 7, ticks % TICKS_PER_SECOND);
    return out;
}
