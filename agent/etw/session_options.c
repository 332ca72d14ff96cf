#include "etw/session_options.h"

#include "base/timestamp.h"

enum {
    LARGE_HOST_CPUS = 33,
    BURST_KIB = 32 * 1024,
    RING_BYTES = 16 * 1024 * 1024,
};

static uint32_t round_up(uint64_t value, uint64_t unit, uint32_t fallback)
{
    uint64_t units = value / unit + (value % unit != 0);
    if (units == 0) {
        return fallback;
    }
    return units < UINT32_MAX ? (uint32_t)units : UINT32_MAX;
}

struct session_sizes session_options_sizes(const struct session_options *options, uint32_t cpus)
{
    /* The largest events need more than 64 KiB, but every CPU pins buffers of non-paged memory. */
    bool is_large = cpus >= LARGE_HOST_CPUS;
    struct session_sizes sizes = {
        .buffer_kib = round_up(options->buffer_bytes, 1024, is_large ? 64 : 128),
        .min_buffers = options->min_buffers,
        .max_buffers = options->max_buffers,
        .flush_seconds = round_up((uint64_t)options->flush_ns, NS_PER_SECOND, 1),
        .ring_bytes = is_large ? 2 * RING_BYTES : RING_BYTES,
    };
    if (sizes.min_buffers == 0) {
        sizes.min_buffers = SESSION_BUFFERS_PER_CPU * cpus;
        if (sizes.max_buffers != 0 && sizes.max_buffers < sizes.min_buffers) {
            sizes.min_buffers = sizes.max_buffers;
        }
    }
    if (sizes.max_buffers == 0) {
        sizes.max_buffers =
            round_up((uint64_t)sizes.min_buffers + BURST_KIB / sizes.buffer_kib, 1, 1);
    }
    return sizes;
}
