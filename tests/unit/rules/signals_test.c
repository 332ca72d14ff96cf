/* Logs, and the ids that tie them, spans and exemplars together. */
#include "support/unit.h"

#include "rig.h"

#define NESTED(options)                                                                    \
    "spans:\n"                                                                             \
    "  outer: {start: {from: t/1, if: N == 0}, stop: {from: t/2}, trace: {" options "}}\n" \
    "  inner: {start: {from: t/1, if: N == 1}, stop: {from: t/2}, trace: {}, parent: {}}\n"

static const uint8_t no_id[16];

/* As "key=value key=value". */
static const char *attributes_of(const struct log_record *record)
{
    static char text[1024];
    size_t length = 0;
    for (size_t i = 0; i < record->attribute_count; i++) {
        char room[VALUE_TEXT_SIZE];
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%s=%s", i > 0 ? " " : "",
                                   record->attributes[i].key,
                                   value_to_text(record->attributes[i].value, room).text);
    }
    return text;
}

static void a_record_has_the_header_and_only_the_named_fields(void **state)
{
    (void)state;
    static const struct guid activity = GUID_INIT(0xabcdef01, 2, 3, 4, 5);
    rig_open("logs: [{log: a.b, from: t/1, attributes: {n: N, absent: null}}]");
    rig.now_ns = 500;
    rig_send((struct event){.id = 1,
                            .level = 3,
                            .opcode = 9,
                            .pid = 4,
                            .tid = 8,
                            .keywords = UINT64_MAX - 1,
                            .activity = &activity},
             PAYLOAD(PUT_U32(7), PUT_UTF16("secret")));
    const struct log_record *record = rig.logs.first;
    assert_string_equal(record->name, "a.b");
    assert_int_equal(record->time_unix_ns, RIG_START_NS + 500);
    assert_true(record->observed_unix_ns > record->time_unix_ns);
    assert_int_equal(record->body.type, VALUE_NULL);
    assert_memory_equal(record->trace_id, no_id, 16);
    assert_string_equal(attributes_of(record),
                        "n=7 etw.process.id=4 etw.provider.id=11111111-2222-3333-4444-555555555555 "
                        "etw.event.id=1 etw.level=3 etw.opcode=9 etw.version=0 etw.keywords=-2 "
                        "etw.thread.id=8 etw.activity.id=abcdef01-0002-0003-0004-000000000005");
    rig_close();
}

static const struct severity {
    const char *name;
    const char *setting;
    const char *text;
    int number;
    uint8_t level;
} severities[] = {
    {"level 0", "", "LOG_ALWAYS", 0, 0},
    {"level 1", "", "CRITICAL", 21, 1},
    {"level 2", "", "ERROR", 17, 2},
    {"level 3", "", "WARNING", 13, 3},
    {"level 4", "", "INFO", 9, 4},
    {"level 5", "", "VERBOSE", 5, 5},
    {"level 6", "", "", 0, 6},
    {"trace", ", severity: trace", "TRACE", 1, 4},
    {"warn", ", severity: Warn", "WARN", 13, 4},
    {"a param", ", severity: param.s", "FATAL", 21, 4},
};

static void has_a_severity(void **state)
{
    const struct severity *row = *state;
    char text[200];
    (void)snprintf(text, sizeof text, "params: {s: fatal}\nlogs: [{log: l, from: t/2%s}]",
                   row->setting);
    rig_open(text);
    rig_send((struct event){.id = 2, .level = row->level}, PAYLOAD(PUT_U32(0)));
    assert_int_equal(rig.logs.first->severity, row->number);
    assert_string_equal(rig.logs.first->severity_text, row->text);
    rig_close();
}

static void only_wanted_records_use_up_the_rate_and_the_rest_are_counted(void **state)
{
    (void)state;
    rig_open("logs: [{log: l, from: t/1, if: N > 0, once: {key: N}, rate: 2}]");
    static const uint32_t keys[] = {0, 0, 1, 1, 2, 3, 4};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        rig_send_test(keys[i], "");
    }
    assert_int_equal(rig.logs.count, 2);
    rig.now_ns = NS_PER_SECOND / 2;
    rig_send_test(5, "");
    uint64_t allocations = mem_allocation_count();
    rig_send_test(5, "");
    assert_int_equal(mem_allocation_count(), allocations);
    rig_send_test(6, "");
    assert_int_equal(rig.logs.count, 3);
    assert_metric("etwmeter.rule.skipped", "rule=log/l reason=rate_limit", 3);
    assert_metric("etwmeter.rule.skipped", "rule=log/l reason=repeated", 2);
    rig_close();
}

static void long_text_is_cut_between_characters(void **state)
{
    (void)state;
    static char text[3 * 1500 + 1];
    for (size_t i = 0; i < 1500; i++) {
        memcpy(text + 3 * i, "\xE2\x82\xAC", sizeof "\xE2\x82\xAC");
    }
    rig_open("logs: [{log: l, from: t/1, body: S, attributes: {s: S}}]");
    rig_send_test(0, text);
    assert_int_equal(rig.logs.first->body.length, 4095);
    assert_int_equal(rig.logs.first->attributes[0].value.length, 255);
    rig_close();
}

