#include "etl/record.h"

#include "base/compiler.h"
#include "event/classes.h"

enum { MARKER_TRACE = 0xC0, MARKER_WPP = 0x90 };

/* The third byte, for MARKER_TRACE. */
enum {
    KIND_SYSTEM_32 = 0x01,
    KIND_SYSTEM_64 = 0x02,
    KIND_COMPACT_32 = 0x03,
    KIND_COMPACT_64 = 0x04,
    KIND_CLASSIC_32 = 0x0A,
    KIND_INSTANCE_32 = 0x0B,
    KIND_PERFINFO_32 = 0x10,
    KIND_PERFINFO_64 = 0x11,
    KIND_EVENT_32 = 0x12,
    KIND_EVENT_64 = 0x13,
    KIND_CLASSIC_64 = 0x14,
    KIND_INSTANCE_64 = 0x15,
};

enum {
    SMALLEST_HEADER_BYTES = 8,
    PERFINFO_HEADER_BYTES = 16,
    COMPACT_HEADER_BYTES = 24,
    SYSTEM_HEADER_BYTES = 32,
    CLASSIC_HEADER_BYTES = 48,
    INSTANCE_HEADER_BYTES = 72,
    EVENT_HEADER_BYTES = 80,
    ITEM_HEADER_BYTES = 8,
};

enum { EVENT_FLAG_EXTENDED = 0x01, ITEM_FLAG_MORE = 0x01, HOOK_IMAGE_LOAD = 0x030A };

enum {
    WPP_SEQUENCE = 0x01,
    WPP_GUID = 0x02,
    WPP_COMPONENT = 0x04,
    WPP_STAMP = 0x08 | 0x10,
    WPP_THREAD_AND_PROCESS = 0x20,
    WPP_32_BIT = 0x40,
    WPP_64_BIT = 0x80,
};

enum { GROUP_IMAGE = 0x14 };

static const struct guid *const kernel_classes[UINT8_MAX + 1] = {
    [0x00] = &class_event_trace, [0x01] = &class_disk_io,       [0x02] = &class_page_fault,
    [0x03] = &class_process,     [0x04] = &class_file_io,       [0x05] = &class_thread,
    [0x06] = &class_tcp_ip,      [0x08] = &class_udp_ip,        [0x09] = &class_registry,
    [0x0A] = &class_dbg_print,   [0x0B] = &class_system_config, [0x0F] = &class_perf_info,
    [0x11] = &class_object,      [0x14] = &class_image,         [0x18] = &class_stack_walk,
    [0x1A] = &class_alpc,        [0x1B] = &class_split_io,
};

/* The first field of these takes the group's or the component's number. */
static const struct guid unknown_group = GUID_INIT(0, 0, 0x8000, 0x8000, 0x6b65726e656c);
static const struct guid wpp_component = GUID_INIT(0, 0, 0x8000, 0x8000, 0x000000777070);

static inline const struct guid *make_up_provider(struct etl_record *record,
                                                  const struct guid *pattern, uint32_t number)
{
    record->made_up_provider = *pattern;
    for (size_t i = 0; i < sizeof number; i++) {
        record->made_up_provider.bytes[i] = GUID_BYTE(number, i);
    }
    return &record->made_up_provider;
}

/* A struct guid is only bytes, so it may lie anywhere. */
static inline const struct guid *guid_at(const uint8_t *bytes)
{
    return (const struct guid *)bytes;
}

static inline size_t set_payload(struct event *event, const uint8_t *bytes, size_t start,
                                 size_t size)
{
    event->payload = bytes + start;
    event->payload_size = (uint32_t)(size - start);
    return size;
}

/* Clears what only the event header has. */
static inline void start_legacy(struct event *event, enum event_kind kind, uint8_t pointer_size)
{
    event->kind = (uint8_t)kind;
    event->pointer_size = pointer_size;
    event->keywords = 0;
    event->cpu_time = 0;
    event->task = 0;
    event->level = 0;
    event->channel = 0;
    event->activity = NULL;
    event->extended = NULL;
    event->extended_size = 0;
}

