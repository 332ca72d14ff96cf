#include <uv.h>

#include "base/timestamp.h"
#include "etw/installed.h"
#include "etw/live_source.h"
#include "event/classes.h"
#include "fake.h"

static struct provider_subscription providers[2];
static struct session_subscription subscription;
static struct session_options sessions[2];
static const struct live_options options = {sessions, 2, 2 * NS_PER_SECOND};
static struct catalog *catalog;
static struct source *source;
static const struct event *event;
static struct error err;

static const struct etw_item metadata = {.type = 11, .size = 3, .data = "abc"};

static void prepare(void)
{
    fake_reset();
    providers[0] = (struct provider_subscription){
        .guid = fake_provider, .name = "P", .is_enabled = true, .wants_tracelogging = true};
    id_set_add(&providers[0].ids, 1);
    id_set_add(&providers[0].ids, 2);
    providers[1] = (struct provider_subscription){.guid = class_image, .is_kernel_class = true};
    id_set_add(&providers[1].ids, 10);
    subscription = (struct session_subscription){.providers = providers, .provider_count = 2};
    sessions[0] = (struct session_options){.name = "a", .subscription = &subscription};
    sessions[1] = (struct session_options){.name = "b", .subscription = &subscription};
    catalog = catalog_create(&err);
    assert_non_null(catalog);
}

static void begin(void)
{
    source = live_source_open(&options, catalog, &err);
    assert_non_null(source);
}

static void end(void)
{
    source->close(source);
    catalog_destroy(catalog);
    assert_null(fake_find("a"));
    assert_false(fake.is_locked);
}

static enum source_step step(void)
{
    return source->next(source, &event, &err);
}

static enum source_step await_step(void)
{
    enum source_step result = step();
    for (; result == SOURCE_STEP_IDLE; result = step()) {
        live_source_wait(source);
    }
    return result;
}

static struct session_stats stats_of(size_t session)
{
    struct session_stats stats;
    source->read_stats(source, session, &stats);
    return stats;
}

/* A TraceLogging event, which never waits for a schema. */
static void write_event(const char *session, int64_t stamp, const void *payload, uint16_t size)
{
    struct etw_record record = fake_record(0, stamp);
    record.items = &metadata;
    record.item_count = 1;
    record.payload = payload;
    record.payload_size = size;
    fake_deliver(session, &record);
}

static void expect_event(size_t session, int64_t stamp)
{
    assert_int_equal(step(), SOURCE_STEP_EVENT);
    assert_int_equal(event->session, session);
    assert_int_equal(event_time(event), FAKE_START_NS + 100 * stamp);
}

static void merges_within_the_window(void **state)
{
    (void)state;
    prepare();
    begin();
    write_event("a", 30, NULL, 0);
    write_event("a", 10, NULL, 0);
    write_event("b", 20, NULL, 0);
    fake.counter = FAKE_SECOND;
    assert_int_equal(step(), SOURCE_STEP_IDLE);
    assert_int_equal(stats_of(1).lag_ns, NS_PER_SECOND - 2000);

    fake.counter = 2 * FAKE_SECOND + 25;
    expect_event(0, 10);
    expect_event(1, 20);
    assert_int_equal(step(), SOURCE_STEP_IDLE);
    assert_int_equal(live_source_settled_time(source), FAKE_START_NS + 2500);

    write_event("b", 5, NULL, 0);
    write_event("b", INT64_C(3600) * FAKE_SECOND, NULL, 0);
    assert_int_equal(step(), SOURCE_STEP_IDLE);
    fake.counter += 2 * FAKE_SECOND;
    expect_event(1, 5);
    expect_event(0, 30);
    expect_event(1, INT64_C(3600) * FAKE_SECOND);
    assert_int_equal(stats_of(1).late_events, 1);
    end();
}

static void keeps_what_is_wanted(void **state)
{
    (void)state;
    prepare();
    providers[0].pids = (const uint32_t[]){1000};
    providers[0].pid_count = 1;
    begin();
    struct etw_record records[] = {fake_record(3, 1),     fake_record(2, 2), fake_record(0, 3),
                                   fake_record(65534, 4), fake_record(0, 5), fake_record(9, 6)};
    records[1].pid = 1001;
    records[2].provider = class_stack_walk;
    records[4] = (struct etw_record){.provider = class_process,
                                     .opcode = 10,
                                     .version = 2,
                                     .flags = 0x120,
                                     .cpu = 0x803,
                                     .stamp = 5};
    records[5].items = (const struct etw_item[]){{.type = 3, .size = 1, .data = "x"}, metadata};
    records[5].item_count = 2;
    for (size_t i = 0; i < UNIT_COUNT(records); i++) {
        fake_deliver("a", &records[i]);
    }
    live_source_stop(source);
    assert_int_equal(await_step(), SOURCE_STEP_EVENT);
    assert_int_equal(event->id, 65534);
    expect_event(0, 5);
    assert_true(guid_equal(event->provider, &class_image));
    assert_int_equal(event->id, 10);
    assert_int_equal(event->pointer_size, 4);
    assert_int_equal(event->cpu, 3);
    expect_event(0, 6);
    assert_int_equal(event->kind, EVENT_KIND_TRACELOGGING);
    assert_int_equal(event->extended_size, 32);
    assert_memory_equal(event->extended,
                        "\x10\0\3\0\1\0\1\0x\0\0\0\0\0\0\0\x10\0\x0b\0\0\0\3\0abc\0\0\0\0\0", 32);
    assert_int_equal(step(), SOURCE_STEP_END);
    assert_int_equal(fake.tdh_calls, 0);
    end();
}

