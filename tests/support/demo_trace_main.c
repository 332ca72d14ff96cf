/* demo_trace OUT.etl [REQUESTS]: writes a synthetic minute in the life of an IIS web server, and
 * prints the totals of what it wrote as "name value" lines. The same arguments give the same file.
 *
 * Every happening is first scheduled as steps, which are then sorted by time and written. What a
 * step needs to know about its happening is drawn from that happening's number. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/timestamp.h"
#include "support/trace_writer.h"

#define NS_PER_US INT64_C(1000)
#define KERNEL_ADDRESS UINT64_C(0xFFFFC00000000000)

enum { DEFAULT_REQUESTS = 3000, MAX_REQUESTS = 1000000, REQUESTS_PER_CONNECTION = 10 };
enum { DISK_OPERATIONS = 900, HARD_FAULTS = 60, COLLECTIONS = 48, EXCEPTIONS = 14, JOBS = 5 };
enum { CHECKOUTS = 200, CACHE_MISSES = 75 };
enum { CPUS = 4, TICK_NS = 100, PAGE_BYTES = 4096, FIRST_JOB_PID = 7000 };
enum { SAMPLES = 2000, MODULE_BYTES = 1 << 20 };
enum { GROUP_CONFIG = 0x0B, GROUP_PERF_INFO = 0x0F, GROUP_IMAGE = 0x14, GROUP_STACK_WALK = 0x18 };
enum { OPCODE_START = 1, OPCODE_END = 2, OPCODE_RUNDOWN = 3 };

static const struct guid http_service =
    GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);
static const struct guid dotnet = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
static const struct guid shop = GUID_INIT(0xc6f3587f, 0x6179, 0x52cd, 0xc5fc, 0x16ed4a0c7832);

/* Each process has one thread, whose id is the process's plus 4. */
enum { PID_SYSTEM = 4, PID_SVCHOST = 1180, PID_SQL = 2412, PID_SHOP = 4120, PID_API = 5288 };

static const struct process {
    uint32_t pid;
    const char *name;
} processes[] = {
    {PID_SYSTEM, "System"}, {PID_SVCHOST, "svchost.exe"}, {PID_SQL, "sqlservr.exe"},
    {PID_SHOP, "w3wp.exe"}, {PID_API, "w3wp.exe"},
};

static const struct site {
    uint32_t id;
    uint32_t pid;
    const char *pool;
    const char *urls[3];
} sites[] = {
    {1,
     PID_SHOP,
     "ShopPool",
     {"https://shop.example:443/", "https://shop.example:443/css/site.css",
      "https://shop.example:443/cart"}},
    {2,
     PID_API,
     "ApiPool",
     {"https://api.example:443/v1/products?page=2", "https://api.example:443/v1/stock",
      "https://api.example:443/v1/orders"}},
};

static const struct outcome {
    uint16_t status;
    uint32_t per_thousand;
    int64_t fastest_us; /* The slowest take 16 times as long. */
} outcomes[] = {{200, 800, 3000}, {304, 140, 200}, {404, 35, 500}, {500, 17, 20000}, {503, 8, 150}};

struct totals {
    uint64_t records;
    uint64_t requests[COUNT_OF(outcomes)];
    uint64_t slow_requests;
    uint64_t request_ns;
    uint64_t tcp_accepts;
    uint64_t disk_operations[2]; /* Reads, then writes. */
    uint64_t disk_bytes[2];
    uint64_t hard_faults;
    uint64_t process_starts;
    uint64_t process_exits;
    uint64_t collections[3];
    uint64_t pause_ns;
    uint64_t exceptions;
    uint64_t checkouts;
    uint64_t checkout_ns;
};

struct demo {
    struct trace_writer *writer;
    struct buffer steps;
    int64_t now_ns;
    struct totals totals;
};

typedef void step_function(struct demo *demo, uint32_t number);

struct step {
    int64_t at_ns;
    size_t order;
    step_function *write;
    uint32_t number;
};

