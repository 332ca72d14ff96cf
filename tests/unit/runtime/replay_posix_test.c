#include "runtime/replay.h"

#include "base/file.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "support/sweep.h"
#include "support/total.h"
#include "support/trace_writer.h"

enum { REQUESTS = 6 };

static const char pack[] =
    "pack: p\n"
    "providers: {h: Microsoft-Windows-HttpService}\n"
    "tables: {t: {put: {from: h/1, key: $pid, set: {tid: $tid}}}}\n"
    "spans: {s: {start: {from: h/1, key: $pid}, stop: {from: h/12, key: $pid}}}\n"
    "metrics:\n"
    "- {counter: n, from: h/12, labels: {tid: 'str(t[$pid].tid)'}}\n"
    "- {histogram: h, from: span/s, value: $duration, unit: s}\n"
    "logs: [{log: l, from: h/12, body: HttpStatus}]\n";

static const char settings[] = "packs: [{file: p.yaml}]\nexporters: {file: {path: logs.jsonl}}\n";

static void write_inputs(void)
{
    static const struct guid http = GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);
    struct trace_writer *writer = trace_writer_open(
        "t.etl", &(struct trace_options){.buffer_size = 4096, .compressed = true});
    for (uint16_t i = 1; i <= (uint16_t)REQUESTS; i++) {
        struct trace_record record = {.provider = &http,
                                      .id = 1,
                                      .at_ns = i * NS_PER_SECOND,
                                      .cpu = i % 2,
                                      .pid = i,
                                      .tid = i};
        trace_writer_add(writer, &record, PAYLOAD(PUT_U64(i), PUT_U64(1), PUT_U32(0)));
        record.id = 12;
        record.at_ns += NS_PER_MS;
        trace_writer_add(writer, &record, PAYLOAD(PUT_U64(i), PUT_U16(200)));
    }
    struct error err;
    assert_true(trace_writer_close(writer) && file_write_all("p.yaml", pack, strlen(pack), &err) &&
                file_write_all("c.yaml", settings, strlen(settings), &err));
}

static void ignore_message(enum log_level level, const char *message)
{
    (void)level, (void)message;
}

static void a_replay_without_memory_fails_or_accounts_for_every_event(void **state)
{
    (void)state;
    static struct config config;
    struct error err;
    write_inputs();
    config_init(&config);
    struct setup setup = {0};
    assert_true(config_load(&config, "c.yaml", &err) &&
                setup_init(&setup, &config, SETUP_FOR_REPLAY, &err));
    const struct replay_options options = {(const char *[]){"t.etl"}, 1, .wants_result = true};
    log_divert(ignore_message);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct replay_result result;
        sweep_begin(&sweep);
        bool ok = replay_run(&setup, &options, &result, &err);
        bool has_failed = sweep_end(&sweep);
        if (ok) {
            const struct snapshot *metrics = result.metrics;
            int64_t skipped = total_of(metrics, "etwmeter.rule.skipped", NULL) +
                              total_of(metrics, "etwmeter.events.unbound", NULL);
            assert_int_equal(total_of(metrics, "etwmeter.events", NULL), 2 * REQUESTS + 1);
            assert_in_range(total_of(metrics, "n", NULL),
                            skipped < REQUESTS ? REQUESTS - skipped : 0, REQUESTS);
            assert_true(has_failed || (result.is_complete && skipped == 0));
        } else {
            assert_true(has_failed);
            unit_assert_contains(err.message, "memory");
        }
        snapshot_release(result.metrics);
        assert_true(file_remove("logs.jsonl", &err));
    }
    log_divert(NULL);
    setup_deinit(&setup);
    config_deinit(&config);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_replay_without_memory_fails_or_accounts_for_every_event),
    };
    return UNIT_RUN(tests);
}