static void puts_a_loss_between_its_neighbours(void **state)
{
    (void)state;
    prepare();
    begin();
    fake.counter = 100;
    write_event("b", 10, NULL, 0);
    fake_deliver("b", &(struct etw_record){.provider = class_loss_notice, .opcode = 32});
    write_event("b", 20, NULL, 0);
    assert_int_equal(step(), SOURCE_STEP_IDLE);
    fake.counter = 3 * FAKE_SECOND;
    expect_event(1, 10);
    assert_int_equal(step(), SOURCE_STEP_GAP);
    assert_int_equal(step(), SOURCE_STEP_GAP);
    assert_int_equal(live_source_gap_session(source), 1);
    expect_event(1, 20);
    end();
}

static void drops_and_counts_when_full(void **state)
{
    (void)state;
    enum { WRITTEN = 400 };
    static const uint8_t payload[60000];
    prepare();
    begin();
    fake.counter = WRITTEN;
    for (int i = 0; i < WRITTEN; i++) {
        write_event("a", i, payload, sizeof payload);
    }
    expect_event(0, 0); /* Early, for want of room. */
    live_source_stop(source);
    int gaps = 0;
    for (enum source_step got = await_step(); got != SOURCE_STEP_END; got = await_step()) {
        gaps += got == SOURCE_STEP_GAP;
    }
    assert_true(gaps > 0);
    assert_in_range(stats_of(0).events, 270, 279); /* 16 MiB hold 279 such payloads. */
    assert_int_equal(stats_of(0).events + stats_of(0).dropped_ring_full, WRITTEN);
    end();
}

enum { BACKLOG = 400 };

static void write_backlog_and_stop(void *context)
{
    static const uint8_t payload[60000];
    (void)context;
    for (int i = 0; i < BACKLOG; i++) {
        write_event("b", i, payload, sizeof payload);
    }
    live_source_stop(source);
}

static void waits_for_room_with_a_backlog(void **state)
{
    (void)state;
    prepare();
    fake_start_foreign("b")->state.clock = ETW_CLOCK_COUNTER;
    sessions[1].attach = true;
    fake.counter = BACKLOG;
    begin();
    uv_thread_t writer;
    assert_int_equal(uv_thread_create(&writer, write_backlog_and_stop, NULL), 0);
    uv_sleep(300); /* Lets the ring fill up. */
    while (await_step() != SOURCE_STEP_END) {
    }
    assert_int_equal(uv_thread_join(&writer), 0);
    assert_int_equal(stats_of(1).events, BACKLOG);
    assert_int_equal(stats_of(1).dropped_ring_full, 0);
    end();
}

enum { FLOOD = 400000 };

/* Pairs of stamps are swapped, so that the heap fills too. */
static void flood(void *session)
{
    uint8_t payload[500];
    for (int64_t i = 0; i < FLOOD; i++) {
        int64_t stamp = i ^ 1;
        memset(payload, (uint8_t)stamp, sizeof payload);
        write_event(session, stamp, payload, (uint16_t)(stamp % 499 + 1));
    }
}

static void flood_and_stop(void *context)
{
    static char names[][2] = {"a", "b"};
    (void)context;
    uv_thread_t other;
    assert_int_equal(uv_thread_create(&other, flood, names[1]), 0);
    flood(names[0]);
    assert_int_equal(uv_thread_join(&other), 0);
    live_source_stop(source);
}

static void accounts_for_every_event_of_a_flood(void **state)
{
    (void)state;
    prepare();
    begin();
    uv_thread_t writer;
    assert_int_equal(uv_thread_create(&writer, flood_and_stop, NULL), 0);
    for (enum source_step got = await_step(); got != SOURCE_STEP_END; got = await_step()) {
        if (got == SOURCE_STEP_EVENT) {
            assert_int_equal(event->payload_size, event->stamp % 499 + 1);
            assert_int_equal(event->payload[event->payload_size - 1], (uint8_t)event->stamp);
        }
    }
    assert_int_equal(uv_thread_join(&writer), 0);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(stats_of(i).events + stats_of(i).dropped_ring_full, FLOOD);
    }
    end();
}

