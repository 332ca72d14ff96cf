/* The built-in packs, on made-up events for the cases that no real trace at hand holds. */
#include "support/unit.h"

#include "rig.h"

#define EXE "process.executable.name="

static const struct guid process = GUID_INIT(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716);
static const struct guid kernel_process =
    GUID_INIT(0x3d6fa8d0, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
static const struct guid disk = GUID_INIT(0xc7bde69a, 0xe1e0, 0x4177, 0xb6ef, 0x283ad1525271);
static const struct guid kernel_disk =
    GUID_INIT(0x3d6fa8d4, 0xfe05, 0x11d0, 0x9dda, 0x00c04fd7ba7c);
static const struct guid network = GUID_INIT(0x7dd42a49, 0x5329, 0x4832, 0x8dfd, 0x43d979153a88);
static const struct guid kernel_tcp = GUID_INIT(0x9a280ac0, 0xc8e0, 0x11d1, 0x84e2, 0x00c04fb998a2);
static const struct guid kernel_udp = GUID_INIT(0xbf3a50c5, 0xa9c9, 0x4988, 0xa005, 0x2df0b7c80f80);
static const struct guid tcpip = GUID_INIT(0x2f07e2ee, 0x15db, 0x40f1, 0x90ef, 0x9d7ba282188a);
static const struct guid http = GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);
static const struct guid clr = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);

static struct event of(const struct guid *provider, uint16_t id, uint16_t version)
{
    bool is_classic = provider == &kernel_process || provider == &kernel_disk ||
                      provider == &kernel_tcp || provider == &kernel_udp;
    return (struct event){.provider = provider,
                          .id = id,
                          .version = version,
                          .pid = 8,
                          .kind = is_classic ? EVENT_KIND_CLASSIC : EVENT_KIND_MANIFEST};
}

static uint64_t filetime(int64_t seconds)
{
    return (uint64_t)(FILETIME_UNIX_EPOCH + RIG_START_NS / 100 + seconds * 10000000);
}

static void classic_process(uint16_t opcode, uint32_t pid, uint32_t status, const char *name)
{
    rig_send(of(&kernel_process, opcode, 3),
             PAYLOAD(PUT_POINTER(1), PUT_U32(pid), PUT_ZEROS(8), PUT_U32(status), PUT_POINTER(1),
                     PUT_U32(0), PUT_ANSI(name), PUT_UTF16("x --password=1")));
}

static void manifest_exit(uint32_t pid, int64_t created_s, uint32_t status, const char *name)
{
    rig_send(of(&process, 2, 0), PAYLOAD(PUT_U32(pid), PUT_U64(filetime(created_s)),
                                         PUT_U64(filetime(rig.now_ns / NS_PER_SECOND)),
                                         PUT_U32(status), PUT_ZEROS(24), PUT_ANSI(name)));
}

static void process_facts_count_once_from_either_provider(void **state)
{
    (void)state;
    rig_open_built_in("process", NULL);
    classic_process(3, 8, 259, "LongRunningService.exe");
    classic_process(1, 12, 259, "A.exe");
    rig_send(of(&process, 1, 0), PAYLOAD(PUT_U32(12), PUT_U64(filetime(0)), PUT_ZEROS(8),
                                         PUT_UTF16("\\Device\\X\\A.exe")));
    rig.now_ns = 5 * NS_PER_SECOND;
    classic_process(2, 12, 0xC000013A, "A.exe");
    classic_process(2, 8, 0xC0000005, "LongRunningService.exe");
    manifest_exit(8, -95, 0xC0000005, "LongRunningSer");
    rig.now_ns += NS_PER_SECOND / 2;
    classic_process(1, 12, 259, "B.exe");
    classic_process(2, 12, 0xFFFFFFFF, "B.exe");
    manifest_exit(16, 4, 0xE0434352, "Unseen.exe");

    assert_metric("windows.process.starts", EXE "a.exe", 1);
    assert_metric("windows.process.starts", "", 2);
    assert_metric("windows.process.crashes", EXE "longrunningservice.exe", 1);
    assert_metric("windows.process.crashes", EXE "unseen.exe", 1);
    assert_metric("windows.process.crashes", "", 2);
    assert_metric("windows.process.lifetime:sum", EXE "a.exe", 5);
    assert_metric("windows.process.lifetime:sum", EXE "longrunningservice.exe", 100);
    assert_metric("windows.process.lifetime", "", 4);
    rig_close();
}