/* All headers with a thread and a process have them, and the stamp, in the same place. */
static inline void read_origin(struct event *event, const uint8_t *bytes)
{
    event->tid = load_u32le(bytes + 8);
    event->pid = load_u32le(bytes + 12);
    event->stamp = (int64_t)load_u64le(bytes + 16);
}

/* NULL for a group that is not known. */
static inline const struct guid *class_of(uint16_t hook)
{
    return kernel_classes[hook == HOOK_IMAGE_LOAD ? GROUP_IMAGE : hook >> 8];
}

static inline size_t parse_kernel(struct etl_record *record, const uint8_t *bytes, size_t length,
                                  size_t header_bytes, uint8_t pointer_size)
{
    size_t size = load_u16le(bytes + 4);
    size_t start = header_bytes;
    if (bytes[1] != 0) {
        /* The version's high byte counts the hardware counter values after the header. */
        start += sizeof(uint64_t) * ((bytes[1] & 7U) + (bytes[1] >> 7U));
    }
    if (size < start || size > length) {
        return 0;
    }
    struct event *event = &record->event;
    start_legacy(event, EVENT_KIND_CLASSIC, pointer_size);
    if (header_bytes == PERFINFO_HEADER_BYTES) {
        event->tid = EVENT_NO_ID;
        event->pid = EVENT_NO_ID;
        event->stamp = (int64_t)load_u64le(bytes + 8);
    } else {
        read_origin(event, bytes);
    }
    if (header_bytes == SYSTEM_HEADER_BYTES) {
        event->cpu_time = load_u64le(bytes + 24);
    }
    uint16_t hook = load_u16le(bytes + 6);
    event->version = bytes[0];
    event->id = event->opcode = (uint8_t)hook;
    event->provider = class_of(hook);
    if (event->provider == NULL) {
        event->provider = make_up_provider(record, &unknown_group, hook >> 8);
    }
    return set_payload(event, bytes, start, size);
}

static inline size_t parse_classic(struct event *event, const uint8_t *bytes, size_t length,
                                   size_t header_bytes, uint8_t pointer_size)
{
    size_t size = load_u16le(bytes);
    if (size < header_bytes || size > length) {
        return 0;
    }
    start_legacy(event, EVENT_KIND_CLASSIC, pointer_size);
    event->id = event->opcode = bytes[4];
    event->level = bytes[5];
    event->version = load_u16le(bytes + 6);
    read_origin(event, bytes);
    event->provider = guid_at(bytes + 24);
    event->cpu_time = load_u64le(bytes + 40);
    return set_payload(event, bytes, header_bytes, size);
}

static inline size_t parse_extended(struct event *event, const uint8_t *bytes, size_t size)
{
    size_t end = EVENT_HEADER_BYTES;
    for (bool more = true; more;) {
        if (size - end < ITEM_HEADER_BYTES) {
            return 0;
        }
        const uint8_t *item = bytes + end;
        size_t item_size = load_u16le(item);
        if (item_size < (size_t)ITEM_HEADER_BYTES + load_u16le(item + 6) ||
            item_size > size - end) {
            return 0;
        }
        if (load_u16le(item + 2) == EVENT_EXTENDED_METADATA) {
            event->kind = EVENT_KIND_TRACELOGGING;
        }
        more = (item[4] & ITEM_FLAG_MORE) != 0;
        end += item_size;
    }
    event->extended = bytes + EVENT_HEADER_BYTES;
    event->extended_size = (uint32_t)(end - EVENT_HEADER_BYTES);
    return set_payload(event, bytes, end, size);
}

