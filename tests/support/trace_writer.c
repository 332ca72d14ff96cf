#include "support/trace_writer.h"

#include "base/mem.h"
#include "base/timestamp.h"
#include "support/xpress_compress.h"

enum {
    BUFFER_HEADER_BYTES = 72,
    COMPRESSED_FIRST_BUFFER_BYTES = 512,
    FILETIME_HZ = 10000000,
    UPTIME_SECONDS = 3600,
};

struct trace_writer {
    FILE *file;
    bool failed;
    struct trace_options options;
    uint32_t buffers_written; /* Not counting the first, which is written last. */
    uint32_t cpu_count;
    int64_t last_ns;
    struct buffer scratch;
    struct buffer records[TRACE_MAX_CPUS];
};

static const struct guid no_guid;

static int64_t or_default(int64_t value, int64_t fallback)
{
    return value != 0 ? value : fallback;
}

static int64_t filetime(int64_t unix_ns)
{
    return unix_ns / 100 + FILETIME_UNIX_EPOCH;
}

static int64_t stamp_hz(const struct trace_options *options)
{
    if (options->clock == TRACE_CLOCK_SYSTEM_TIME) {
        return FILETIME_HZ;
    }
    return options->clock == TRACE_CLOCK_CYCLES ? options->cpu_mhz * INT64_C(1000000)
                                                : options->counter_hz;
}

static struct trace_options with_defaults(struct trace_options o)
{
    o.counter_hz = or_default(o.counter_hz, FILETIME_HZ);
    o.cpu_mhz = (uint32_t)or_default(o.cpu_mhz, 3000);
    o.start_unix_ns = or_default(o.start_unix_ns, TRACE_START_UNIX_NS);
    o.start_stamp = o.clock == TRACE_CLOCK_SYSTEM_TIME
                        ? filetime(o.start_unix_ns)
                        : or_default(o.start_stamp, UPTIME_SECONDS * stamp_hz(&o));
    o.boot_unix_ns = or_default(o.boot_unix_ns, o.start_unix_ns - UPTIME_SECONDS * NS_PER_SECOND);
    o.pointer_size = (uint8_t)or_default(o.pointer_size, 8);
    o.buffer_size = (uint32_t)or_default(o.buffer_size, 65536);
    return o;
}

int64_t trace_writer_stamp(const struct trace_writer *writer, int64_t at_ns)
{
    if (writer == NULL) {
        return 0;
    }
    int64_t hz = stamp_hz(&writer->options);
    return writer->options.start_stamp + at_ns / NS_PER_SECOND * hz +
           at_ns % NS_PER_SECOND * hz / NS_PER_SECOND;
}

static void put(struct buffer *out, struct payload payload)
{
    payload_append(out, payload, 0);
}

static void fill_to(struct buffer *out, size_t length, int byte)
{
    size_t count = length > out->length ? length - out->length : 0;
    char *room = buffer_extend(out, count);
    if (room != NULL) {
        memset(room, byte, count);
    }
}

static void pad(struct buffer *out)
{
    fill_to(out, (out->length + 7) / 8 * 8, 0);
}

static void patch(struct buffer *out, size_t offset, size_t size, size_t number)
{
    for (size_t i = 0; i < size && !out->failed; i++, number >>= 8) {
        out->data[offset + i] = (char)(number & 0xFF);
    }
}

static void put_item(struct buffer *out, const struct trace_item *item, bool more,
                     size_t pointer_size)
{
    size_t start = out->length;
    put(out, PAYLOAD(PUT_U16(0), PUT_U16(item->type), PUT_U16(more), PUT_U16(0)));
    payload_append(out, item->data, pointer_size);
    patch(out, start + 6, 2, out->length - start - 8);
    pad(out);
    patch(out, start, 2, out->length - start);
}

static void put_event_header(struct buffer *out, const struct trace_record *r, int64_t stamp)
{
    put(out, PAYLOAD(PUT_U16(0), PUT_U8(r->pointer_size == 8 ? 0x13 : 0x12), PUT_U8(0xC0),
                     PUT_U16(r->related != NULL || r->item_count > 0), PUT_U16(0), PUT_U32(r->tid),
                     PUT_U32(r->pid), PUT_U64(stamp), PUT_GUID(r->provider)));
    put(out, PAYLOAD(PUT_U16(r->id), PUT_U8(r->version), PUT_U8(r->channel), PUT_U8(r->level),
                     PUT_U8(r->opcode), PUT_U16(r->task), PUT_U64(r->keywords), PUT_ZEROS(8),
                     PUT_GUID(r->activity != NULL ? r->activity : &no_guid)));
    if (r->related != NULL) {
        put_item(out, &(struct trace_item){1, PAYLOAD(PUT_GUID(r->related))}, r->item_count > 0, 0);
    }
    for (size_t i = 0; i < r->item_count; i++) {
        put_item(out, &r->items[i], i + 1 < r->item_count, r->pointer_size);
    }
}