static void asks_once_for_each_kind(void **state)
{
    (void)state;
    prepare();
    begin();
    for (int i = 0; i < 6; i++) {
        struct etw_record record = fake_record((uint16_t)(1 + i % 2), i);
        fake_deliver("a", &record);
    }
    live_source_stop(source);
    for (int i = 0; i < 6; i++) {
        assert_int_equal(await_step(), SOURCE_STEP_EVENT);
        assert_int_equal(event->stamp, i);
        assert_int_equal(catalog_find(catalog, event) != NULL, event->id == 1);
    }
    assert_int_equal(fake.tdh_calls, 2);
    end();
}

static void gives_up_on_a_slow_schema(void **state)
{
    (void)state;
    prepare();
    fake.tdh_hangs = true;
    begin();
    struct etw_record record = fake_record(1, 0);
    fake_deliver("a", &record);
    for (int second = 0; second < 12; second++) {
        assert_int_equal(step(), SOURCE_STEP_IDLE);
        assert_true(live_source_settled_time(source) < FAKE_START_NS);
        fake.counter += FAKE_SECOND;
    }
    expect_event(0, 0);
    assert_int_equal(stats_of(0).schemas_missed, 1);
    fake.tdh_hangs = false;
    end();
}

static void stops_although_tdh_never_returns(void **state)
{
    (void)state;
    size_t used = mem_used();
    prepare();
    fake.tdh_hangs = true;
    begin();
    struct etw_record record = fake_record(1, 0);
    fake_deliver("a", &record);
    live_source_stop(source);
    while (fake.tdh_calls == 0) {
        assert_int_equal(step(), SOURCE_STEP_IDLE);
        live_source_wait(source);
    }
    fake.counter += 10 * FAKE_SECOND;
    assert_int_equal(await_step(), SOURCE_STEP_EVENT);
    assert_int_equal(await_step(), SOURCE_STEP_END);
    end();

    fake.tdh_hangs = false;
    while (mem_used() != used) { /* The thread that was left behind cleans up. */
        uv_sleep(1);
    }
}

static void follows_the_wall_clock_apart_from_events(void **state)
{
    (void)state;
    prepare();
    sessions[1].attach = true;
    fake_start_foreign("b")->state.clock = 2;
    begin();
    fake.wall_step = -60 * FAKE_SECOND;
    while (live_source_wall_offset(source) != -NS_PER_MINUTE) {
        live_source_wait(source);
    }
    fake.counter = 7;
    write_event("a", 7, NULL, 0);
    write_event("b", etw_filetime() - 2, NULL, 0);
    assert_int_equal(step(), SOURCE_STEP_IDLE);

    fake.counter = INT64_C(3600) * FAKE_SECOND;
    expect_event(1, 5);
    expect_event(0, 7);
    assert_int_equal(step(), SOURCE_STEP_GAP);
    assert_int_equal(step(), SOURCE_STEP_GAP);
    assert_int_equal(step(), SOURCE_STEP_IDLE);
    end();
}

static void refuses_to_open(void **state)
{
    (void)state;
    prepare();
    fake.is_locked = true;
    assert_null(live_source_open(&options, catalog, &err));
    assert_non_null(strstr(err.message, "already running"));
    fake.is_locked = false;
    fake_start_foreign("b");
    assert_null(live_source_open(&options, catalog, &err));
    assert_null(fake_find("a"));
    sessions[1].name = "A";
    assert_null(live_source_open(&options, catalog, &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    catalog_destroy(catalog);
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    prepare();
    source = NULL;
    for (uint64_t nth = 1; source == NULL; nth++) {
        mem_fail_at(nth, true);
        source = live_source_open(&options, catalog, &err);
        assert_true(source != NULL || err.kind == ERROR_KIND_MEMORY);
    }
    assert_true(live_source_provider_works(source, 1, 0));
    end();
}

static bool count_schema(void *context, struct cursor info)
{
    *(size_t *)context += info.left;
    return true;
}

static void reads_what_is_installed(void **state)
{
    (void)state;
    fake_reset();
    struct guid guid;
    assert_false(installed_schemas()->find_provider("A", &guid));
    assert_true(installed_schemas()->find_provider("aB", &guid));
    assert_int_equal(guid.bytes[0], 9);
    size_t bytes = 0;
    assert_true(installed_schemas()->visit_events(&guid, count_schema, &bytes));
    assert_int_equal(bytes, 140);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(merges_within_the_window),
        UNIT_TEST(keeps_what_is_wanted),
        UNIT_TEST(puts_a_loss_between_its_neighbours),
        UNIT_TEST(drops_and_counts_when_full),
        UNIT_TEST(waits_for_room_with_a_backlog),
        UNIT_TEST(accounts_for_every_event_of_a_flood),
        UNIT_TEST(asks_once_for_each_kind),
        UNIT_TEST(gives_up_on_a_slow_schema),
        UNIT_TEST(stops_although_tdh_never_returns),
        UNIT_TEST(follows_the_wall_clock_apart_from_events),
        UNIT_TEST(refuses_to_open),
        UNIT_TEST(survives_each_failed_allocation),
        UNIT_TEST(reads_what_is_installed),
    };
    return UNIT_RUN(tests);
}