enum trait { WHEN, SITE, URL, OUTCOME, DELAY, SPREAD, SLOW, SIZE, DIRECTION, OWNER };

/* An arbitrary but fixed value below `limit`. */
static uint32_t draw(uint32_t number, enum trait trait, uint32_t limit)
{
    uint64_t x = ((uint64_t)number << 8 | trait) + 1;
    for (int round = 0; round < 3; round++) {
        x *= UINT64_C(0x9E3779B97F4A7C15);
        x ^= x >> 29;
    }
    return (uint32_t)(x % limit);
}

/* From 1 to 16 times the fastest, with most near the low end. */
static int64_t draw_duration_ns(uint32_t number, int64_t fastest_us)
{
    int64_t low_us = fastest_us << (draw(number, DELAY, 16) * draw(number, DELAY, 16) / 64);
    return (low_us + draw(number, SPREAD, (uint32_t)low_us)) * NS_PER_US;
}

/* Spreads `count` happenings unevenly over the minute. */
static int64_t draw_time_ns(uint32_t number, uint32_t count)
{
    uint32_t slot_us = 58000000 / count;
    return 100 * NS_PER_MS + ((int64_t)number * slot_us + draw(number, WHEN, slot_us)) * NS_PER_US;
}

static void add(struct demo *demo, struct trace_record record, struct payload payload)
{
    record.at_ns = demo->now_ns;
    record.cpu = (uint16_t)(demo->now_ns / (7 * NS_PER_MS) % CPUS);
    record.tid = record.pid + 4;
    trace_writer_add(demo->writer, &record, payload);
    demo->totals.records++;
}

static struct trace_record kernel_record(enum trace_header header, uint8_t group, uint8_t opcode,
                                         uint16_t version)
{
    return (struct trace_record){
        .header = header, .group = group, .opcode = opcode, .version = version, .pid = PID_SYSTEM};
}

static void add_process(struct demo *demo, uint8_t opcode, uint32_t pid, const char *name)
{
    static const uint8_t local_system[] = {1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0};
    add(demo, kernel_record(TRACE_HEADER_SYSTEM, TRACE_GROUP_PROCESS, opcode, 4),
        PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + pid), PUT_U32(pid),
                PUT_U32(pid > PID_SVCHOST ? PID_SVCHOST : 0), PUT_U32(0),
                PUT_U32(opcode == OPCODE_END ? 0 : 259), PUT_POINTER(0x1AD000), PUT_U32(0),
                PUT_POINTER(KERNEL_ADDRESS + 0x1230), PUT_POINTER(0),
                PUT_BYTES(local_system, sizeof local_system), PUT_ANSI(name), PUT_UTF16(name),
                PUT_UTF16(""), PUT_UTF16("")));
}

static void add_thread(struct demo *demo, uint8_t opcode, uint32_t pid)
{
    add(demo, kernel_record(TRACE_HEADER_SYSTEM, TRACE_GROUP_THREAD, opcode, 3),
        PAYLOAD(PUT_U32(pid), PUT_U32(pid + 4), PUT_ZEROS(7 * sizeof(uint64_t)), PUT_U32(0),
                PUT_U8(8), PUT_U8(5), PUT_U8(2), PUT_U8(0)));
}

static void write_rundown(struct demo *demo, uint32_t number)
{
    add_process(demo, OPCODE_RUNDOWN, processes[number].pid, processes[number].name);
    add_thread(demo, OPCODE_RUNDOWN, processes[number].pid);
}

static const char *job_name(uint32_t number)
{
    return number % 2 == 0 ? "powershell.exe" : "appcmd.exe";
}

static void write_job_start(struct demo *demo, uint32_t number)
{
    add_process(demo, OPCODE_START, FIRST_JOB_PID + 8 * number, job_name(number));
    add_thread(demo, OPCODE_START, FIRST_JOB_PID + 8 * number);
    demo->totals.process_starts++;
}

