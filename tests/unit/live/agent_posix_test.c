/* The whole live agent, with every one of its threads, on the fake of ETW. This is the test that
 * ThreadSanitizer is for. On Windows it would take the pipe of a real agent. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "live/live_state.h"
#include "support/folder.h"
#include "support/sweep.h"
#include "support/total.h"
#include "unit/etw/fake.h"

#define PROVIDERS                                                                             \
    "providers: {p: {name: 11111111-2222-3333-4444-555555555555, level: 4, any: 1, rundown: " \
    "true}}\n"

static const char counting_pack[] =
    "pack: counting\n" PROVIDERS "metrics: [{counter: n, from: p/1, labels: {tid: str($tid)}}]\n"
    "logs: [{log: seen, from: p/1, rate: 1000, capture: true}]\n";

static const char costly_pack[] =
    "pack: costly\n" PROVIDERS "tables: {t: {put: {from: p/2, key: $pid, set: {tid: $tid}}}}\n"
    "metrics: [{counter: costly, from: p/1, value: 't[$pid].tid ?? 1'}]\n";

static struct live live;
static struct error err;
static atomic_int events_asked;
static atomic_int events_sent;

/* Whichever session has a consumer gets the events. */
static void produce(const struct etw_consumer *consumer)
{
    int sent = events_sent;
    while (sent < events_asked) {
        if (atomic_compare_exchange_weak(&events_sent, &sent, sent + 1)) {
            struct etw_record record = fake_record(1, fake.counter);
            record.keywords = 1;
            record.tid = (uint32_t)sent % 7;
            consumer->receive(consumer->context, &record);
        }
    }
}

static void write_file(const char *path, const char *text)
{
    assert_true(file_write_all(path, text, strlen(text), &err));
}

static void configure(const char *more)
{
    char text[1024];
    (void)snprintf(text, sizeof text,
                   "packs: [{file: counting.yaml}, {file: costly.yaml}]\n"
                   "limits: {reorder: 0s, cpu: 8}\n%s\n",
                   more);
    write_file("c.yaml", text);
}

static bool read_config(const void *context, struct config *config, struct error *why)
{
    return config_load(config, "c.yaml", why) &&
           config_apply_flag(config, "--listen", context, why);
}

static void begin(const char *more)
{
    fake_reset();
    fake.produce = produce;
    events_asked = events_sent = 0;
    write_file("counting.yaml", counting_pack);
    write_file("costly.yaml", costly_pack);
    configure(more);
    struct reloader_options options = {read_config, "127.0.0.1:0", SETUP_FOR_RUN};
    if (!live_open(&live, &options, &err)) {
        fail_msg("%s", err.message);
    }
}

static void end(void)
{
    live_close(&live);
    for (size_t i = 0; i < FAKE_SLOTS; i++) {
        assert_false(fake.sessions[i].is_running);
    }
}

static int64_t figure(const char *name, const char *label)
{
    struct snapshot *snapshot = pipeline_take_snapshot(&live.pipeline);
    assert_non_null(snapshot);
    int64_t total = total_of(snapshot, name, label);
    snapshot_release(snapshot);
    return total;
}

static void take_turn(void)
{
    uv_sleep(1);
    live_source_wake(live.source); /* Its own naps are far longer. */
    assert_int_not_equal(live_take_turn(&live, &err), SOURCE_STEP_FAILED);
}

static void await(const char *name, const char *label, int64_t least)
{
    while (figure(name, label) < least) {
        take_turn();
    }
}

static void deliver(int count)
{
    events_asked += count;
    await("etwmeter.events", NULL, events_asked);
    assert_int_equal(figure("n", NULL), events_asked);
}

static bool reload(void)
{
    reloader_request(live.reloader);
    while (!reloader_read_status(live.reloader).is_answered) {
        uv_sleep(1);
        live_reload_if_due(&live);
    }
    return reloader_read_status(live.reloader).is_successful;
}

static struct scraper {
    char url[128];
    atomic_int pages;
    atomic_bool should_stop;
    atomic_bool has_stopped;
} scraper;

static void scrape(void *context)
{
    CURL *client = context;
    (void)curl_easy_setopt(client, CURLOPT_URL, scraper.url);
    (void)curl_easy_setopt(client, CURLOPT_PROXY, "");
    (void)curl_easy_setopt(client, CURLOPT_NOBODY, 1L);
    (void)curl_easy_setopt(client, CURLOPT_FAILONERROR, 1L);
    for (; !scraper.should_stop; uv_sleep(10)) {
        scraper.pages += curl_easy_perform(client) == CURLE_OK;
    }
    scraper.has_stopped = true;
}

/* Holds a port that refuses connections. */
static int open_dead_receiver(int *port)
{
    struct sockaddr_in address;
    socklen_t length = sizeof address;
    int receiver = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(uv_ip4_addr("127.0.0.1", 0, &address), 0);
    assert_int_equal(bind(receiver, (struct sockaddr *)&address, length), 0);
    assert_int_equal(getsockname(receiver, (struct sockaddr *)&address, &length), 0);
    *port = ntohs(address.sin_port);
    return receiver;
}

