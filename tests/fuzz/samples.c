#include "fuzz/samples.h"

#include "base/file.h"
#include "event/classes.h"
#include "fuzz/fuzz.h"

#define GUID_TEXT "00112233-4455-6677-8899-aabbccddeeff"

const struct guid sample_provider = GUID_INIT(0x00112233, 0x4455, 0x6677, 0x8899, 0xaabbccddeeff);

const char sample_manifest[] =
    "<instrumentationManifest><events><provider name='Shop' guid='{" GUID_TEXT "}'>"
    "<channels><importChannel chid='c' name='System'/><channel name='Own'/></channels>"
    "<levels><level name='Low' value='16'/></levels>"
    "<keywords><keyword name='Io' mask='0x10'/></keywords>"
    "<tasks><task name='Sell' value='1'><opcodes><opcode name='Pay' value='10'/></opcodes></task>"
    "</tasks><maps><valueMap name='m'><map value='2' message='$(string.two)'/></valueMap>"
    "<bitMap name='b'><map value='1' message='one'/></bitMap></maps>"
    "<templates><template tid='t'><data name='n' inType='win:UInt16' map='m'/>"
    "<data name='text' inType='win:UnicodeString'/>"
    "<struct name='s' count='n'><data name='k' inType='win:UInt8' map='b'/>"
    "<data name='a' inType='win:AnsiString'/></struct>"
    "<data name='ip' inType='win:UInt32' outType='win:IPv4'/><data name='who' inType='win:SID'/>"
    "<data name='rest' inType='win:Binary' length='n'/></template></templates>"
    "<events><event value='1' version='0' level='win:Error' task='Sell' opcode='Pay' channel='c' "
    "keywords='Io win:SQM' template='t' message='$(string.m)'/>"
    "<event value='2' level='Low' symbol='Bare'/></events></provider></events>"
    "<localization><resources culture='en-US'><stringTable><string id='two' value='Two'/>"
    "<string id='m' value='%1!04x! %2!-8s!%n%3 %4 %1'/></stringTable></resources></localization>"
    "</instrumentationManifest>";

struct cursor sample_payload(void)
{
    static const char bytes[] = "\2\0h\0i\0\0\0\1ab\0\3c\0\x0A\0\0\5\1\1\0\0\0\0\0\5\x12\0\0\0"
                                "\2\0\1\xBB\x7F\0\0\1\xE8\7\2\0\0\0\x1D\0\1\0\2\0\3\0\4\0";
    return cursor_over(bytes, sizeof bytes - 1);
}

static void put(struct buffer *out, struct payload payload)
{
    payload_append(out, payload, 0);
}

static void patch_u16(struct buffer *out, size_t at, size_t number)
{
    FUZZ_CHECK(!out->failed);
    out->data[at] = (char)(number & 0xFF);
    out->data[at + 1] = (char)(number >> 8);
}

void sample_tracelogging(struct buffer *out)
{
    put(out,
        PAYLOAD(PUT_U16(0), PUT_U8(0), PUT_ANSI("Sold"), PUT_ANSI("n"), PUT_U8(6), PUT_ANSI("text"),
                PUT_U8(1), PUT_ANSI("s"), PUT_U8(0xA0 | 24), PUT_U8(2), PUT_U16(2), PUT_ANSI("k"),
                PUT_U8(0x84), PUT_U8(4), PUT_ANSI("a"), PUT_U8(2), PUT_ANSI("ip"), PUT_U8(0x88),
                PUT_U8(8), PUT_ANSI("who"), PUT_U8(19), PUT_ANSI("list"), PUT_U8(0x40 | 5)));
    patch_u16(out, 0, out->length);
}

/* Appends a text, and stores its offset from `base` at `at`. */
static void put_text(struct buffer *out, size_t base, size_t at, const char *text)
{
    patch_u16(out, at, out->length - base);
    put(out, PAYLOAD(PUT_UTF16(text)));
}