static inline size_t parse_event(struct event *event, const uint8_t *bytes, size_t length,
                                 uint8_t pointer_size)
{
    size_t size = load_u16le(bytes);
    if (size < EVENT_HEADER_BYTES || size > length) {
        return 0;
    }
    event->kind = EVENT_KIND_MANIFEST;
    event->pointer_size = pointer_size;
    read_origin(event, bytes);
    event->provider = guid_at(bytes + 24);
    event->id = load_u16le(bytes + 40);
    event->version = bytes[42];
    event->channel = bytes[43];
    event->level = bytes[44];
    event->opcode = bytes[45];
    event->task = load_u16le(bytes + 46);
    event->keywords = load_u64le(bytes + 48);
    event->cpu_time = load_u64le(bytes + 56);
    event->activity = guid_at(bytes + 64);
    if ((bytes[4] & EVENT_FLAG_EXTENDED) != 0) {
        return parse_extended(event, bytes, size);
    }
    event->extended = NULL;
    event->extended_size = 0;
    return set_payload(event, bytes, EVENT_HEADER_BYTES, size);
}

static uint8_t wpp_pointer_size(const struct etl_record *record, uint16_t flags)
{
    if ((flags & WPP_64_BIT) != 0) {
        return 8;
    }
    return (flags & WPP_32_BIT) != 0 ? 4 : record->file_pointer_size;
}

NOT_INLINED static size_t parse_wpp(struct etl_record *record, const uint8_t *bytes, size_t length)
{
    size_t size = load_u16le(bytes);
    uint16_t flags = load_u16le(bytes + 6);
    if (size > length) {
        return 0;
    }
    struct event *event = &record->event;
    struct cursor fields = cursor_over(bytes, size);
    cursor_take(&fields, SMALLEST_HEADER_BYTES + ((flags & WPP_SEQUENCE) != 0 ? 4 : 0));
    if ((flags & WPP_GUID) != 0) {
        event->provider = guid_at(cursor_take(&fields, sizeof(struct guid)));
    } else {
        uint32_t component = (flags & WPP_COMPONENT) != 0 ? cursor_u32le(&fields) : 0;
        event->provider = make_up_provider(record, &wpp_component, component);
    }
    int64_t stamp = (flags & WPP_STAMP) != 0 ? (int64_t)cursor_u64le(&fields) : event->stamp;
    bool has_origin = (flags & WPP_THREAD_AND_PROCESS) != 0;
    event->tid = has_origin ? cursor_u32le(&fields) : EVENT_NO_ID;
    event->pid = has_origin ? cursor_u32le(&fields) : EVENT_NO_ID;
    if (fields.overrun) {
        return 0;
    }
    start_legacy(event, EVENT_KIND_WPP, wpp_pointer_size(record, flags));
    event->stamp = stamp;
    event->id = load_u16le(bytes + 4);
    event->opcode = 0;
    event->version = 0;
    return set_payload(event, bytes, size - fields.left, size);
}

size_t etl_record_parse(struct etl_record *record, const uint8_t *bytes, size_t length)
{
    if (length < SMALLEST_HEADER_BYTES) {
        return 0;
    }
    if (bytes[3] != MARKER_TRACE) {
        return bytes[3] == MARKER_WPP ? parse_wpp(record, bytes, length) : 0;
    }
    switch (bytes[2]) {
    case KIND_SYSTEM_32:
        return parse_kernel(record, bytes, length, SYSTEM_HEADER_BYTES, 4);
    case KIND_SYSTEM_64:
        return parse_kernel(record, bytes, length, SYSTEM_HEADER_BYTES, 8);
    case KIND_COMPACT_32:
        return parse_kernel(record, bytes, length, COMPACT_HEADER_BYTES, 4);
    case KIND_COMPACT_64:
        return parse_kernel(record, bytes, length, COMPACT_HEADER_BYTES, 8);
    case KIND_PERFINFO_32:
        return parse_kernel(record, bytes, length, PERFINFO_HEADER_BYTES, 4);
    case KIND_PERFINFO_64:
        return parse_kernel(record, bytes, length, PERFINFO_HEADER_BYTES, 8);
    case KIND_CLASSIC_32:
        return parse_classic(&record->event, bytes, length, CLASSIC_HEADER_BYTES, 4);
    case KIND_CLASSIC_64:
        return parse_classic(&record->event, bytes, length, CLASSIC_HEADER_BYTES, 8);
    case KIND_INSTANCE_32:
        return parse_classic(&record->event, bytes, length, INSTANCE_HEADER_BYTES, 4);
    case KIND_INSTANCE_64:
        return parse_classic(&record->event, bytes, length, INSTANCE_HEADER_BYTES, 8);
    case KIND_EVENT_32:
        return parse_event(&record->event, bytes, length, 4);
    case KIND_EVENT_64:
        return parse_event(&record->event, bytes, length, 8);
    default:
        return 0;
    }
}

