#include "support/unit.h"

#include "rig.h"

#define PACK_HEAD                                               \
    "params: {slow: 2s, name: x, on: true}\n"                   \
    "maps: {word: {1: one, 7: seven}, share: {1: 0.5, 7: 3}}\n" \
    "metrics:\n- counter: m\n  from: t/1\n  labels:\n    v: >-\n      "

/* Each runs on an event of process 4 with N = 7 and S = 'C:\Dir\Äpp.Exe'. */
static const struct value_case {
    const char *expression;
    const char *text; /* NULL for null. */
} value_cases[] = {
    {"1 + 2 * 3 - -4", "11"},
    {"(1 + 2) * 3 % 5", "4"},
    {"N / 2", "3"},
    {"-N / 2", "-3"},
    {"-N % 2", "-1"},
    {"N / 2.0", "3.5"},
    {"share[N] / 2", "1.5"},
    {"N / 0", NULL},
    {"N / 0.0", NULL},
    {"0xFFFFFFFFFFFFFFFF - 1", "18446744073709551614"},
    {"0xFFFFFFFFFFFFFFFF + 1", NULL},
    {"0 - 0x8000000000000000", "-9223372036854775808"},
    {"0 - 0x8000000000000001", NULL},
    {"0x100000000 * 0x100000000", NULL},
    {"-1 < 0xFFFFFFFFFFFFFFFF", "true"},
    {"-1 == 0xFFFFFFFFFFFFFFFF", "false"},
    {"N & 2 != 0", "true"},
    {"1 | 6 & 4 << 0", "5"},
    {"-7 >> 1", "-4"},
    {"-2 & 0xFF", "254"},
    {"1 << 64", NULL},
    {"3 << 63", NULL},
    {"4KiB", "4096"},
    {"1s + 500ms", "1.5"},
    {"1.5 * param.slow", "3"},
    {"1s / 4", "0.25"},
    {"1s / 250ms", "4"},
    {"$time + 1h", "2024-01-01T01:00:00.0000000Z"},
    {"$time - stamp(0 - 20)", "2e-06"},
    {"ticks(N * 1000)", "0.0007"},
    {"N >= 7 && N <= 7 && !(N > 7 || N < 7)", "true"},
    {"N == 7.0", "true"},
    {"N in [1, 7]", "true"},
    {"'b' in ['a']", "false"},
    {"word[2] in ['a']", NULL},
    {"word[N] + param.name", "sevenx"},
    {"word[2] + 'x'", NULL},
    {"word[2] ?? 'it''s'", "it's"},
    {"word[2] == null", "true"},
    {"word[2] != 'a'", "true"},
    {"!(word[2] < 'a')", NULL},
    {"word[2] < 'a' ? 1 : 2", "2"},
    {"word[2] < 'a' || param.on", "true"},
    {"N == 1 ? 'a' : N == 7 ? 'b' : 'c'", "b"},
    {"$pid + $id + `N`", "12"},
    {"$activity", NULL},
    {"$related", NULL},
    {"lower(basename(S))", "\xC3\x84pp.exe"},
    {"basename('a/b') + dirname(S) + dirname('x')", "bC:\\Dir"},
    {"ext(S) + ext('a.b/c')", "Exe"},
    {"len(S)", "14"},
    {"glob(S, 'c:\\*\\?PP.*')", "true"},
    {"glob(S, ['*.dll', '*.exe'])", "true"},
    {"glob(S, ['*.ex', 'Dir*'])", "false"},
    {"part('a::b::c', '::', 1) + part('a.b.c', '.', -1) + part('a.b', '.', -2)", "bca"},
    {"part('a.b', '.', 2) ?? part('a.b', '.', -3) ?? part('a', '', 0)", NULL},
    {"url_host('https://me:se@cret@Shop.test:8443/a@b?c')", "Shop.test"},
    {"url_host('http://[::1]:80/')", "::1"},
    {"url_host('/a?to=http://b/')", NULL},
    {"url_path('http://me:secret@shop/a/b?token=1#x')", "/a/b"},
    {"url_path('http://shop?next=/x') + url_path('/y#z')", "//y"},
    {"str(N) + str(1.5) + str(true)", "71.5true"},
    {"int('0x10') + int(-2.9) + int(true)", "15"},
    {"int('12 apples')", NULL},
    {"hex(255) + hex(-2)", "0xFF0xFFFFFFFE"},
    {"min(N, 3) + max(N, 3)", "10"},
    {"ntstatus(0xC0000005) + ntstatus(-1073741819)",
     "STATUS_ACCESS_VIOLATIONSTATUS_ACCESS_VIOLATION"},
    {"ntstatus(0xC0001234)", "0xC0001234"},
    {"nt_failed(0xC0000005) && !nt_failed(0x80000005)", "true"},
    {"http_class(503) + http_class(100)", "5xx1xx"},
    {"http_class(600) ?? http_class(-200)", NULL},
};

