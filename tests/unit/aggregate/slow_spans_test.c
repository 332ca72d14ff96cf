#include "aggregate/slow_spans.h"

#include <string.h>

#include "support/unit.h"

static struct slow_spans slow;

static int64_t total_duration(void)
{
    int64_t total = 0;
    for (size_t i = 0; i < slow.count; i++) {
        total += slow.spans[i].duration_ns;
    }
    return total;
}

static void keeps_the_slowest_in_any_order(void **state)
{
    (void)state;
    slow = (struct slow_spans){.is_for_all_time = true};
    for (int64_t i = 0; i < 100; i++) {
        slow_spans_admit(&slow, i * NS_PER_MINUTE, i * 37 % 100); /* Each of 0 to 99 once. */
    }
    assert_int_equal(slow.count, 20);
    assert_int_equal(total_duration(), (80 + 99) * 20 / 2);
}

static void an_old_span_gives_way_to_a_faster_one(void **state)
{
    (void)state;
    slow = (struct slow_spans){0};
    for (size_t i = 0; i < SLOW_SPANS_MAX; i++) {
        slow_spans_admit(&slow, 0, 1000);
    }
    assert_null(slow_spans_admit(&slow, 15 * NS_PER_MINUTE, 1));
    assert_non_null(slow_spans_admit(&slow, 16 * NS_PER_MINUTE, 1));
    assert_false(slow_spans_is_current(&slow, &slow.spans[1], 16 * NS_PER_MINUTE));
}

static void cuts_long_texts_between_characters(void **state)
{
    (void)state;
    char text[601] = "x";
    for (size_t i = 1; i < sizeof text; i += 2) {
        text[i] = '\xC3';
        text[i + 1] = '\xA9';
    }
    struct value wide = value_str(text, sizeof text);
    const struct attribute attributes[] = {
        {"none", value_null()}, {"a", wide}, {"b", wide}, {"c", wide}, {"d", wide},
        {"e", value_uint(7)}};
    struct slow_span span = {0};
    slow_span_describe(&span, "pack", value_str("name", 4), attributes, UNIT_COUNT(attributes));
    assert_memory_equal(span.texts, "pack\0name\0a\0x", 13);
    assert_string_equal(span.texts + 12 + 237, "\xC3\xA9\xE2\x80\xA6");
    assert_int_equal(span.text_count, 2 + 2 * 4); /* The last two find no room. */
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(keeps_the_slowest_in_any_order),
        UNIT_TEST(an_old_span_gives_way_to_a_faster_one),
        UNIT_TEST(cuts_long_texts_between_characters),
    };
    return UNIT_RUN(tests);
}
