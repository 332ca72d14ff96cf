#include "record/recording.h"

#include "unit/etw/fake.h"

static const struct end_case {
    const char *name;
    const char *path;
    bool is_complete;
} end_cases[] = {
    {"someone stopped it", "t.etl", true},
    {"the disk is full", "/proc/t.etl", false}, /* That file system has no free blocks. */
};

static void judges_a_session_that_ends_by_itself(void **state)
{
    const struct end_case *row = *state;
    static struct provider_subscription provider = {.name = "P", .is_enabled = true};
    id_set_add(&provider.ids, 1);
    const struct session_subscription wanted = {.providers = &provider, .provider_count = 1};
    const struct recording_options options = {
        .user.subscription = &wanted, .path = row->path, .max_file_mib = 1, .duration_ns = 1};
    struct error err;
    bool is_complete = !row->is_complete;
    fake_reset();
    fake.stops_once_enabled = true;
    assert_true(recording_run(&options, NULL, &is_complete, &err));
    assert_int_equal(is_complete, row->is_complete);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(judges_a_session_that_ends_by_itself, end_cases)};
    return UNIT_RUN(tests);
}