static void write_job_end(struct demo *demo, uint32_t number)
{
    add_thread(demo, OPCODE_END, FIRST_JOB_PID + 8 * number);
    add_process(demo, OPCODE_END, FIRST_JOB_PID + 8 * number, job_name(number));
    demo->totals.process_exits++;
}

static void write_disk_operation(struct demo *demo, uint32_t number)
{
    static const uint32_t owners[] = {PID_SQL, PID_SQL, PID_SQL, PID_SHOP, PID_SYSTEM};
    uint32_t pid = owners[draw(number, OWNER, COUNT_OF(owners))];
    bool is_write = pid == PID_SYSTEM || draw(number, DIRECTION, 4) == 0;
    uint32_t bytes = (uint32_t)PAGE_BYTES << draw(number, SIZE, 6);
    add(demo, kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_DISK_IO, is_write ? 11 : 10, 3),
        PAYLOAD(PUT_U32(pid == PID_SQL), PUT_U32(0x60043), PUT_U32(bytes), PUT_U32(0),
                PUT_U64((uint64_t)number << 20), PUT_POINTER(KERNEL_ADDRESS + pid),
                PUT_POINTER(KERNEL_ADDRESS + number),
                PUT_U64(draw_duration_ns(number, 250) / TICK_NS), PUT_U32(pid + 4)));
    demo->totals.disk_operations[is_write]++;
    demo->totals.disk_bytes[is_write] += bytes;
}

static void write_hard_fault(struct demo *demo, uint32_t number)
{
    uint32_t pid = processes[1 + draw(number, OWNER, COUNT_OF(processes) - 1)].pid;
    int64_t began = trace_writer_stamp(demo->writer, demo->now_ns - draw_duration_ns(number, 300));
    add(demo, kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_PAGE_FAULT, 32, 2),
        PAYLOAD(PUT_U64(began), PUT_U64((uint64_t)number * PAGE_BYTES), PUT_POINTER(0x7FF600001000),
                PUT_POINTER(KERNEL_ADDRESS + pid), PUT_U32(pid + 4), PUT_U32(PAGE_BYTES)));
    demo->totals.hard_faults++;
}

static void write_hardware(struct demo *demo, uint32_t number)
{
    (void)number;
    add(demo, kernel_record(TRACE_HEADER_SYSTEM, GROUP_CONFIG, 10, 2),
        PAYLOAD(PUT_U32(2600), PUT_U32(CPUS), PUT_U32(16384), PUT_U32(PAGE_BYTES), PUT_U32(65536),
                PUT_ZEROS((size_t)2 * (256 + 134)), PUT_POINTER(0)));
}

/* Each process's modules, from its outermost frames to its innermost. */
static const struct busy_process {
    uint32_t pid;
    const char *modules[4];
} busy[] = {
    {PID_SHOP, {"ntdll.dll", "iiscore.dll", "clr.dll", "System.Web.ni.dll"}},
    {PID_SQL, {"ntdll.dll", "sqldk.dll", "sqllang.dll", "sqlmin.dll"}},
    {PID_API, {"ntdll.dll", "iiscore.dll", "clr.dll", "System.Data.ni.dll"}},
    {PID_SVCHOST, {"ntdll.dll", "svchost.exe", "iisw3adm.dll", "rpcrt4.dll"}},
};

static uint64_t module_base(uint32_t module)
{
    return UINT64_C(0x7FF800000000) + (uint64_t)module * MODULE_BYTES;
}

static void write_modules(struct demo *demo, uint32_t number)
{
    for (uint32_t i = 0; i < COUNT_OF(busy[number].modules); i++) {
        add(demo, kernel_record(TRACE_HEADER_SYSTEM, GROUP_IMAGE, OPCODE_RUNDOWN, 2),
            PAYLOAD(PUT_POINTER(module_base(i)), PUT_POINTER(MODULE_BYTES),
                    PUT_U32(busy[number].pid), PUT_ZEROS(36), PUT_UTF16(busy[number].modules[i])));
    }
}

