/* session_options.h: how one live session is to be run, and the memory that this takes. */
#ifndef ETW_SESSION_OPTIONS_H
#define ETW_SESSION_OPTIONS_H

#include "event/subscription.h"

/* The one machine-wide system logger of old. Names ignore case. */
#define SESSION_LEGACY_KERNEL_NAME "NT Kernel Logger"

enum {
    SESSION_MAX_NAME_BYTES = 1000,
    SESSION_MIN_BUFFER_BYTES = 4 * 1024,
    SESSION_MAX_BUFFER_BYTES = 16 * 1024 * 1024,
    SESSION_BUFFERS_PER_CPU = 2,                /* Windows raises any lower minimum to this. */
    SESSION_BRIEF_RING_BYTES = 4 * 1024 * 1024, /* The queue of a NAME-config logger. */
};

/* The command that a session belongs to. The numbers are part of its GUID, and never change. */
enum session_role {
    SESSION_ROLE_RUN,
    SESSION_ROLE_DUMP,
    SESSION_ROLE_RECORD,
    SESSION_ROLE_BOOT,
    SESSION_ROLE_DOCTOR,
};

struct session_options {
    const char *name;       /* As Windows knows it; UTF-8. */
    bool attach;            /* Someone else's session: only read, never changed or stopped. */
    bool is_system_logger;  /* Implied by SESSION_LEGACY_KERNEL_NAME. */
    enum session_role role; /* The same for all sessions of a process. */

    /* 0 gives the default. Windows counts in whole KiB and whole seconds, so both round up. */
    uint64_t buffer_bytes;
    uint32_t min_buffers;
    uint32_t max_buffers;
    int64_t flush_ns;

    const struct session_subscription *subscription;
};

struct session_sizes {
    uint32_t buffer_kib;
    uint32_t min_buffers;
    uint32_t max_buffers;
    uint32_t flush_seconds;
    size_t ring_bytes; /* The agent's own queue; a power of two. */
};

/* The options with their defaults filled in, for a host with so many logical CPUs. */
struct session_sizes session_options_sizes(const struct session_options *options, uint32_t cpus);

#endif
