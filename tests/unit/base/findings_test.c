#include "support/unit.h"

#include "base/document.h"
#include "base/mem.h"

/* Each has a key k, whose value's first X is blamed. */
static const struct caret_case {
    const char *name;
    const char *yaml;
    const char *excerpt;
} caret_cases[] = {
    {"plain", "k: a + X",
     "    1 | k: a + X\n"
     "      |        ^\n"},
    {"after an anchor", "k: &an a X",
     "    1 | k: &an a X\n"
     "      |          ^\n"},
    {"single quotes", "k: '''a'' X'",
     "    1 | k: '''a'' X'\n"
     "      |           ^\n"},
    {"escapes", "k: \"\\\\\\\"\\u00e9 X\"",
     "    1 | k: \"\\\\\\\"\\u00e9 X\"\n"
     "      |                ^\n"},
    {"an escaped line break", "k: \"a\\\n  bX\"",
     "    2 |   bX\"\n"
     "      |    ^\n"},
    {"folded, with a comment and CRLF", "k: >- # a b\r\n  a b\r\n\r\n  c X\r\n",
     "    4 |   c X\n"
     "      |     ^\n"},
    {"literal, with quotes", "k: &a |\n  '' X\n",
     "    2 |   '' X\n"
     "      |      ^\n"},
    {"plain over two lines", "k: a\n\n   X",
     "    3 |    X\n"
     "      |    ^\n"},
    {"wide characters and a tab", "{\xC3\xA9: 1, k: \xE2\x82\xAC\tX}",
     "    1 | {\xC3\xA9: 1, k: \xE2\x82\xAC X}\n"
     "      |             ^\n"},
};

static void points_into_a_scalar(void **state)
{
    const struct caret_case *row = *state;
    struct arena arena = {0};
    struct error err;
    const struct node *value =
        node_get(document_parse(&arena, "d", row->yaml, strlen(row->yaml), &err), "k");
    assert_non_null(value);
    node_fail_at(value, strcspn(value->text, "X"), &err, "wrong");
    assert_string_equal(err.place.excerpt, row->excerpt);
    arena_deinit(&arena);
}

static void cuts_a_long_line_around_the_caret(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct error err;
    char yaml[1024];
    (void)snprintf(yaml, sizeof yaml, "k: a%400s%400s", "X", "b");
    const struct node *value = node_get(document_parse(&arena, "d", yaml, strlen(yaml), &err), "k");
    node_fail_at(value, strcspn(value->text, "X"), &err, "wrong");
    assert_string_equal(err.message, "d:1:404: wrong");
    const char *second = strchr(err.place.excerpt, '\n') + 1;
    assert_int_equal(err.place.excerpt[strcspn(second, "^")], 'X');
    unit_assert_contains(err.place.excerpt, "| ... ");
    unit_assert_contains(err.place.excerpt, " ...\n");
    arena_deinit(&arena);
}

static bool keep_at(struct findings *findings, const char *file, uint32_t line)
{
    struct error err;
    struct node place = {.file = file, .line = line, .column = 1, .text = ""};
    return findings_keep(findings, node_fail(&place, &err, "bad\n"), &err);
}

static void sorts_by_place_and_keeps_each_once(void **state)
{
    (void)state;
    struct findings findings = {0};
    struct buffer text = {0};
    assert_true(keep_at(&findings, "z", 10) && keep_at(&findings, "a", 1) &&
                keep_at(&findings, "z", 9) && keep_at(&findings, "z", 11) &&
                keep_at(&findings, "z", 10) && keep_at(&findings, "--set", 0));
    findings_write(&findings, &text);
    assert_string_equal(text.data, "z:9:1: error: bad?\nz:10:1: error: bad?\nz:11:1: error: bad?\n"
                                   "a:1:1: error: bad?\n--set: error: bad?\n");
    buffer_deinit(&text);
    findings_deinit(&findings);
}

static void stops_where_it_cannot_go_on(void **state)
{
    (void)state;
    struct findings findings = {0};
    struct error err;
    assert_false(keep_at(NULL, "d", 1));
    assert_false(findings_keep(&findings, error_no_memory(&err), &err));
    mem_fail_at(1, true);
    assert_false(keep_at(&findings, "d", 1));
    mem_fail_at(0, false);
    findings_deinit(&findings);

    for (uint32_t line = 1; line <= FINDINGS_MAX; line++) {
        assert_true(keep_at(&findings, "d", line));
    }
    assert_false(findings.is_cut);
    assert_false(keep_at(&findings, "e", 1));
    assert_true(findings.is_cut);
    assert_int_equal(findings.count, FINDINGS_MAX);
    findings_deinit(&findings);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(points_into_a_scalar, caret_cases),
        UNIT_TEST(cuts_a_long_line_around_the_caret),
        UNIT_TEST(sorts_by_place_and_keeps_each_once),
        UNIT_TEST(stops_where_it_cannot_go_on),
    };
    return UNIT_RUN(tests);
}