static void write_sample(struct demo *demo, uint32_t number)
{
    uint32_t pid = busy[draw(number, OWNER, 8) * draw(number, SITE, 8) / 13].pid;
    uint64_t frames[2 * COUNT_OF(busy->modules)];
    uint32_t depth = COUNT_OF(frames) - draw(number, SIZE, 4) * draw(number, URL, 4) / 2;
    for (uint32_t i = 0; i < depth; i++) {
        uint32_t callee = i >= 3 && draw(number * 8 + i, SPREAD, 4) == 0;
        frames[depth - 1 - i] =
            module_base(i / 2) + 16 * (uint64_t)draw(2 * i + callee, SIZE, 60000);
    }
    add(demo, kernel_record(TRACE_HEADER_PERFINFO, GROUP_PERF_INFO, 46, 2),
        PAYLOAD(PUT_POINTER(frames[0]), PUT_U32(pid + 4), PUT_U16(1), PUT_U16(0)));
    add(demo, kernel_record(TRACE_HEADER_PERFINFO, GROUP_STACK_WALK, 32, 2),
        PAYLOAD(PUT_U64(trace_writer_stamp(demo->writer, demo->now_ns)), PUT_U32(pid),
                PUT_U32(pid + 4), PUT_BYTES(frames, depth * sizeof *frames)));
}

struct request {
    uint64_t id;
    uint64_t connection_id;
    struct guid activity;
    struct guid connection_activity;
    uint8_t client[4];
    uint16_t client_port;
    const struct site *site;
    const char *url;
    bool is_post;
    size_t outcome;
    int64_t duration_ns;
};

static struct request describe_request(uint32_t number)
{
    uint32_t connection = number / REQUESTS_PER_CONNECTION;
    struct request request = {
        .id = UINT64_C(0xFE00000080000000) + number,
        .connection_id = UINT64_C(0xFE00000060000000) + connection,
        .activity = GUID_INIT(0x80000000 + number, 0, 0xfe00, 0xb63f, 0x84710c7967bb),
        .connection_activity =
            GUID_INIT(0x60000000 + connection, 0, 0xfe00, 0xb63f, 0x84710c7967bb),
        .client = {203, 0, 113, (uint8_t)(1 + draw(connection, OWNER, 250))},
        .client_port = (uint16_t)(49152 + connection % 16384),
        .site = &sites[draw(connection, SITE, 3) / 2],
    };
    for (uint32_t rest = draw(number, OUTCOME, 1000);
         rest >= outcomes[request.outcome].per_thousand;) {
        rest -= outcomes[request.outcome++].per_thousand;
    }
    uint16_t status = outcomes[request.outcome].status;
    uint32_t url = status == 304 ? 1 : draw(number, URL, COUNT_OF(request.site->urls));
    request.url = request.site->urls[url];
    request.is_post = url == 2;
    request.duration_ns = draw_duration_ns(number, outcomes[request.outcome].fastest_us);
    if (request.is_post && draw(number, SLOW, 100) == 0) {
        request.duration_ns += (1000 + draw(number, SPREAD, 800)) * NS_PER_MS;
    }
    return request;
}

static struct trace_record http_record(const struct request *request, uint16_t id, uint8_t opcode)
{
    bool is_response = id > 3;
    return (struct trace_record){
        .provider = &http_service,
        .id = id,
        .opcode = opcode,
        .channel = 16,
        .level = 4,
        .task = 1,
        .keywords = UINT64_C(0x8000000000000002) | (is_response ? 0x4U : 0) |
                    (id == 1 || id == 3 ? 0x100U : 0),
        .pid = is_response ? request->site->pid : PID_SYSTEM,
        .activity = &request->activity,
    };
}

static void write_accept(struct demo *demo, uint32_t number)
{
    static const uint8_t server[] = {192, 0, 2, 10};
    struct request request = describe_request(number);
    add(demo, kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_TCP_IP, 15, 2),
        PAYLOAD(PUT_U32(PID_SYSTEM), PUT_U32(0), PUT_BYTES(request.client, 4), PUT_BYTES(server, 4),
                PUT_PORT(request.client_port), PUT_PORT(443), PUT_U16(1460), PUT_U16(1), PUT_U16(0),
                PUT_U16(1), PUT_U32(65535), PUT_U16(8), PUT_U16(8), PUT_U32(0), PUT_POINTER(0)));
    demo->totals.tcp_accepts++;
}

