/* writer.h: Windows' calls for writing events, in portable types. As in api.h, a uint32_t result is
 * a Win32 error code, and on other systems ETW_NOT_SUPPORTED. Any thread. */
#ifndef ETW_WRITER_H
#define ETW_WRITER_H

#include "etw/api.h"

enum { WRITER_MAX_PARTS = 8, WRITER_TRACELOGGING_CHANNEL = 11 };

/* Laid out as EVENT_DESCRIPTOR. */
struct writer_descriptor {
    uint16_t id;
    uint8_t version;
    uint8_t channel;
    uint8_t level;
    uint8_t opcode;
    uint16_t task;
    uint64_t keywords;
};

/* Windows' own numbers. A TraceLogging event starts with its traits and then its metadata. */
enum writer_part_type { WRITER_DATA, WRITER_METADATA, WRITER_TRAITS };

struct writer_part {
    const void *bytes;
    size_t size;
    enum writer_part_type type;
};

uint32_t writer_register(const struct guid *provider, uint64_t *handle);

/* Once, before the first TraceLogging event. */
uint32_t writer_set_traits(uint64_t handle, const void *traits, size_t size);

/* It also succeeds if no session listens. */
uint32_t writer_write(uint64_t handle, const struct writer_descriptor *descriptor,
                      const struct guid *activity, const struct writer_part *parts, size_t count);

void writer_unregister(uint64_t handle);

#endif
