#include "aggregate/exemplars.h"

#include "support/unit.h"

static const struct offer_case {
    const char *name;
    enum metric_type type;
    double offered[20]; /* Each list ends at a negative number. */
    double kept[EXEMPLARS_MAX + 1];
} offer_cases[] = {
    {"the newest of each bucket", METRIC_HISTOGRAM, {50, 1, 5, 0.5, 10, 2, -1}, {0.5, 2, 50, -1}},
    {"the newest of each power of two",
     METRIC_EXP_HISTOGRAM,
     {3, 900, 0, 4, 2, 5, -1},
     {0, 2, 4, 5, 900, -1}},
    {"the oldest makes room",
     METRIC_EXP_HISTOGRAM,
     {16, 1, 2, 4, 8, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 0.5, 65536, -1},
     {0.5, 2, 4, 8, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, -1}},
};

static void keeps(void **state)
{
    const struct offer_case *row = *state;
    const struct metric_info info = {
        .type = row->type, .bounds = (const double[]){1, 10}, .bound_count = 2};
    struct exemplars exemplars = {0};
    for (uint8_t i = 0; row->offered[i] >= 0; i++) {
        struct span_record span = {.trace_id = {[15] = i}, .span_id = {[7] = i}, .end_unix_ns = i};
        exemplars_offer(&exemplars, &info, row->offered[i], &span);
    }
    for (size_t i = 0; i < exemplars.count; i++) {
        const struct exemplar *kept = &exemplars.items[i];
        assert_true(kept->value == row->kept[i]);
        assert_true(kept->value == row->offered[kept->span_id[7]]);
        assert_int_equal(kept->trace_id[15], kept->time_unix_ns);
    }
    assert_true(row->kept[exemplars.count] < 0);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(keeps, offer_cases)};
    return UNIT_RUN(tests);
}