static void write_receive(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    struct trace_record record = http_record(&request, 1, 11);
    record.activity = &request.connection_activity;
    record.related = &request.activity;
    add(demo, record,
        PAYLOAD(PUT_U64(request.id), PUT_U64(request.connection_id), PUT_U32(16), PUT_U16(2),
                PUT_PORT(request.client_port), PUT_BYTES(request.client, 4), PUT_ZEROS(8)));
}

static void write_parse(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    add(demo, http_record(&request, 2, 12),
        PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + number), PUT_U32(request.is_post ? 6 : 4),
                PUT_UTF16_UNENDED(request.url)));
}

static void write_deliver(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    add(demo, http_record(&request, 3, 13),
        PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + number), PUT_U64(request.id),
                PUT_U32(request.site->id), PUT_UTF16(request.site->pool), PUT_UTF16(request.url),
                PUT_U32(0)));
}

static void write_response(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    add(demo, http_record(&request, 8, 19),
        PAYLOAD(PUT_U64(request.id), PUT_U64(request.connection_id),
                PUT_U16(outcomes[request.outcome].status),
                PUT_ANSI(request.is_post ? "POST" : "GET"), PUT_U32(0), PUT_U16(1), PUT_U32(0)));
}

static void write_send(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    add(demo, http_record(&request, 12, 21),
        PAYLOAD(PUT_U64(request.id), PUT_U16(outcomes[request.outcome].status)));
    demo->totals.requests[request.outcome]++;
    demo->totals.slow_requests += request.duration_ns > NS_PER_SECOND;
    demo->totals.request_ns += (uint64_t)request.duration_ns;
}

/* The workers take turns, so each has its own run of collection numbers. */
static struct trace_record gc_record(uint32_t number, uint16_t id, uint8_t opcode, uint16_t version)
{
    return (struct trace_record){.provider = &dotnet,
                                 .id = id,
                                 .opcode = opcode,
                                 .version = version,
                                 .level = 4,
                                 .task = 1,
                                 .keywords = 0x1,
                                 .pid = sites[number % 2].pid};
}

static uint32_t generation(uint32_t number)
{
    uint32_t count = number / 2 + 1;
    return (uint32_t)(count % 4 == 0) + (count % 12 == 0);
}

static int64_t pause_ns(uint32_t number)
{
    return (900 + draw(number, SPREAD, 1200)) * NS_PER_US << (2 * generation(number));
}

static void write_suspend(struct demo *demo, uint32_t number)
{
    add(demo, gc_record(number, 9, 10, 1), PAYLOAD(PUT_U32(1), PUT_U32(number / 2), PUT_U16(8)));
}

static void write_collection_start(struct demo *demo, uint32_t number)
{
    add(demo, gc_record(number, 1, 1, 2),
        PAYLOAD(PUT_U32(number / 2 + 1), PUT_U32(generation(number)), PUT_U32(0), PUT_U32(0),
                PUT_U16(8), PUT_U64(0)));
    demo->totals.collections[generation(number)]++;
}

static void write_collection_end(struct demo *demo, uint32_t number)
{
    add(demo, gc_record(number, 2, 2, 1),
        PAYLOAD(PUT_U32(number / 2 + 1), PUT_U32(generation(number)), PUT_U16(8)));
    add(demo, gc_record(number, 4, 133, 1),
        PAYLOAD(PUT_U64(8 << 20), PUT_U64(600000), PUT_U64((2000 + draw(number, SIZE, 3000)) << 10),
                PUT_U64(0), PUT_U64((90000 + 150 * number) << 10), PUT_U64(0), PUT_U64(24 << 20),
                PUT_U64(0), PUT_U64(0), PUT_U64(0), PUT_U32(12), PUT_U32(40), PUT_U32(2100),
                PUT_U16(8)));
}