static void counts_exactly_while_every_thread_is_at_work(void **state)
{
    (void)state;
    int port = 0;
    int receiver = open_dead_receiver(&port);
    char editions[2][512];
    for (int i = 0; i < 2; i++) {
        (void)snprintf(editions[i], sizeof editions[i],
                       "resource: {edition: e%d}\nrecorder: {ring_size: %dMiB}\n"
                       "exporters: {file: {path: logs%d.jsonl}, otlp: {endpoint: "
                       "'http://127.0.0.1:%d', interval: 1s}}",
                       i, i + 1, i, port);
    }
    assert_true(folder_empty("captures"));
    begin(editions[0]);
    (void)snprintf(scraper.url, sizeof scraper.url, "%s/metrics",
                   exports_origin(live.pipeline.exports));
    CURL *client = curl_easy_init();
    uv_thread_t thread;
    assert_int_equal(uv_thread_create(&thread, scrape, client), 0);

    await("etwmeter.recorder.up", NULL, 1);
    for (int round = 1; round <= 6; round++) {
        for (int pages = scraper.pages; scraper.pages == pages;) {
            deliver(10);
        }
        events_asked += 100; /* These come during the reload. */
        fake.counter += FAKE_SECOND;
        configure(editions[round % 2]);
        assert_true(reload());
    }
    deliver(1);
    await("etwmeter.recorder.captures", "saved", 1);
    assert_true(figure("etwmeter.otlp.accepted", "logs") > 0);
    assert_true(live.pipeline.status.stats.file.accepted > 0);

    for (scraper.should_stop = true; !scraper.has_stopped;) {
        take_turn();
    }
    assert_int_equal(uv_thread_join(&thread), 0);
    curl_easy_cleanup(client);
    end();
    assert_int_equal(close(receiver), 0);
}

static size_t count_rundowns(void)
{
    size_t count = 0;
    for (const char *call = fake.calls; *call != '\0'; call++) {
        count += *call == 'C';
    }
    return count;
}

static bool is_asked_for(uint16_t id)
{
    const struct coverage *coverage = live.narrowed != NULL ? live.narrowed : live.coverage;
    return id_set_has(&coverage->sessions[0].subscription.providers[0].ids, id);
}

static void a_reload_restores_a_shed_pack_unless_it_is_refused(void **state)
{
    (void)state;
    begin("");
    deliver(3);
    engine_shed(live.pipeline.engine, 1, true, live.coverage->placements);
    live.owes_narrowing = true;
    live.pipeline.cpu_budget.window_time_ns -= CPU_BUDGET_WINDOW_NS;
    live_keep_cpu_limit(&live);

    configure("nonsense: 1");
    assert_false(reload());
    deliver(10);
    assert_int_equal(figure("etwmeter.pack.shed", "costly"), 1);
    assert_int_equal(figure("costly", NULL), 3);
    assert_false(is_asked_for(2));

    size_t rundowns = count_rundowns();
    configure("");
    assert_true(reload());
    assert_true(is_asked_for(2));
    assert_int_equal(count_rundowns(), rundowns + 1); /* For the table that was emptied. */
    deliver(100);
    assert_int_equal(figure("etwmeter.pack.shed", "costly"), 0);
    assert_int_equal(figure("costly", NULL), 103);
    end();
}

static void ignore_message(enum log_level level, const char *message)
{
    (void)level, (void)message;
}

/* Loading has sweeps of its own, so this one begins once the new setup is on offer. */
static void a_reload_without_memory_changes_nothing(void **state)
{
    (void)state;
    log_divert(ignore_message);
    begin("");
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        char more[128];
        (void)snprintf(more, sizeof more,
                       "resource: {edition: e%d}\nexporters: {file: {path: logs.jsonl}}",
                       (int)sweep.runs);
        configure(more);
        reloader_request(live.reloader);
        while (reloader_take(live.reloader) == NULL) {
            uv_sleep(1);
        }
        const struct setup *before = live.pipeline.setup;
        sweep_begin(&sweep);
        arena_isolate(false); /* The replay's sweep does that for the same engine. */
        live_reload_if_due(&live);
        bool has_failed = sweep_end(&sweep);
        struct reloader_status status = reloader_read_status(live.reloader);
        assert_int_equal(status.is_successful, live.pipeline.setup != before);
        if (!status.is_successful) {
            assert_true(has_failed);
            unit_assert_contains(status.outcome, "memory");
        }
        deliver(1);
    }
    assert_string_not_equal(exports_origin(live.pipeline.exports), "");
    end();
    log_divert(NULL);
}

/* The file system of /proc has no free blocks. */
static void a_full_disk_refuses_the_capture_and_costs_no_event(void **state)
{
    (void)state;
    begin("recorder: {folder: /proc}\nexporters: {file: {path: logs.jsonl}}");
    await("etwmeter.recorder.up", NULL, 1);
    deliver(1);
    await("etwmeter.recorder.captures", "no_room", 1);
    deliver(10);
    assert_int_equal(figure("etwmeter.recorder.captures", "saved"), 0);
    end();
}

static int slow_steps;

static enum source_step step_slowly(struct source *source, const struct event **event,
                                    struct error *why)
{
    (void)source, (void)event, (void)why;
    uv_sleep(2);
    slow_steps++;
    return SOURCE_STEP_GAP;
}

/* A slower machine can only end the turn sooner. */
static void a_turn_of_costly_steps_ends_early(void **state)
{
    (void)state;
    begin("");
    struct source sound = *live.source;
    live.source->next = step_slowly;
    assert_int_equal(live_handle_turn(&live, &err), SOURCE_STEP_EVENT);
    assert_in_range(slow_steps, 1, 64);
    live.source->next = sound.next;
    end();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(counts_exactly_while_every_thread_is_at_work),
        UNIT_TEST(a_reload_restores_a_shed_pack_unless_it_is_refused),
        UNIT_TEST(a_reload_without_memory_changes_nothing),
        UNIT_TEST(a_full_disk_refuses_the_capture_and_costs_no_event),
        UNIT_TEST(a_turn_of_costly_steps_ends_early),
    };
    return UNIT_RUN(tests);
}