static inline size_t skim_kernel(const struct sieve *sieve, const uint8_t *bytes,
                                 size_t header_bytes)
{
    size_t size = load_u16le(bytes + 4);
    const struct guid *provider = class_of(load_u16le(bytes + 6));
    bool is_plain = size >= header_bytes && bytes[1] == 0 && provider != NULL;
    return is_plain && !sieve_passes(sieve, provider, bytes[6]) ? size : 0;
}

static inline size_t skim_named(const struct sieve *sieve, const uint8_t *bytes,
                                size_t header_bytes, uint16_t id)
{
    size_t size = load_u16le(bytes);
    return size >= header_bytes && !sieve_passes(sieve, guid_at(bytes + 24), id) ? size : 0;
}

/* The size of a record of a common kind that the sieve stops, or else 0. */
static inline size_t skim_one(const struct sieve *sieve, const uint8_t *bytes)
{
    uint8_t kind = bytes[2];
    if (kind == KIND_PERFINFO_64 || kind == KIND_PERFINFO_32) {
        return skim_kernel(sieve, bytes, PERFINFO_HEADER_BYTES);
    }
    if (kind == KIND_EVENT_64 || kind == KIND_EVENT_32) {
        return (bytes[4] & EVENT_FLAG_EXTENDED) == 0
                   ? skim_named(sieve, bytes, EVENT_HEADER_BYTES, load_u16le(bytes + 40))
                   : 0;
    }
    if (kind == KIND_SYSTEM_64 || kind == KIND_SYSTEM_32) {
        return skim_kernel(sieve, bytes, SYSTEM_HEADER_BYTES);
    }
    bool is_classic = kind == KIND_CLASSIC_64 || kind == KIND_CLASSIC_32;
    return is_classic ? skim_named(sieve, bytes, CLASSIC_HEADER_BYTES, bytes[4]) : 0;
}

size_t etl_record_skim(const struct sieve *sieve, const uint8_t *bytes, size_t length,
                       uint64_t *count)
{
    /* Before this place, all that is read of a header is there. */
    size_t end = length > CLASSIC_HEADER_BYTES ? length - CLASSIC_HEADER_BYTES : 0;
    size_t at = 0;
    uint64_t skipped = 0;
    if (end == 0 || bytes[3] != MARKER_TRACE) {
        return 0;
    }
    for (;; skipped++) {
        size_t next = at + etl_record_padded(skim_one(sieve, bytes + at));
        if (next == at || next >= end || bytes[next + 3] != MARKER_TRACE) {
            *count += skipped;
            return at;
        }
        at = next;
    }
}

bool etl_record_is_marker(uint8_t byte)
{
    return byte == MARKER_TRACE || byte == MARKER_WPP;
}

const char *etl_record_explain(const uint8_t *bytes, size_t length, size_t *size)
{
    *size = 0;
    if (length < SMALLEST_HEADER_BYTES || !etl_record_is_marker(bytes[3])) {
        return "no record starts here";
    }
    size_t claimed = load_u16le(bytes);
    if (bytes[3] == MARKER_TRACE && (bytes[2] == KIND_EVENT_32 || bytes[2] == KIND_EVENT_64) &&
        claimed >= EVENT_HEADER_BYTES && claimed <= length) {
        *size = claimed;
        return "a record's extended data is malformed";
    }
    return "a record has an unknown kind or an impossible size";
}
