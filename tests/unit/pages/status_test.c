#include "pages/status.h"

#include "aggregate/self_metric.h"
#include "support/sweep.h"

static void is_whole_or_marked_failed(void **state)
{
    (void)state;
    const struct metric_info info = {SELF_METRIC_PREFIX "m", "", "", METRIC_GAUGE, NULL, 0};
    const struct attribute label = {"k", value_str("</script>", 9)};
    struct snapshot *snapshot = snapshot_create(0);
    snapshot_add_metric(snapshot, &info, 1);
    snapshot_add_point(snapshot, &(struct snapshot_point){&label, 1, .number = value_int(1)});
    snapshot = snapshot_finish(snapshot);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer page = {0};
        sweep_begin(&sweep);
        status_write(snapshot, snapshot, &page);
        assert_int_equal(page.failed, sweep_end(&sweep));
        if (!page.failed) {
            unit_assert_contains(page.data, "[\"k\",\"\\u003c/script>\"]");
            unit_assert_contains(page.data, "</html>");
        }
        buffer_deinit(&page);
    }
    snapshot_release(snapshot);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(is_whole_or_marked_failed),
    };
    return UNIT_RUN(tests);
}