static void evaluates(void **state)
{
    const struct value_case *row = *state;
    char text[512];
    (void)snprintf(text, sizeof text, PACK_HEAD "%s", row->expression);
    rig_open(text);
    rig_send((struct event){.id = 1, .pid = 4},
             PAYLOAD(PUT_U32(7), PUT_UTF16("C:\\Dir\\\xC3\x84pp.Exe")));
    assert_metric("m", "", 1);
    const struct snapshot_point *point = rig.snapshot->metrics->points;
    assert_int_equal(point->attribute_count, row->text != NULL);
    if (row->text != NULL) {
        assert_string_equal(value_to_text(point->attributes[0].value, text).text, row->text);
    }
    rig_close();
}

static const struct error_case {
    const char *expression;
    const char *message;
} error_cases[] = {
    {"1 +", "p.yaml:9:8: expected a value at the end of \"1 +\""},
    {"(N", "expected ')'"},
    {"N N", "expected an operator at \"N\""},
    {"N = 1", "compare with '=='"},
    {"\"a\"", "text takes single quotes"},
    {"'a", "the closing quote is missing"},
    {"5sec", "its unit is not one of"},
    {"true ? 1", "expected ':'"},
    {"n", "unknown field 'n'; did you mean 'N'?"},
    {"Typo ?? 0", "unknown field 'Typo'"},
    {"$pdi", "unknown header '$pdi'; did you mean '$pid'?"},
    {"$duration", "'$duration' is missing from t/1 version 0"},
    {"lowr(S)", "unknown function 'lowr'; did you mean 'lower'?"},
    {"lower(S, S)", "lower takes 1 value, not 2"},
    {"lower(N)", "'lower' does not take int"},
    {"part(S, S, S)", "'part' does not take str as value 3"},
    {"param.slwo", "pack p has no param 'slwo'; did you mean 'slow'?"},
    {"wrod[1]", "unknown map or table 'wrod'; did you mean 'word'?"},
    {"prco[1].name", "did you mean 'proc'?"},
    {"proc[1].nmae", "unknown column 'nmae'; did you mean 'name'?"},
    {"proc[1]", "expected '.' and a column"},
    {"proc[S].name", "the key of proc is int, not str"},
    {"word[S]", "the key of word is int, not str"},
    {"span.x", "span.x can be read only in"},
    {"N + S", "'+' cannot combine int and str"},
    {"N == '7'", "'==' cannot combine int and str"},
    {"param.slow > 2", "'>' cannot combine dur and int"},
    {"N && true", "'&&' does not take int"},
    {"N in 7", "'in' needs a list"},
    {"[1]", "a list can only follow 'in'"},
    {"----------------------------------------------------------------1", "deeper than 64 levels"},
};

static void refuses(void **state)
{
    const struct error_case *row = *state;
    char text[512];
    (void)snprintf(text, sizeof text, PACK_HEAD "%s", row->expression);
    assert_false(rig_try_open(text));
    assert_int_equal(rig.err.kind, ERROR_KIND_USAGE);
    unit_assert_contains(rig.err.message, "p.yaml:9:8: ");
    unit_assert_contains(rig.err.message, row->message);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(evaluates, value_cases),
        UNIT_ROWS(refuses, error_cases),
    };
    return UNIT_RUN(tests);
}