static void disk_operations_count_once_whichever_provider_comes_first(void **state)
{
    (void)state;
    const struct event events[] = {of(&kernel_disk, 10, 3), of(&disk, 10, 0)};
    for (size_t first = 0; first < 2; first++) {
        rig_open_built_in("disk", NULL);
        for (size_t i = first; i < first + 6; i++) {
            rig_send(events[i % 2], PAYLOAD(PUT_U32(1), PUT_U32(0), PUT_U32(512), PUT_ZEROS(28),
                                            PUT_U64(20000), PUT_U32(77)));
        }
        assert_metric("process.disk.io", EXE "unknown disk.io.direction=read", 1536);
        assert_metric("windows.disk.operation.duration:sum", "system.device=1", 0.006);
        assert_metric("etwmeter.rule.skipped", "rule=process.disk.io reason=fallback", 3);
        rig_close();
    }
}

static void packet(struct event event, uint32_t size)
{
    rig_send(event, PAYLOAD(PUT_U32(12), PUT_U32(size), PUT_BYTES("\xC0\x00\x02\x01", 4),
                            PUT_ZEROS(4), PUT_PORT(443), PUT_PORT(50000), PUT_ZEROS(28)));
}

static void network_facts_count_once_and_bytes_only_when_asked(void **state)
{
    (void)state;
    for (int bytes = 0; bytes < 2; bytes++) {
        rig_open_built_in("net", bytes == 1 ? "net.bytes=true" : NULL);
        classic_process(3, 12, 259, "App.exe");
        packet(of(&kernel_tcp, 12, 2), 0);
        packet(of(&network, 12, 0), 0);
        packet(of(&kernel_tcp, 14, 2), 9);
        packet(of(&network, 11, 0), 100);
        packet(of(&kernel_tcp, 11, 2), 100);
        packet(of(&kernel_tcp, 18, 2), 100);
        packet(of(&kernel_udp, 10, 2), 30);
        packet(of(&network, 42, 0), 30);
        assert_metric("windows.tcp.connections", EXE "app.exe windows.tcp.direction=outbound", 1);
        assert_metric("windows.tcp.retransmits", "network.peer.address=192.0.2.1", 1);
        assert_metric("process.network.io", "network.transport=tcp network.io.direction=receive",
                      100 * bytes);
        assert_metric("process.network.io", "", 130 * bytes);
        rig_close();
    }
}

#define ADDRESS(port) PUT_U32(16), PUT_U16(2), PUT_PORT(port), PUT_ZEROS(12)

static void connects_pair_by_control_block(void **state)
{
    (void)state;
    rig_open_built_in("net", NULL);
    for (uint64_t tcb = 1; tcb <= 2; tcb++) {
        rig_send(of(&tcpip, 1002, 0),
                 PAYLOAD(PUT_POINTER(tcb), ADDRESS(50000), ADDRESS(442 + tcb), PUT_ZEROS(8)));
    }
    rig.now_ns = 3 * NS_PER_MS;
    rig_send(of(&tcpip, 1034, 0), PAYLOAD(ADDRESS(50000), ADDRESS(444), PUT_U32(0xC0000236),
                                          PUT_ZEROS(8), PUT_POINTER(2)));
    rig.now_ns = 5 * NS_PER_MS;
    rig_send(of(&tcpip, 1033, 1),
             PAYLOAD(ADDRESS(50000), ADDRESS(443), PUT_ZEROS(12), PUT_POINTER(1), PUT_U64(0)));
    assert_metric("windows.tcp.connect.duration:sum", "server.port=443", 0.005);
    assert_metric("windows.tcp.connect.duration:sum",
                  "server.port=444 error.type=STATUS_CONNECTION_REFUSED", 0.003);
    rig_close();
}

static struct guid request_activity;

static void request_event(uint16_t id, struct payload payload)
{
    struct event event = of(&http, id, 0);
    event.activity = &request_activity;
    rig.now_ns += NS_PER_MS;
    rig_send(event, payload);
}

static void begin_request(uint32_t verb)
{
    uint8_t related[24] = {24, 0, 1, 0, 0, 0, 16, 0, ++request_activity.bytes[0]};
    struct event event = of(&http, 1, 0);
    event.activity = &http;
    event.extended = related;
    event.extended_size = sizeof related;
    rig_send(event, PAYLOAD(PUT_ZEROS(20)));
    request_event(2, PAYLOAD(PUT_POINTER(0), PUT_U32(verb),
                             PUT_UTF16_UNENDED("https://shop/cart?token=secret")));
}

static void deliver(void)
{
    request_event(3,
                  PAYLOAD(PUT_ZEROS(16), PUT_U32(7), PUT_UTF16("Pool"), PUT_UTF16(""), PUT_U32(0)));
}