static void write_restart(struct demo *demo, uint32_t number)
{
    add(demo, gc_record(number, 3, 132, 1), PAYLOAD(PUT_U16(8)));
    demo->totals.pause_ns += (uint64_t)pause_ns(number);
}

static void write_exception(struct demo *demo, uint32_t number)
{
    bool timeout = number % 3 != 0;
    add(demo,
        (struct trace_record){.provider = &dotnet,
                              .id = 80,
                              .opcode = 1,
                              .version = 1,
                              .level = 2,
                              .task = 7,
                              .keywords = 0x200008000,
                              .pid = sites[number % 2].pid},
        PAYLOAD(PUT_UTF16(timeout ? "System.TimeoutException" : "System.InvalidOperationException"),
                PUT_UTF16(timeout ? "The database did not answer." : "The cart is empty."),
                PUT_POINTER(0x7FF8A0012340), PUT_U32(timeout ? 0x80131505 : 0x80131509),
                PUT_U16(0x10), PUT_U16(8)));
    demo->totals.exceptions++;
}

/* TraceLogging's numbers for the types of fields. */
#define TEXT_FIELD(name) PUT_ANSI(name), PUT_U8(2)
#define U32_FIELD(name) PUT_ANSI(name), PUT_U8(8)

/* An extended item that begins with its own size. */
static void append_sized(struct buffer *out, struct payload parts)
{
    payload_append(out, PAYLOAD(PUT_U16(0)), 0);
    payload_append(out, parts, 0);
    if (!out->failed) {
        out->data[0] = (char)out->length; /* All are shorter than 128 bytes. */
    }
}

/* The shop's own provider uses TraceLogging, so each event carries its name and layout. */
static void add_shop_event(struct demo *demo, struct trace_record record, struct payload layout,
                           struct payload payload)
{
    enum { METADATA = 11, TRAITS = 12, CHANNEL = 11 };
    struct buffer traits = {0};
    struct buffer metadata = {0};
    append_sized(&traits, PAYLOAD(PUT_ANSI("Contoso-Shop")));
    append_sized(&metadata, layout);
    const struct trace_item items[] = {
        {TRAITS, PAYLOAD(PUT_BYTES(traits.data, traits.length))},
        {METADATA, PAYLOAD(PUT_BYTES(metadata.data, metadata.length))}};
    record.provider = &shop;
    record.pid = PID_SHOP;
    record.channel = CHANNEL;
    record.level = 4;
    record.items = items;
    record.item_count = COUNT_OF(items);
    add(demo, record, payload);
    buffer_deinit(&traits);
    buffer_deinit(&metadata);
}

static const struct payment {
    const char *method;
    int64_t fastest_us;
} payments[] = {{"card", 90000}, {"card", 90000}, {"wallet", 30000}, {"invoice", 4000}};

static const struct payment *payment_of(uint32_t number)
{
    return &payments[draw(number, OWNER, COUNT_OF(payments))];
}

static int64_t checkout_ns(uint32_t number)
{
    return draw_duration_ns(number, payment_of(number)->fastest_us);
}

static void write_checkout_start(struct demo *demo, uint32_t number)
{
    struct guid activity = GUID_INIT(number + 1, 0x5409, 0x4000, 0x8000, 0);
    char customer[32];
    (void)snprintf(customer, sizeof customer, "c%u@example.com", (unsigned)draw(number, URL, 8));
    add_shop_event(
        demo, (struct trace_record){.opcode = OPCODE_START, .keywords = 0x1, .activity = &activity},
        PAYLOAD(PUT_U8(0), PUT_ANSI("CheckoutStart"), U32_FIELD("OrderId"), TEXT_FIELD("Customer"),
                TEXT_FIELD("Method")),
        PAYLOAD(PUT_U32(5000 + number), PUT_ANSI(customer), PUT_ANSI(payment_of(number)->method)));
}

