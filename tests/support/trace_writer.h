/* trace_writer.h: writes made-up .etl files. It shares no code with the reader.
 *
 *     struct trace_writer *writer = trace_writer_open("a.etl", &(struct trace_options){0});
 *     trace_writer_add(writer, &(struct trace_record){.provider = &http, .id = 12, .at_ns = 500},
 *                      PAYLOAD(PUT_U64(request), PUT_U16(200)));
 *     assert_true(trace_writer_close(writer));
 *
 * In both structs, a field left at zero takes the default in brackets. */
#ifndef SUPPORT_TRACE_WRITER_H
#define SUPPORT_TRACE_WRITER_H

#include "base/guid.h"
#include "support/payload.h"

/* 2024-01-01T00:00:00Z */
#define TRACE_START_UNIX_NS INT64_C(1704067200000000000)

enum { TRACE_MAX_CPUS = 2048 };

enum trace_clock { TRACE_CLOCK_COUNTER, TRACE_CLOCK_SYSTEM_TIME, TRACE_CLOCK_CYCLES };

struct trace_options {
    enum trace_clock clock;
    int64_t counter_hz;    /* [10 MHz] */
    uint32_t cpu_mhz;      /* [3000] */
    int64_t start_unix_ns; /* [TRACE_START_UNIX_NS] */
    int64_t start_stamp;   /* [an hour's worth] Not for the system time clock. */
    int64_t boot_unix_ns;  /* [an hour before the start] */
    uint8_t pointer_size;  /* [8] */
    uint32_t buffer_size;  /* [64 KiB] A multiple of 8, from 512. */
    uint32_t events_lost;
    uint32_t buffers_lost;
    bool compressed;
    bool windows7;             /* CPU numbers are one byte, with another value beside them. */
    bool never_closed;         /* The header has no end time and no buffer count. */
    uint32_t zeroed_buffers;   /* Unused space at the end of the file. */
    uint32_t circular_buffers; /* After so many the oldest is overwritten. Not with `compressed`. */
};

enum trace_header {
    TRACE_HEADER_EVENT,  /* Manifest and TraceLogging events. */
    TRACE_HEADER_SYSTEM, /* This and the next two are the kernel's: `group` selects the class. */
    TRACE_HEADER_COMPACT,
    TRACE_HEADER_PERFINFO, /* It has no pid or tid. */
    TRACE_HEADER_CLASSIC,  /* With this and the next, `provider` is the class. */
    TRACE_HEADER_INSTANCE,
    TRACE_HEADER_WPP, /* `provider` is the message GUID, `id` the message number. */
};

enum trace_group {
    TRACE_GROUP_DISK_IO = 0x01,
    TRACE_GROUP_PAGE_FAULT = 0x02,
    TRACE_GROUP_PROCESS = 0x03,
    TRACE_GROUP_THREAD = 0x05,
    TRACE_GROUP_TCP_IP = 0x06,
    TRACE_GROUP_UDP_IP = 0x08,
};

struct trace_item {
    uint16_t type;
    struct payload data;
};

struct trace_record {
    enum trace_header header;
    int64_t at_ns; /* Since the start of the trace. Add each CPU's records in time order. */
    uint16_t cpu;
    uint32_t pid;
    uint32_t tid;
    uint8_t pointer_size; /* [the file's] */
    const struct guid *provider;
    uint8_t group;
    uint16_t id;
    uint8_t opcode;
    uint16_t version;
    uint8_t level;

    /* For TRACE_HEADER_EVENT only. */
    uint8_t channel;
    uint16_t task;
    uint64_t keywords;
    const struct guid *activity;
    const struct guid *related;     /* Becomes the first extended item. */
    const struct trace_item *items; /* Further extended items. */
    size_t item_count;
};

/* The logfile header is the file's first record, at time 0. Failure sticks, and the other calls
 * accept a NULL writer, so only the result of trace_writer_close needs checking. */
struct trace_writer *trace_writer_open(const char *path, const struct trace_options *options);

void trace_writer_add(struct trace_writer *writer, const struct trace_record *record,
                      struct payload payload);

/* Writes out a CPU's buffer before it is full. */
void trace_writer_flush(struct trace_writer *writer, uint16_t cpu);

/* The raw stamp of a time, for payloads that hold one. */
int64_t trace_writer_stamp(const struct trace_writer *writer, int64_t at_ns);

/* Releases the writer. False if anything failed, such as a record too large for a buffer. */
bool trace_writer_close(struct trace_writer *writer);

#endif
