#include "exporters/otlp/retry.h"

#include "support/unit.h"

static const struct verdict_case {
    const char *name;
    int status;
    bool reply_too_large;
    enum otlp_verdict verdict;
} verdict_cases[] = {
    {"no reply", 0, false, OTLP_VERDICT_RETRY},
    {"only an interim reply", 100, false, OTLP_VERDICT_RETRY},
    {"200", 200, false, OTLP_VERDICT_DELIVERED},
    {"204", 204, false, OTLP_VERDICT_DELIVERED},
    {"200 with an endless reply", 200, true, OTLP_VERDICT_REJECTED},
    {"301", 301, false, OTLP_VERDICT_SUSPECT},
    {"307", 307, false, OTLP_VERDICT_SUSPECT},
    {"400", 400, false, OTLP_VERDICT_REJECTED},
    {"401", 401, false, OTLP_VERDICT_BARRED},
    {"408", 408, false, OTLP_VERDICT_SUSPECT},
    {"413", 413, false, OTLP_VERDICT_SPLIT},
    {"429", 429, false, OTLP_VERDICT_RETRY},
    {"500", 500, false, OTLP_VERDICT_SUSPECT},
    {"501", 501, false, OTLP_VERDICT_SUSPECT},
    {"502", 502, false, OTLP_VERDICT_RETRY},
    {"503", 503, false, OTLP_VERDICT_RETRY},
    {"503 with an endless reply", 503, true, OTLP_VERDICT_RETRY},
    {"504", 504, false, OTLP_VERDICT_RETRY},
    {"505", 505, false, OTLP_VERDICT_SUSPECT},
};

static void judges_replies(void **state)
{
    const struct verdict_case *row = *state;
    assert_int_equal(otlp_retry_verdict(row->status, row->reply_too_large), row->verdict);
}

static const struct delay_case {
    const char *name;
    uint64_t failures;
    int64_t retry_after_s;
    uint64_t retry_for_ms;
    uint64_t shortest_ms;
    uint64_t longest_ms;
} delay_cases[] = {
    {"starts at a second", 1, 0, 300000, 500, 1500},
    {"doubles", 3, 0, 300000, 2000, 6000},
    {"stops at 30 s", 6, 0, 300000, 15000, 45000},
    {"does not overflow", UINT64_MAX, 0, UINT64_MAX, 15000, 45000},
    {"stays within a batch's life", 9, 0, 4000, 1000, 3000},
    {"Retry-After is never cut short", 9, 7, 4000, 7000, 8750},
    {"Retry-After stops at 5 min", 1, INT64_MAX, 300000, 300000, 375000},
    {"a Retry-After in the past is ignored", 1, -5, 300000, 500, 1500},
};

static void chooses_delays(void **state)
{
    const struct delay_case *row = *state;
    assert_int_equal(otlp_retry_delay_ms(row->failures, row->retry_after_s, row->retry_for_ms, 0),
                     row->shortest_ms);
    assert_int_equal(
        otlp_retry_delay_ms(row->failures, row->retry_after_s, row->retry_for_ms, UINT16_MAX),
        row->longest_ms);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(judges_replies, verdict_cases),
        UNIT_ROWS(chooses_delays, delay_cases),
    };
    return UNIT_RUN(tests);
}
