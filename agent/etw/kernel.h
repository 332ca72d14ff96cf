/* kernel.h: the flags and stacks of a system logger of ours. For the control thread. */
#ifndef ETW_KERNEL_H
#define ETW_KERNEL_H

#include "etw/api.h"
#include "etw/backoff.h"

enum { KERNEL_FLAG_PROFILE = 0x1000000, KERNEL_FLAG_NO_SYSCONFIG = 0x10000000 };

struct kernel_state {
    const char *name; /* The session's. */
    const struct session_subscription *wanted;
    bool writes_config; /* The hardware configuration, when it stops. */
    uint32_t flags;     /* Those that are on. */
    bool has_stacks;
    uint32_t failure; /* The last one that was logged. */
    struct backoff retry;
};

/* The enabled subscription to the hardware configuration, or NULL. */
struct provider_subscription *kernel_find_config(const struct session_subscription *wanted);

/* Begins a run of the session, and sets `flags` to those that it can be started with. */
void kernel_reset(struct kernel_state *kernel);

/* kernel_maintain then brings about the difference. */
void kernel_change(struct kernel_state *kernel, const char *name,
                   const struct session_subscription *wanted);

/* Whether kernel_repeat_rundown brings events of the class. */
bool kernel_has_rundown(const struct guid *class_guid);

/* Turns on what is still missing, unless it is too early to try again. */
void kernel_maintain(struct kernel_state *kernel, uint64_t session, int64_t now_ns);

/* Makes the kernel list its processes, threads and images again. */
void kernel_repeat_rundown(struct kernel_state *kernel);

/* Whether the class's events, and their stacks, are on as wanted. */
bool kernel_class_works(const struct kernel_state *kernel, const struct guid *class_guid);

/* Whether kernel_maintain has nothing left to do. */
bool kernel_is_complete(const struct kernel_state *kernel);

#endif
