/* demo_web.c: the requests that HTTP.sys serves. */
#include "support/demo.h"

enum { REQUESTS_PER_CONNECTION = 10 };

static const struct guid http_service =
    GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);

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
        .client = {203, 0, 113, (uint8_t)(1 + demo_draw(connection, OWNER, 250))},
        .client_port = (uint16_t)(49152 + connection % 16384),
        .site = &sites[demo_draw(connection, SITE, 3) / 2],
    };
    for (uint32_t rest = demo_draw(number, OUTCOME, 1000);
         rest >= outcomes[request.outcome].per_thousand;) {
        rest -= outcomes[request.outcome++].per_thousand;
    }
    uint16_t status = outcomes[request.outcome].status;
    uint32_t url = status == 304 ? 1 : demo_draw(number, URL, COUNT_OF(request.site->urls));
    request.url = request.site->urls[url];
    request.is_post = url == 2;
    request.duration_ns = demo_draw_duration_ns(number, outcomes[request.outcome].fastest_us);
    if (request.is_post && demo_draw(number, SLOW, 100) == 0) {
        request.duration_ns += (1000 + demo_draw(number, SPREAD, 800)) * NS_PER_MS;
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
    demo_add(demo, demo_kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_TCP_IP, 15, 2),
             PAYLOAD(PUT_U32(PID_SYSTEM), PUT_U32(0), PUT_BYTES(request.client, 4),
                     PUT_BYTES(server, 4), PUT_PORT(request.client_port), PUT_PORT(443),
                     PUT_U16(1460), PUT_U16(1), PUT_U16(0), PUT_U16(1), PUT_U32(65535), PUT_U16(8),
                     PUT_U16(8), PUT_U32(0), PUT_POINTER(0)));
    demo->totals.tcp_accepts++;
}

static void write_receive(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    struct trace_record record = http_record(&request, 1, 11);
    record.activity = &request.connection_activity;
    record.related = &request.activity;
    demo_add(demo, record,
             PAYLOAD(PUT_U64(request.id), PUT_U64(request.connection_id), PUT_U32(16), PUT_U16(2),
                     PUT_PORT(request.client_port), PUT_BYTES(request.client, 4), PUT_ZEROS(8)));
}

static void write_parse(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    demo_add(demo, http_record(&request, 2, 12),
             PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + number), PUT_U32(request.is_post ? 6 : 4),
                     PUT_UTF16_UNENDED(request.url)));
}

static void write_deliver(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    demo_add(demo, http_record(&request, 3, 13),
             PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + number), PUT_U64(request.id),
                     PUT_U32(request.site->id), PUT_UTF16(request.site->pool),
                     PUT_UTF16(request.url), PUT_U32(0)));
}

static void write_response(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    demo_add(demo, http_record(&request, 8, 19),
             PAYLOAD(PUT_U64(request.id), PUT_U64(request.connection_id),
                     PUT_U16(outcomes[request.outcome].status),
                     PUT_ANSI(request.is_post ? "POST" : "GET"), PUT_U32(0), PUT_U16(1),
                     PUT_U32(0)));
}

static void write_send(struct demo *demo, uint32_t number)
{
    struct request request = describe_request(number);
    demo_add(demo, http_record(&request, 12, 21),
             PAYLOAD(PUT_U64(request.id), PUT_U16(outcomes[request.outcome].status)));
    demo->totals.requests[outcomes[request.outcome].status]++;
    demo->totals.slow_requests += request.duration_ns > NS_PER_SECOND;
    demo->totals.request_ns += (uint64_t)request.duration_ns;
}

void demo_schedule_requests(struct demo *demo, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        int64_t start = demo_draw_time_ns(i, count);
        int64_t end = start + describe_request(i).duration_ns;
        if (i % REQUESTS_PER_CONNECTION == 0) {
            demo_schedule(demo, start - 900 * NS_PER_US, write_accept, i);
        }
        demo_schedule(demo, start, write_receive, i);
        demo_schedule(demo, start + 6 * NS_PER_US, write_parse, i);
        demo_schedule(demo, start + 35 * NS_PER_US, write_deliver, i);
        demo_schedule(demo, end - 12 * NS_PER_US, write_response, i);
        demo_schedule(demo, end, write_send, i);
    }
}
