/* shim.h: the parts of the simulator's DLL. It decides nothing: it hands each call to the host in
 * the test's process and does what that answers. Any thread may call these. */
#ifndef ETWSIM_SHIM_H
#define ETWSIM_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <windows.h>

/* The file etwsim.page beside the DLL, which the host changes while programs run. */
struct page {
    int64_t port;
    int64_t frequency;
    int64_t real_origin; /* The real FILETIME at which the counter equals `skew`. */
    int64_t skew;
    int64_t ceiling;     /* The counter waits here. */
    int64_t wall_origin; /* The simulated FILETIME at which the counter was 0. */
    int64_t slept;       /* In 100 ns. */
};

extern const volatile struct page *page;

BOOL WINAPI clock_counter(LARGE_INTEGER *counter);
BOOL WINAPI clock_frequency(LARGE_INTEGER *frequency);
void WINAPI clock_wall(FILETIME *time);
BOOL WINAPI clock_unbiased(ULONGLONG *time);
ULONGLONG WINAPI clock_tick_count(void);

enum { LINK_MAX_ARGUMENTS = 8, LINK_MAX_BYTES = 32 * 1024 * 1024 };

/* Returns the host's result, and sets the last error as the host says. */
uint64_t link_call(const char *function, const uint64_t arguments[LINK_MAX_ARGUMENTS]);

_Noreturn void link_die(const char *cause);

/* `bytes` is an EVENT_TRACE_LOGFILEW and then records. Makes the callbacks for one buffer, and
 * returns whether the consumer wants more. */
bool records_deliver(const uint8_t *bytes, size_t size);

/* The same over and over, with the present time as the stamp: `rounds` times, of which
 * `per_second` begin in a second. */
bool records_repeat(const uint8_t *bytes, size_t size, uint32_t rounds, uint32_t per_second);

#endif