void sample_event_info(struct buffer *out, bool is_classic)
{
    static const struct {
        const char *name;
        uint16_t flags, in_type, out_type, count, length;
    } fields[] = {
        {"n", 0, 6, 0, 1, 0},   {"text", 0, 1, 0, 1, 0}, {"s", 5, 6, 2, 0, 0},
        {"ip", 0, 8, 23, 1, 0}, {"who", 0, 19, 0, 1, 0}, {"rest", 2, 14, 0, 1, 0},
        {"k", 0, 4, 0, 1, 0},   {"a", 0, 2, 0, 1, 0},
    };
    static const char *const texts[] = {"Shop", "Error", "Log", "Io", "Sell", "Pay", "%1!d! %3"};
    put(out,
        PAYLOAD(PUT_GUID(&sample_provider), PUT_GUID(&sample_provider), PUT_U16(1), PUT_U8(0),
                PUT_U8(16), PUT_U8(2), PUT_U8(10), PUT_U16(1), PUT_U64(0x10), PUT_U32(is_classic),
                PUT_ZEROS(48), PUT_U32(COUNT_OF(fields)), PUT_U32(6), PUT_U32(0)));
    size_t first = out->length;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put(out, PAYLOAD(PUT_U32(fields[i].flags), PUT_U32(0), PUT_U16(fields[i].in_type),
                         PUT_U16(fields[i].out_type), PUT_U32(0), PUT_U16(fields[i].count),
                         PUT_U16(fields[i].length), PUT_U32(0)));
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        put_text(out, 0, first + i * 24 + 4, fields[i].name);
    }
    put_text(out, 0, first + 12, "m");
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        put_text(out, 0, 52 + 4 * i, texts[i]);
        put(out, PAYLOAD(PUT_U16(0)));
    }
}

void sample_map_info(struct buffer *out, bool is_bits)
{
    const size_t base = sizeof sample_provider;
    put(out, PAYLOAD(PUT_GUID(&sample_provider), PUT_U32(0), PUT_U32(is_bits ? 2 : 1), PUT_U32(2),
                     PUT_U32(0), PUT_U32(0), PUT_U32(2), PUT_U32(0), PUT_U32(1)));
    put_text(out, base, base, "m");
    put_text(out, base, base + 16, "Two");
    put_text(out, base, base + 24, "One");
}

void sample_chunk(struct buffer *out, const char *text, size_t size, size_t index, size_t count)
{
    size_t start = size * index / count;
    put(out, PAYLOAD(PUT_U8(1), PUT_U8(1), PUT_U8(0), PUT_U8(0x5B), PUT_U16(count), PUT_U16(index),
                     PUT_BYTES(text + start, size * (index + 1) / count - start)));
}

struct teller {
    struct trace_writer *writer;
    int64_t at_ns;
};

static void tell(struct teller *teller, struct trace_record record, struct payload payload)
{
    record.at_ns = teller->at_ns += 1000;
    record.pid = 40;
    record.tid = 44;
    trace_writer_add(teller->writer, &record, payload);
}

/* Releases `bytes`. */
static void tell_bytes(struct teller *teller, struct trace_record record, struct buffer *bytes)
{
    tell(teller, record, PAYLOAD(PUT_BYTES(bytes->data, bytes->length)));
    buffer_deinit(bytes);
}

static struct trace_record classic(const struct guid *class_guid, uint8_t opcode, uint16_t version)
{
    return (struct trace_record){.header = TRACE_HEADER_CLASSIC,
                                 .provider = class_guid,
                                 .opcode = opcode,
                                 .version = version};
}

static void tell_headers(struct teller *teller)
{
    struct cursor bytes = sample_payload();
    for (int header = 0; header <= TRACE_HEADER_WPP; header++) {
        tell(teller,
             (struct trace_record){.header = (enum trace_header)header,
                                   .cpu = (uint16_t)(header % 2),
                                   .provider = &sample_provider,
                                   .related = &sample_provider,
                                   .group = TRACE_GROUP_TCP_IP,
                                   .opcode = 10,
                                   .version = 2},
             PAYLOAD(PUT_BYTES(bytes.next, bytes.left)));
    }
}

