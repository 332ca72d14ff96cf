#include "dump/utc.h"

#include "support/unit.h"

/* The seconds are those that `date -u +%s` gives. */
static const struct utc_case {
    const char *name;
    bool is_valid;
    int64_t unix_ns;
} cases[] = {
    {"1970-01-01", true, 0},
    {"1969-12-31T23:59:59.5Z", true, -500000000},
    {"2024-02-29 12:30", true, INT64_C(1709209800000000000)},
    {"2011-01-23t22:07:27.2257591z", true, INT64_C(1295820447225759100)},
    {"", false, 0},
    {"2023-02-29", false, 0},
    {"2024-13-01", false, 0},
    {"2024-01-01T24:00", false, 0},
    {"2024-01-01T10", false, 0},
    {"2024-01-01T10:00:00.", false, 0},
    {"2024-01-01T10:00:00+02:00", false, 0},
    {"2261-12-99T99:99:99.999999999", false, 0},
    {"1678-00-00", false, 0},
    {"9999-01-01", false, 0},
};

static void parses(void **state)
{
    const struct utc_case *row = *state;
    int64_t unix_ns = 0;
    assert_int_equal(utc_parse(row->name, &unix_ns), row->is_valid);
    assert_true(!row->is_valid || unix_ns == row->unix_ns);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(parses, cases)};
    return UNIT_RUN(tests);
}