static void put_kernel_header(struct buffer *out, const struct trace_record *r, int64_t stamp)
{
    static const uint8_t kinds[] = {[TRACE_HEADER_SYSTEM] = 0x01,
                                    [TRACE_HEADER_COMPACT] = 0x03,
                                    [TRACE_HEADER_PERFINFO] = 0x10};
    put(out, PAYLOAD(PUT_U16(r->version), PUT_U8(kinds[r->header] + (r->pointer_size == 8)),
                     PUT_U8(0xC0), PUT_U16(0), PUT_U8(r->opcode), PUT_U8(r->group)));
    if (r->header != TRACE_HEADER_PERFINFO) {
        put(out, PAYLOAD(PUT_U32(r->tid), PUT_U32(r->pid)));
    }
    put(out, PAYLOAD(PUT_U64(stamp), PUT_ZEROS(r->header == TRACE_HEADER_SYSTEM ? 8 : 0)));
}

static void put_classic_header(struct buffer *out, const struct trace_record *r, int64_t stamp)
{
    bool instance = r->header == TRACE_HEADER_INSTANCE;
    put(out, PAYLOAD(PUT_U16(0), PUT_U8((r->pointer_size == 8 ? 0x14 : 0x0A) + instance),
                     PUT_U8(0xC0), PUT_U8(r->opcode), PUT_U8(r->level), PUT_U16(r->version),
                     PUT_U32(r->tid), PUT_U32(r->pid), PUT_U64(stamp), PUT_GUID(r->provider),
                     PUT_ZEROS(instance ? 32 : 8)));
}

static void put_wpp_header(struct buffer *out, const struct trace_record *r, int64_t stamp)
{
    put(out, PAYLOAD(PUT_U16(0), PUT_U8(0), PUT_U8(0x90), PUT_U16(r->id),
                     PUT_U16(r->pointer_size == 8 ? 0xAA : 0x6A), PUT_GUID(r->provider),
                     PUT_U64(stamp), PUT_U32(r->tid), PUT_U32(r->pid)));
}

/* Leaves the record, padded, in the scratch buffer. */
static void encode_record(struct trace_writer *writer, struct trace_record record,
                          struct payload payload)
{
    struct buffer *out = &writer->scratch;
    int64_t stamp = trace_writer_stamp(writer, record.at_ns);
    record.pointer_size = (uint8_t)or_default(record.pointer_size, writer->options.pointer_size);
    record.provider = record.provider != NULL ? record.provider : &no_guid;
    size_t size_at = 0;
    buffer_truncate(out, 0);
    if (record.header == TRACE_HEADER_EVENT) {
        put_event_header(out, &record, stamp);
    } else if (record.header == TRACE_HEADER_WPP) {
        put_wpp_header(out, &record, stamp);
    } else if (record.header == TRACE_HEADER_CLASSIC || record.header == TRACE_HEADER_INSTANCE) {
        put_classic_header(out, &record, stamp);
    } else {
        put_kernel_header(out, &record, stamp);
        size_at = 4;
    }
    payload_append(out, payload, record.pointer_size);
    patch(out, size_at, 2, out->length);
    writer->failed |= out->length > UINT16_MAX;
    pad(out);
    writer->failed |= out->failed;
}

static void seek(struct trace_writer *writer, size_t offset)
{
    writer->failed |= fseek(writer->file, (long)offset, SEEK_SET) != 0;
}

static void write_out(struct trace_writer *writer, const struct buffer *bytes)
{
    writer->failed |=
        bytes->failed || fwrite(bytes->data, 1, bytes->length, writer->file) != bytes->length;
}

static size_t first_buffer_size(const struct trace_options *options)
{
    return options->compressed ? COMPRESSED_FIRST_BUFFER_BYTES : options->buffer_size;
}

/* Sequence number 0 is the first buffer. */
static void write_buffer(struct trace_writer *writer, const struct buffer *records, uint16_t cpu,
                         uint32_t sequence)
{
    const struct trace_options *o = &writer->options;
    bool compressed = o->compressed && sequence > 0;
    size_t end = BUFFER_HEADER_BYTES + records->length;
    struct buffer out = {0};
    put(&out,
        PAYLOAD(PUT_U32(0), PUT_U32(end), PUT_U32(end), PUT_ZEROS(12), PUT_U64(sequence),
                PUT_ZEROS(8), PUT_U16(o->windows7 ? cpu | 0x800 : cpu), PUT_U16(1), PUT_U32(3),
                PUT_U32(end), PUT_U16((o->windows7 ? 0 : 0x20) | (compressed ? 0x40 : 0)),
                PUT_U16(sequence == 0 ? 4 : 0), PUT_ZEROS(16)));
    if (compressed) {
        xpress_compress(&out, records->data, records->length);
    } else {
        buffer_append(&out, records->data, records->length);
        fill_to(&out, first_buffer_size(o), 0xFF);
    }
    patch(&out, 0, 4, out.length);
    writer->failed |= records->failed;
    write_out(writer, &out);
    buffer_deinit(&out);
}