static void tell_schemas(struct teller *teller)
{
    static const char sent[] = "<provider name='Shop' guid='" GUID_TEXT "'><events>"
                               "<event value='2'/></events></provider>";
    struct buffer bytes = {0};
    sample_event_info(&bytes, false);
    tell_bytes(teller, classic(&class_metadata, 32, 0), &bytes);
    sample_map_info(&bytes, false);
    tell_bytes(teller, classic(&class_metadata, 33, 0), &bytes);
    struct trace_record record = {.provider = &sample_provider, .id = 65534, .opcode = 254};
    for (size_t i = 0; i < 2; i++) {
        sample_chunk(&bytes, sent, sizeof sent, i, 2);
        tell_bytes(teller, record, &bytes);
    }
    const struct payload payload = PAYLOAD(PUT_BYTES(sample_payload().next, sample_payload().left));
    tell(teller, (struct trace_record){.provider = &sample_provider, .id = 1}, payload);
    tell(teller, (struct trace_record){.provider = &sample_provider, .id = 2}, payload);
    sample_tracelogging(&bytes);
    const struct trace_item items[] = {{11, PAYLOAD(PUT_BYTES(bytes.data, bytes.length))},
                                       {12, PAYLOAD(PUT_U16(7), PUT_ANSI("Shop"))},
                                       {2, PAYLOAD(PUT_U64(0x0500000000000101), PUT_U32(18))}};
    tell(teller, (struct trace_record){.provider = &class_alpc, .items = items, .item_count = 3},
         payload);
    buffer_deinit(&bytes);
}

static void tell_walk(struct teller *teller, uint8_t opcode, int64_t of_ns, uint64_t frame)
{
    tell(teller, classic(&class_stack_walk, opcode, 2),
         PAYLOAD(PUT_U64(trace_writer_stamp(teller->writer, of_ns)), PUT_U32(40), PUT_U32(44),
                 PUT_POINTER(frame), PUT_POINTER(frame + 16)));
}

static void tell_stacks(struct teller *teller)
{
    static const struct guid clr = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
    const struct payload process = PAYLOAD(PUT_POINTER(0), PUT_U32(40), PUT_ZEROS(16),
                                           PUT_ANSI("shop.exe"), PUT_UTF16("shop"));
    tell(teller, classic(&class_process, 1, 2), process);
    tell(teller, classic(&class_thread, 3, 2), PAYLOAD(PUT_U32(40), PUT_U32(44)));
    tell(teller, classic(&class_image, 10, 2),
         PAYLOAD(PUT_POINTER(0x1000), PUT_POINTER(0x1000), PUT_U32(40), PUT_ZEROS(12),
                 PUT_POINTER(0), PUT_ZEROS(16), PUT_UTF16("C:\\a.dll")));
    tell(teller, (struct trace_record){.provider = &clr, .id = 143, .version = 1},
         PAYLOAD(PUT_ZEROS(16), PUT_U64(0x1010), PUT_U32(8), PUT_ZEROS(8), PUT_UTF16("Cart"),
                 PUT_UTF16("Add"), PUT_UTF16(""), PUT_U16(0)));
    for (uint8_t opcode = 32; opcode <= 37; opcode += 5) {
        tell(teller,
             (struct trace_record){
                 .header = TRACE_HEADER_PERFINFO, .group = 0x0F, .opcode = 46, .version = 2},
             PAYLOAD(PUT_POINTER(0x1000), PUT_U32(44), PUT_U32(1)));
        int64_t sampled_ns = teller->at_ns;
        tell_walk(teller, opcode, sampled_ns, UINT64_MAX - 99);
        tell_walk(teller, 32, sampled_ns, 0x1000);
    }
    tell(teller, classic(&class_stack_walk, 35, 2),
         PAYLOAD(PUT_POINTER(UINT64_MAX - 99), PUT_POINTER(UINT64_MAX - 9)));
    const struct trace_item stack = {6, PAYLOAD(PUT_U64(7), PUT_U64(UINT64_MAX))};
    tell(teller, (struct trace_record){.provider = &clr, .items = &stack, .item_count = 1},
         NO_PAYLOAD);
    tell(teller, classic(&class_process, 2, 2), process);
}

void sample_trace(struct buffer *out, enum sample_story story, struct trace_options options)
{
    static void (*const stories[])(struct teller *) = {tell_headers, tell_schemas, tell_stacks};
    options.buffer_size = story == SAMPLE_SCHEMAS ? 768 : 512;
    struct teller teller = {trace_writer_open("sample.etl", &options), 0};
    stories[story](&teller);
    struct error err;
    FUZZ_CHECK(trace_writer_close(teller.writer));
    FUZZ_CHECK(file_read_all("sample.etl", 1 << 20, out, &err));
}
