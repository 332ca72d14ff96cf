/* The simulated clocks. The host computes the same from the same page and the same real clock. */
#include "shim.h"

enum { FILETIME_HZ = 10000000, FILETIME_PER_MS = 10000 };

static int64_t rescale(int64_t ticks, int64_t from_hz, int64_t to_hz)
{
    return ticks / from_hz * to_hz + ticks % from_hz * to_hz / from_hz;
}

static int64_t now(void)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static int64_t latest;

    /* The host writes the skew first, so a raised ceiling is never seen with an old skew. */
    FILETIME time;
    GetSystemTimePreciseAsFileTime(&time);
    int64_t ceiling = page->ceiling;
    int64_t real = (int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
    int64_t ticks = rescale(real - page->real_origin, FILETIME_HZ, page->frequency) + page->skew;
    ticks = ticks < ceiling ? ticks : ceiling;

    AcquireSRWLockExclusive(&lock);
    ticks = latest = ticks > latest ? ticks : latest;
    ReleaseSRWLockExclusive(&lock);
    return ticks;
}

static int64_t uptime(void)
{
    return rescale(now(), page->frequency, FILETIME_HZ);
}

BOOL WINAPI clock_counter(LARGE_INTEGER *counter)
{
    counter->QuadPart = now();
    return TRUE;
}

BOOL WINAPI clock_frequency(LARGE_INTEGER *frequency)
{
    frequency->QuadPart = page->frequency;
    return TRUE;
}

void WINAPI clock_wall(FILETIME *time)
{
    int64_t wall = page->wall_origin + uptime();
    *time = (FILETIME){.dwLowDateTime = (DWORD)wall, .dwHighDateTime = (DWORD)(wall >> 32)};
}

BOOL WINAPI clock_unbiased(ULONGLONG *time)
{
    *time = (ULONGLONG)(uptime() - page->slept);
    return TRUE;
}

ULONGLONG WINAPI clock_tick_count(void)
{
    return (ULONGLONG)(uptime() / FILETIME_PER_MS);
}