static void write_checkout_stop(struct demo *demo, uint32_t number)
{
    struct guid activity = GUID_INIT(number + 1, 0x5409, 0x4000, 0x8000, 0);
    bool is_declined = draw(number, OUTCOME, 10) == 0;
    add_shop_event(
        demo, (struct trace_record){.opcode = OPCODE_END, .keywords = 0x1, .activity = &activity},
        PAYLOAD(PUT_U8(0), PUT_ANSI("CheckoutStop"), TEXT_FIELD("Result"), U32_FIELD("Items")),
        PAYLOAD(PUT_ANSI(is_declined ? "declined" : "paid"), PUT_U32(1 + draw(number, SIZE, 20))));
    demo->totals.checkouts++;
    demo->totals.checkout_ns += (uint64_t)checkout_ns(number);
}

static void write_cache_miss(struct demo *demo, uint32_t number)
{
    add_shop_event(demo, (struct trace_record){.keywords = 0x2},
                   PAYLOAD(PUT_U8(0), PUT_ANSI("CacheMiss"), TEXT_FIELD("Cache"), U32_FIELD("Sku")),
                   PAYLOAD(PUT_ANSI(draw(number, OWNER, 3) == 0 ? "prices" : "products"),
                           PUT_U32(draw(number, URL, 90000))));
}

static void schedule(struct demo *demo, int64_t at_ns, step_function *write, uint32_t number)
{
    struct step step = {at_ns, demo->steps.length, write, number};
    buffer_append(&demo->steps, &step, sizeof step);
}

static void schedule_evenly(struct demo *demo, step_function *write, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        schedule(demo, draw_time_ns(i, count), write, i);
    }
}

static void schedule_requests(struct demo *demo, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        int64_t start = draw_time_ns(i, count);
        int64_t end = start + describe_request(i).duration_ns;
        if (i % REQUESTS_PER_CONNECTION == 0) {
            schedule(demo, start - 900 * NS_PER_US, write_accept, i);
        }
        schedule(demo, start, write_receive, i);
        schedule(demo, start + 6 * NS_PER_US, write_parse, i);
        schedule(demo, start + 35 * NS_PER_US, write_deliver, i);
        schedule(demo, end - 12 * NS_PER_US, write_response, i);
        schedule(demo, end, write_send, i);
    }
}

static void schedule_background(struct demo *demo)
{
    for (uint32_t i = 0; i < COUNT_OF(processes); i++) {
        schedule(demo, NS_PER_MS, write_rundown, i);
    }
    for (uint32_t i = 0; i < JOBS; i++) {
        int64_t start = draw_time_ns(i, JOBS + 1);
        schedule(demo, start, write_job_start, i);
        schedule(demo, start + draw_duration_ns(i, 300000), write_job_end, i);
    }
    for (uint32_t i = 0; i < COLLECTIONS; i++) {
        int64_t start = draw_time_ns(i, COLLECTIONS);
        schedule(demo, start, write_suspend, i);
        schedule(demo, start + 60 * NS_PER_US, write_collection_start, i);
        schedule(demo, start + pause_ns(i) - 40 * NS_PER_US, write_collection_end, i);
        schedule(demo, start + pause_ns(i), write_restart, i);
    }
    for (uint32_t i = 0; i < COUNT_OF(busy); i++) {
        schedule(demo, NS_PER_MS, write_modules, i);
    }
    schedule(demo, NS_PER_MS, write_hardware, 0);
    /* The load on the processors comes in three waves. */
    for (uint32_t i = 0; i < SAMPLES; i++) {
        int64_t swell_ns = (int64_t)draw(i, SLOW, 3) * 17 * NS_PER_SECOND;
        int64_t spread_ms = draw(i, WHEN, 8000) + draw(i, DELAY, 8000);
        schedule(demo, NS_PER_SECOND + swell_ns + spread_ms * NS_PER_MS, write_sample, i);
    }
    schedule_evenly(demo, write_disk_operation, DISK_OPERATIONS);
    schedule_evenly(demo, write_hard_fault, HARD_FAULTS);
    schedule_evenly(demo, write_exception, EXCEPTIONS);
}

