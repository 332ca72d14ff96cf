#include "draft/labels.h"

#include "support/unit.h"

static const struct text_case {
    const char *name;
    bool is_plain;
} text_cases[] = {
    {"GET", true},
    {"", true},
    {"System.InvalidOperationException", true},
    {"not_found", true},
    {"tls1.3", true},
    {"SELECT 1", false},
    {"https://shop.example", false},
    {"C:\\Windows", false},
    {"ann@example.com", false},
    {"password=abc", false},
    {"10.0.0.1", false},
    {"6abc0ead-1705-4f4a-9d77-9d210a4a9b5c", false},
    {"qZxWvKpLmNbRtYuHgFdS", false},
    {"QWERTYUIOPASDFGHJKLZXCV", false},
};

static void judges_text(void **state)
{
    const struct text_case *row = *state;
    assert_int_equal(labels_is_plain_text(row->name, strlen(row->name)), row->is_plain);
}

static const struct field_case {
    const char *name;
    enum value_type type;
    uint64_t events;
    size_t values;
    bool is_label;
} field_cases[] = {
    {"Cache", VALUE_STR, 100, 3, true},
    {"Region", VALUE_STR, 5, 3, false},
    {"Table", VALUE_STR, 1000, SURVEY_MAX_VALUES + 1, false},
    {"StatusCode", VALUE_INT, 4, 2, true},
    {"Status", VALUE_INT, 0, 0, true},
    {"Reason", VALUE_STR, 0, 0, false},
    {"Size", VALUE_INT, 1000, 2, false},
    {"IsAuthenticated", VALUE_BOOL, 10, 2, true},
    {"le", VALUE_BOOL, 10, 2, false},
    {"DbPassword", VALUE_STR, 1000, 2, false},
    {"PASSWD", VALUE_STR, 1000, 2, false},
    {"api_key", VALUE_STR, 1000, 2, false},
    {"AuthCode", VALUE_INT, 1000, 2, false},
    {"SQLText", VALUE_STR, 1000, 2, false},
    {"CommandLine", VALUE_STR, 1000, 2, false},
    {"RequestUri", VALUE_STR, 1000, 2, false},
    {"UserName", VALUE_STR, 1000, 2, false},
    {"TenantID", VALUE_STR, 1000, 2, false},
};

static void judges_field(void **state)
{
    const struct field_case *row = *state;
    struct schema_field schema = {.name = row->name, .value_type = (uint8_t)row->type};
    struct survey_field field = {.schema = &schema, .is_usable = true, .value_count = row->values};
    struct survey_kind kind = {.count = row->events};
    assert_int_equal(labels_count_values(&kind, &field) > 0, row->is_label);
    field.has_odd_text = row->type == VALUE_STR;
    assert_true(!field.has_odd_text || labels_count_values(&kind, &field) == 0);
}

static const struct unit_case {
    const char *name;
    const char *unit;
} unit_cases[] = {
    {"ElapsedMs", "ms"},   {"latency_us", "us"},        {"DurationSeconds", "s"},
    {"Duration", ""},      {"TimeoutMs", ""},           {"DurationMSec", ""},
    {"Duration100Ns", ""}, {"ElapsedMilliSeconds", ""},
};

static void finds_unit(void **state)
{
    const struct unit_case *row = *state;
    struct schema_field schema = {.name = row->name, .value_type = VALUE_INT};
    const char *unit =
        labels_duration_unit(&(struct survey_field){.schema = &schema, .is_usable = true});
    assert_string_equal(unit == NULL ? "" : unit, row->unit);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(judges_text, text_cases),
                                      UNIT_ROWS(judges_field, field_cases),
                                      UNIT_ROWS(finds_unit, unit_cases)};
    return UNIT_RUN(tests);
}