static void send_activity(uint16_t id, uint32_t n, uint8_t activity, uint8_t related)
{
    const struct guid own = GUID_INIT(activity, 0, 0, 0, 0);
    /* An item's size, type, link to the next and data size; then the GUID. */
    const uint8_t item[24] = {24, 0, EVENT_EXTENDED_RELATED_ACTIVITY, 0, 0, 0, 16, 0, related};
    rig.now_ns += 1000;
    rig_send(
        (struct event){.id = id, .activity = &own, .extended = item, .extended_size = sizeof item},
        PAYLOAD(PUT_U32(n), PUT_UTF16("")));
}

static void assert_child(const struct span_record *child, const struct span_record *parent)
{
    assert_memory_equal(child->trace_id, parent->trace_id, 16);
    assert_memory_equal(child->parent_id, parent->span_id, 8);
    assert_memory_not_equal(child->span_id, parent->span_id, 8);
}

static void activities_nest_and_a_child_may_outlive_its_parent(void **state)
{
    (void)state;
    rig_open(NESTED(""));
    send_activity(1, 0, 1, 0);
    send_activity(1, 1, 2, 1);
    send_activity(1, 1, 3, 2);
    send_activity(2, 0, 1, 0);
    send_activity(1, 1, 4, 1); /* Too late for its parent. */
    for (uint8_t activity = 2; activity <= 4; activity++) {
        send_activity(2, 0, activity, 0);
    }
    assert_int_equal(rig.spans.count, 4);
    const struct span_record *root = rig.spans.first;
    assert_memory_equal(root->parent_id, no_id, 8);
    assert_memory_not_equal(root->trace_id, no_id, 16);
    assert_child(root->next, root);
    assert_child(root->next->next, root->next);
    assert_memory_equal(rig.spans.last->parent_id, no_id, 8);
    assert_memory_not_equal(rig.spans.last->trace_id, root->trace_id, 16);
    rig_close();
}

static void a_span_whose_trace_is_off_is_no_parent(void **state)
{
    (void)state;
    rig_open(
        "params: {on: false}\n" NESTED("if: param.on") "metrics: [{counter: m, from: span/outer}]");
    send_activity(1, 0, 1, 0);
    send_activity(1, 1, 2, 1);
    send_activity(2, 0, 2, 0);
    assert_memory_equal(rig.spans.first->parent_id, no_id, 8);
    rig_close();
}

static void records_and_exemplars_point_to_their_span(void **state)
{
    (void)state;
    rig_open(
        NESTED("rate: 1") "metrics: [{histogram: d, unit: s, from: span/outer, value: $duration}]\n"
                          "logs: [{log: within, from: t/3, parent: {span: outer}},"
                          " {log: end, from: [span/outer, timeout/outer]}]");
    send_activity(1, 0, 1, 0);
    send_activity(3, 0, 1, 0);
    send_activity(2, 0, 1, 0);
    send_activity(1, 0, 2, 0);
    send_activity(2, 0, 2, 0); /* Above the rate. */
    assert_true(rig.spans.count == 1 && rig.logs.count == 3);
    const struct span_record *span = rig.spans.first;
    for (const struct log_record *log = rig.logs.first; log != rig.logs.last; log = log->next) {
        assert_memory_equal(log->trace_id, span->trace_id, 16);
        assert_memory_equal(log->span_id, span->span_id, 8);
    }
    assert_memory_equal(rig.logs.last->span_id, no_id, 8);
    assert_int_equal(rig.logs.last->severity, 9);

    assert_metric("d", "", 2);
    const struct snapshot_metric *metric = rig.snapshot->metrics;
    while (strcmp(metric->info.name, "d") != 0) {
        metric = metric->next;
    }
    assert_int_equal(metric->points[0].exemplar_count, 1);
    assert_memory_equal(metric->points[0].exemplars[0].span_id, span->span_id, 8);

    send_activity(1, 0, 3, 0);
    engine_advance(rig.engine, RIG_START_NS + 6 * NS_PER_MINUTE);
    assert_int_equal(rig.logs.last->severity, 17);
    assert_string_equal(attributes_of(rig.logs.last), "error.type=timeout etw.process.id=0");
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_record_has_the_header_and_only_the_named_fields),
        UNIT_ROWS(has_a_severity, severities),
        UNIT_TEST(only_wanted_records_use_up_the_rate_and_the_rest_are_counted),
        UNIT_TEST(long_text_is_cut_between_characters),
        UNIT_TEST(activities_nest_and_a_child_may_outlive_its_parent),
        UNIT_TEST(a_span_whose_trace_is_off_is_no_parent),
        UNIT_TEST(records_and_exemplars_point_to_their_span),
    };
    return UNIT_RUN(tests);
}