static void schedule_shop(struct demo *demo)
{
    for (uint32_t i = 0; i < CHECKOUTS; i++) {
        int64_t start = draw_time_ns(i, CHECKOUTS + 10);
        schedule(demo, start, write_checkout_start, i);
        schedule(demo, start + checkout_ns(i), write_checkout_stop, i);
    }
    schedule_evenly(demo, write_cache_miss, CACHE_MISSES);
}

static int compare_steps(const void *a, const void *b)
{
    const struct step *first = a;
    const struct step *second = b;
    if (first->at_ns != second->at_ns) {
        return first->at_ns < second->at_ns ? -1 : 1;
    }
    return (first->order > second->order) - (first->order < second->order);
}

static bool write_steps(struct demo *demo, const char *path)
{
    struct step *steps = (void *)demo->steps.data;
    size_t count = demo->steps.length / sizeof *steps;
    qsort(steps, count, sizeof *steps, compare_steps);
    demo->writer = trace_writer_open(path, &(struct trace_options){0});
    demo->totals.records = 1; /* The logfile header. */
    for (size_t i = 0; i < count; i++) {
        demo->now_ns = steps[i].at_ns;
        steps[i].write(demo, steps[i].number);
    }
    return trace_writer_close(demo->writer);
}

static void print_total(const char *name, uint64_t value)
{
    printf("%s %" PRIu64 "\n", name, value);
}

static void print_totals(const struct totals *totals, uint32_t requests)
{
    print_total("records", totals->records);
    print_total("requests", requests);
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        printf("requests_%d %" PRIu64 "\n", outcomes[i].status, totals->requests[i]);
    }
    print_total("requests_over_1s", totals->slow_requests);
    print_total("request_duration_ns", totals->request_ns);
    print_total("tcp_accepts", totals->tcp_accepts);
    print_total("disk_reads", totals->disk_operations[0]);
    print_total("disk_writes", totals->disk_operations[1]);
    print_total("disk_bytes_read", totals->disk_bytes[0]);
    print_total("disk_bytes_written", totals->disk_bytes[1]);
    print_total("hard_faults", totals->hard_faults);
    print_total("process_starts", totals->process_starts);
    print_total("process_exits", totals->process_exits);
    print_total("collections",
                totals->collections[0] + totals->collections[1] + totals->collections[2]);
    for (size_t i = 0; i < COUNT_OF(totals->collections); i++) {
        printf("collections_gen%zu %" PRIu64 "\n", i, totals->collections[i]);
    }
    print_total("gc_pause_ns", totals->pause_ns);
    print_total("exceptions", totals->exceptions);
    print_total("checkouts", totals->checkouts);
    print_total("checkout_ns", totals->checkout_ns);
}

/* 0 if the text is not a valid count. */
static uint32_t parse_requests(const char *text)
{
    char *end = NULL;
    unsigned long count = strtoul(text, &end, 10);
    return *end == '\0' && count <= MAX_REQUESTS ? (uint32_t)count : 0;
}

int main(int argc, char **argv)
{
    uint32_t requests = argc == 3 ? parse_requests(argv[2]) : DEFAULT_REQUESTS;
    if (argc < 2 || argc > 3 || argv[1][0] == '-' || requests == 0) {
        (void)fprintf(stderr, "usage: demo_trace OUT.etl [REQUESTS, from 1 to %d]\n", MAX_REQUESTS);
        return 2;
    }
    struct demo demo = {0};
    schedule_requests(&demo, requests);
    schedule_background(&demo);
    schedule_shop(&demo);
    bool ok = !demo.steps.failed && write_steps(&demo, argv[1]);
    buffer_deinit(&demo.steps);
    if (!ok) {
        (void)fprintf(stderr, "demo_trace: cannot write %s\n", argv[1]);
        return 1;
    }
    print_totals(&demo.totals, requests);
    return 0;
}