#define DURATION "http.server.request.duration"

static void cached_requests_end_at_the_right_event(void **state)
{
    (void)state;
    rig_open_built_in("httpsys", NULL);
    begin_request(4);
    deliver();
    request_event(16, PAYLOAD(PUT_POINTER(0), PUT_U32(7), PUT_U32(100)));
    assert_metric("http.server.active_requests", "iis.app_pool=Pool", 1);
    request_event(11, PAYLOAD(PUT_U64(0), PUT_U16(200)));
    for (uint16_t id = 16; id <= 17; id++) {
        begin_request(4);
        request_event(id, PAYLOAD(PUT_POINTER(0), PUT_U32(9), PUT_U32(100)));
    }
    assert_metric(DURATION ":sum", "http.response.status_code=200 iis.site.id=7 url.scheme=https",
                  0.004);
    assert_metric(DURATION ":sum", "iis.site.id=9", 0.004);
    assert_metric(DURATION, "iis.site.id=9 http.response.status_code=304", 1);
    assert_metric("http.server.active_requests", "", 0);
    assert_int_equal(rig.spans.count, 0);
    rig_close();
}

static void failed_requests_are_traced_without_their_query(void **state)
{
    (void)state;
    rig_open_built_in("httpsys", NULL);
    begin_request(1);
    request_event(8, PAYLOAD(PUT_ZEROS(16), PUT_U16(503), PUT_ANSI("PATCH"), PUT_ZEROS(10)));
    request_event(12, PAYLOAD(PUT_U64(0), PUT_U16(503)));
    begin_request(1);
    request_event(64, PAYLOAD(PUT_U64(0), PUT_ANSI("QueueFull"), PUT_UTF16("Pool")));
    begin_request(6);
    rig.now_ns += 5 * NS_PER_MINUTE;
    assert_metric(DURATION, "http.request.method=PATCH error.type=503", 1);
    assert_metric(DURATION, "http.request.method=_OTHER error.type=QueueFull", 1);
    assert_metric(DURATION ":sum", "http.request.method=POST error.type=timeout", 300);
    assert_int_equal(rig.spans.count, 3);
    const struct span_record *rejected = rig.spans.first->next;
    assert_string_equal(rejected->name.text, "HTTP");
    assert_string_equal(rejected->attributes[2].key, "url.path");
    assert_string_equal(rejected->attributes[2].value.text, "/cart");
    rig_close();
}

static void heaps_of_one_name_add_up_until_a_process_exits(void **state)
{
    (void)state;
    rig_open_built_in("dotnet", NULL);
    for (uint32_t i = 0; i < 3; i++) {
        struct event event = of(&clr, 4, 1);
        event.pid = i == 0 ? 8 : 12;
        classic_process(3, event.pid, 259, "w3wp.exe");
        rig_send(event, PAYLOAD(PUT_U64(100 << i), PUT_ZEROS(86)));
    }
    assert_metric("dotnet.gc.last_collection.heap.size",
                  EXE "w3wp.exe dotnet.gc.heap.generation=gen0", 500);
    classic_process(2, 12, 0, "w3wp.exe");
    assert_metric("dotnet.gc.last_collection.heap.size", "", 100);
    rig_close();
}

static void only_monitor_locks_and_starvation_count(void **state)
{
    (void)state;
    rig_open_built_in("dotnet", NULL);
    for (uint32_t i = 0; i < 3; i++) {
        rig_send(of(&clr, 81, 1), PAYLOAD(PUT_U8(i == 0), PUT_U16(0)));
        rig_send(of(&clr, 55, 0), PAYLOAD(PUT_U64(0), PUT_U32(6), PUT_U32(4 + i), PUT_U16(0)));
    }
    assert_metric("dotnet.monitor.lock_contentions", EXE "unknown", 2);
    assert_metric("windows.dotnet.thread_pool.starvations", "", 1);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(process_facts_count_once_from_either_provider),
        UNIT_TEST(disk_operations_count_once_whichever_provider_comes_first),
        UNIT_TEST(network_facts_count_once_and_bytes_only_when_asked),
        UNIT_TEST(connects_pair_by_control_block),
        UNIT_TEST(cached_requests_end_at_the_right_event),
        UNIT_TEST(failed_requests_are_traced_without_their_query),
        UNIT_TEST(heaps_of_one_name_add_up_until_a_process_exits),
        UNIT_TEST(only_monitor_locks_and_starvation_count),
    };
    return UNIT_RUN(tests);
}
