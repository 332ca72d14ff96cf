#include "etl/logfile_header.h"

#include <inttypes.h>

#include "base/timestamp.h"
#include "etl/record.h"

enum { CLOCK_COUNTER = 1, CLOCK_SYSTEM_TIME = 2, CLOCK_CYCLES = 3 };
enum { MODE_CIRCULAR = 0x2, MODE_SIZE_IN_KIB = 0x2000, MODE_COMPRESSED = 0x4000000 };
enum { FILETIME_HZ = 10000000, TIME_ZONE_BYTES = 176 };

static const struct foreign_format {
    const char *magic;
    const char *advice;
} foreign_formats[] = {
    {"PK\x03\x04", "it is a zip archive; extract the .etl file from it"},
    {"\x1F\x8B\x08", "it is compressed with gzip; unpack it with gunzip"},
    {"\xFD\x37zXZ", "it is compressed with xz; unpack it with xz -d"},
    {"7z\xBC\xAF\x27\x1C", "it is a 7z archive; extract the .etl file from it"},
    {"ElfFile", "it is an event log (.evtx), not an .etl trace; open it with Event Viewer"},
    {"Nettrace", "it is a .NET EventPipe trace (.nettrace), not an .etl trace; "
                 "open it with dotnet-trace or PerfView"},
};

static bool refuse_foreign(const uint8_t *bytes, size_t length, struct error *err)
{
    if (length == 0) {
        return error_set(err, ERROR_KIND_CORRUPT, "the file is empty");
    }
    for (size_t i = 0; i < COUNT_OF(foreign_formats); i++) {
        size_t magic_length = strlen(foreign_formats[i].magic);
        if (length >= magic_length && memcmp(bytes, foreign_formats[i].magic, magic_length) == 0) {
            return error_set(err, ERROR_KIND_CORRUPT, "%s", foreign_formats[i].advice);
        }
    }
    return error_set(err, ERROR_KIND_CORRUPT, "it is not an .etl trace: it has no logfile header");
}

/* The format has no magic number, but its first record has a system header with hook id 0. */
static bool looks_like_trace(const uint8_t *bytes, size_t length)
{
    struct cursor start = cursor_over(bytes, length);
    cursor_take(&start, ETL_BUFFER_HEADER_BYTES + 2);
    uint16_t kind = cursor_u16le(&start);
    cursor_take(&start, 2);
    uint16_t hook = cursor_u16le(&start);
    return !start.overrun && (kind == 0xC001 || kind == 0xC002) && hook == 0;
}

static bool check_frequency(uint64_t hz, const char *what, struct error *err)
{
    return (hz >= 1 && hz <= (uint64_t)EVENT_CLOCK_MAX_HZ) ||
           error_set(err, ERROR_KIND_CORRUPT, "a %s frequency of %" PRIu64 " Hz is out of range",
                     what, hz);
}

static bool set_clock(struct logfile_header *header, uint64_t counter_hz, uint64_t cpu_hz,
                      uint64_t start_filetime, struct error *err)
{
    if (header->clock_type < CLOCK_COUNTER || header->clock_type > CLOCK_CYCLES) {
        return error_set(err, ERROR_KIND_CORRUPT, "clock type %" PRIu32 " is unknown",
                         header->clock_type);
    }
    bool cycles = header->clock_type == CLOCK_CYCLES;
    if (!check_frequency(counter_hz, "counter", err) ||
        (cycles && !check_frequency(cpu_hz, "CPU", err))) {
        return false;
    }
    struct event_clock *clock = &header->clock;
    clock->counter_hz = (int64_t)counter_hz;
    if (header->clock_type == CLOCK_SYSTEM_TIME) {
        clock->origin_stamp = FILETIME_UNIX_EPOCH;
        clock->stamp_hz = FILETIME_HZ;
        return true;
    }
    clock->origin_stamp = header->stamp;
    clock->stamp_hz = (int64_t)(cycles ? cpu_hz : counter_hz);
    return timestamp_from_filetime(start_filetime, &clock->origin_unix_ns) ||
           error_set(err, ERROR_KIND_CORRUPT, "the start time is out of range");
}

static bool read_fields(struct logfile_header *header, const struct event *event, struct error *err)
{
    *header = (struct logfile_header){.stamp = event->stamp, .pointer_size = event->pointer_size};
    struct cursor fields = cursor_over(event->payload, event->payload_size);
    header->buffer_size = cursor_u32le(&fields);
    cursor_take(&fields, 12); /* Versions, build and CPU count. */
    header->closed = cursor_u64le(&fields) != 0;
    cursor_take(&fields, 4); /* Timer resolution. */
    uint64_t maximum_size = cursor_u32le(&fields);
    uint32_t mode = cursor_u32le(&fields);
    header->buffers_written = cursor_u32le(&fields);
    header->start_buffers = cursor_u32le(&fields);
    cursor_take(&fields, 4); /* The pointer size again. */
    header->events_lost = cursor_u32le(&fields);
    uint64_t cpu_mhz = cursor_u32le(&fields);
    cursor_take(&fields, (size_t)2 * event->pointer_size + TIME_ZONE_BYTES);
    header->boot_filetime = cursor_u64le(&fields);
    uint64_t counter_hz = cursor_u64le(&fields);
    uint64_t start_filetime = cursor_u64le(&fields);
    header->clock_type = cursor_u32le(&fields);
    header->buffers_lost = cursor_u32le(&fields);
    if (fields.overrun) {
        return error_set(err, ERROR_KIND_CORRUPT, "it is too short");
    }
    header->compressed = (mode & MODE_COMPRESSED) != 0;
    if ((mode & MODE_CIRCULAR) != 0) {
        header->circular_bytes = maximum_size << ((mode & MODE_SIZE_IN_KIB) != 0 ? 10 : 20);
    }
    return set_clock(header, counter_hz, cpu_mhz * 1000000, start_filetime, err);
}

bool logfile_header_parse(struct logfile_header *header, const uint8_t *bytes, size_t length,
                          struct error *err)
{
    if (!looks_like_trace(bytes, length)) {
        return refuse_foreign(bytes, length, err);
    }
    struct etl_record record = {0};
    if (etl_record_parse(&record, bytes + ETL_BUFFER_HEADER_BYTES,
                         length - ETL_BUFFER_HEADER_BYTES) == 0) {
        return error_set(err, ERROR_KIND_CORRUPT, "the logfile header is incomplete");
    }
    return read_fields(header, &record.event, err) || error_wrap(err, "bad logfile header");
}

bool logfile_header_shares_clock(const struct logfile_header *a, const struct logfile_header *b)
{
    if (a->boot_filetime != b->boot_filetime || a->clock_type != b->clock_type ||
        a->clock.stamp_hz != b->clock.stamp_hz || a->clock.counter_hz != b->clock.counter_hz) {
        return false;
    }
    /* Two machines can have the same boot time, and a shared clock must not move a file's times
     * by much. */
    int64_t gap = timestamp_subtract(event_clock_time(&a->clock, b->stamp),
                                     event_clock_time(&b->clock, b->stamp));
    return gap > -NS_PER_SECOND && gap < NS_PER_SECOND;
}