static void write_first_buffer(struct trace_writer *writer)
{
    const struct trace_options *o = &writer->options;
    bool closed = !o->never_closed;
    /* Circular, with the maximum size in KiB; or sequential. */
    uint32_t mode = (o->circular_buffers > 0 ? 0x2002U : 0x1U) | (o->compressed ? 0x4000000U : 0);
    uint32_t max_kib =
        o->circular_buffers > 0 ? (o->circular_buffers + 1) * o->buffer_size / 1024 : 0;
    encode_record(
        writer, (struct trace_record){.header = TRACE_HEADER_SYSTEM, .version = 2, .pid = 4},
        PAYLOAD(PUT_U32(o->buffer_size), PUT_U32(o->compressed ? 0x0002000A : 0x0501000A),
                PUT_U32(20348), PUT_U32(writer->cpu_count),
                PUT_U64(closed ? filetime(o->start_unix_ns + writer->last_ns) : 0), PUT_U32(156250),
                PUT_U32(max_kib), PUT_U32(mode), PUT_U32(closed ? writer->buffers_written + 1 : 0),
                PUT_U32(1), PUT_U32(o->pointer_size), PUT_U32(o->events_lost), PUT_U32(o->cpu_mhz),
                PUT_POINTER(0), PUT_POINTER(0), PUT_ZEROS(176), PUT_U64(filetime(o->boot_unix_ns)),
                PUT_U64(o->counter_hz), PUT_U64(filetime(o->start_unix_ns)), PUT_U32(o->clock + 1),
                PUT_U32(o->buffers_lost), PUT_UTF16("synthetic"), PUT_UTF16("synthetic.etl")));
    seek(writer, 0);
    write_buffer(writer, &writer->scratch, 0, 0);
}

struct trace_writer *trace_writer_open(const char *path, const struct trace_options *options)
{
    struct trace_writer *writer = mem_zalloc(sizeof *writer);
    if (writer == NULL) {
        return NULL;
    }
    writer->file = fopen(path, "wb");
    if (writer->file == NULL) {
        mem_free(writer);
        return NULL;
    }
    writer->options = with_defaults(*options);
    writer->cpu_count = 1;
    writer->failed = options->compressed && options->circular_buffers > 0;
    seek(writer, first_buffer_size(&writer->options));
    return writer;
}

void trace_writer_flush(struct trace_writer *writer, uint16_t cpu)
{
    if (writer == NULL || cpu >= TRACE_MAX_CPUS || writer->records[cpu].length == 0) {
        return;
    }
    uint32_t slots = writer->options.circular_buffers;
    if (slots > 0 && writer->buffers_written % slots == 0) {
        seek(writer, writer->options.buffer_size);
    }
    write_buffer(writer, &writer->records[cpu], cpu, ++writer->buffers_written);
    buffer_truncate(&writer->records[cpu], 0);
}

void trace_writer_add(struct trace_writer *writer, const struct trace_record *record,
                      struct payload payload)
{
    if (writer == NULL) {
        return;
    }
    encode_record(writer, *record, payload);
    size_t room = writer->options.buffer_size - BUFFER_HEADER_BYTES;
    writer->failed |= record->cpu >= TRACE_MAX_CPUS || writer->scratch.length > room;
    if (writer->failed) {
        return;
    }
    struct buffer *records = &writer->records[record->cpu];
    if (records->length + writer->scratch.length > room) {
        trace_writer_flush(writer, record->cpu);
    }
    buffer_append(records, writer->scratch.data, writer->scratch.length);
    writer->failed |= records->failed;
    if (record->cpu >= writer->cpu_count) {
        writer->cpu_count = record->cpu + 1U;
    }
    if (record->at_ns > writer->last_ns) {
        writer->last_ns = record->at_ns;
    }
}

bool trace_writer_close(struct trace_writer *writer)
{
    if (writer == NULL) {
        return false;
    }
    for (uint32_t cpu = 0; cpu < writer->cpu_count; cpu++) {
        trace_writer_flush(writer, (uint16_t)cpu);
        buffer_deinit(&writer->records[cpu]);
    }
    writer->failed |= fseek(writer->file, 0, SEEK_END) != 0;
    buffer_truncate(&writer->scratch, 0);
    fill_to(&writer->scratch, writer->options.buffer_size, 0);
    for (uint32_t i = 0; i < writer->options.zeroed_buffers; i++) {
        write_out(writer, &writer->scratch);
    }
    write_first_buffer(writer);

    bool ok = fclose(writer->file) == 0 && !writer->failed;
    buffer_deinit(&writer->scratch);
    mem_free(writer);
    return ok;
}
