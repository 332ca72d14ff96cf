#include "support/unit.h"

#include "rig.h"

#define EIGHT(text) text text text text text text text text
#define STARS_512 EIGHT(EIGHT("********"))

#define PACK_HEAD                                                                    \
    "params: {slow: 2s, name: x, on: true, ids: [1, 7], exe: ['*.exe'], none: []}\n" \
    "maps: {word: {1: one, 7: seven}, share: {1: 0.5, 7: 3}}\n"                      \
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
    {"basename('a/b') + basename('c')", "bc"},
    {"ext(S) + ext('a.b/c')", "Exe"},
    {"glob(S, 'c:\\*\\?PP.*')", "true"},
    {"glob(S, ['*.dll', '*.exe'])", "true"},
    {"glob(S, ['*.ex', 'Dir*'])", "false"},
    {"glob(S, '" STARS_512 "')", "true"},
    {"glob(S, '" STARS_512 "*')", NULL},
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
    {"ntstatus(0xC0000005) + ntstatus(-1073741819)",
     "STATUS_ACCESS_VIOLATIONSTATUS_ACCESS_VIOLATION"},
    {"ntstatus(0xC0001234)", "0xC0001234"},
    {"nt_failed(0xC0000005) && !nt_failed(0x80000005)", "true"},
    {"win32(9003) + win32(5) + win32(4242)", "DNS_ERROR_RCODE_NAME_ERRORERROR_ACCESS_DENIED0x1092"},
    {"url_port('http://me:1@shop:8443/a:2')", "8443"},
    {"url_port('HTTPS://[::1]/') + url_port('http://me:1@shop:?a')", "523"},
    {"url_port('http://[::1]:81')", "81"},
    {"url_port('ftp://a/') ?? url_port('/a:1') ?? url_port('http://a:65536') ?? url_port('//a:x')",
     NULL},
    {"N in param.ids && glob(S, param.exe)", "true"},
    {"N in param.none || glob(S, param.none) || 2 in param.ids", "false"},
    {"$size", "34"},
    {"u32(0) + u16(4)", "74"},
    {"hex(u64(0))", "0x3A004300000007"},
    {"u16(32) + u32(30)", "101"},
    {"u16(33) ?? u32(31) ?? u64(27) ?? u16(34) ?? u16(-1) ?? u64(0xFFFFFFFFFFFFFFFC)", NULL},
    {"wstr(4) == S && wstr(26) == 'Exe' && wstr(32) == ''", "true"},
    {"wstr(33) ?? wstr(-2)", NULL},
    {"bytes(3, 3) + bytes(18, 1) + bytes(33, 1)", "004300c400"},
    {"bytes(33, 2) ?? bytes(1, -1) ?? bytes(2, 0xFFFFFFFFFFFFFFFF)", NULL},
};

static void evaluates(void **state)
{
    const struct value_case *row = *state;
    char text[1024];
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
    size_t offset; /* Of the caret. */
    const char *message;
} error_cases[] = {
    {"1 +", 3, "expected a value, but the expression ends"},
    {"(N", 2, "expected ')'"},
    {"N N", 2, "expected an operator, found 'N'"},
    {"true and false", 5, "write && for 'and'"},
    {"N = 1", 2, "compare with '=='"},
    {"\"a\"", 0, "text takes single quotes"},
    {"S + 'a", 4, "the closing quote is missing"},
    {"5sec", 0, "its unit is not one of"},
    {"true ? 1", 8, "expected ':'"},
    {"1 + n", 4, "unknown field 'n'; did you mean 'N'?"},
    {"Typo ?? 0", 0, "unknown field 'Typo'"},
    {"$pdi", 0, "unknown header '$pdi'; did you mean '$pid'?"},
    {"-$duration", 1, "'$duration' is missing from t/1 version 0"},
    {"lowr(S)", 0, "unknown function 'lowr'; did you mean 'lower'?"},
    {"lower(S, S)", 0, "lower takes 1 value, not 2"},
    {"lower(N)", 6, "'lower' does not take int"},
    {"part(S, S, S)", 11, "'part' does not take str as value 3"},
    {"param.slwo", 6, "pack p has no param 'slwo'; did you mean 'slow'?"},
    {"params.slow", 0, "did you mean 'param'?"},
    {"wrod[N]", 0, "unknown map or table 'wrod'; did you mean 'word'?"},
    {"wrod[1]", 0, "unknown array, map or table 'wrod'; did you mean 'word'?"},
    {"prco[1].name", 0, "did you mean 'proc'?"},
    {"proc[1].nmae", 8, "unknown column 'nmae'; did you mean 'name'?"},
    {"proc[1]", 7, "expected '.' and a column"},
    {"proc[S].name", 5, "the key of proc is int, not str"},
    {"word[S]", 5, "the key of word is int, not str"},
    {"span.x", 5, "span.x can be read only in"},
    {"N + S", 2, "'+' cannot combine int and str"},
    {"N == '7'", 2, "'==' cannot combine int and str"},
    {"param.slow > 2", 11, "'>' cannot combine dur and int"},
    {"N && true", 2, "'&&' does not take int"},
    {"N in 7", 5, "'in' needs a list"},
    {"N in [1, 'a']", 9, "a list cannot combine int and str"},
    {"S in param.ids", 2, "'in' cannot combine str and int"},
    {"[1]", 0, "a list can only follow 'in'"},
    {"param.ids", 6, "a list can only follow 'in'"},
    {"N[0]", 0, "'N' is not an array"},
    {"N.low", 0, "'N' is not a struct"},
    {"N[65536]", 2, "a whole number from 0 to 65535"},
    {"`N`[N]", 4, "a whole number from 0 to 65535"},
    {"a.b.c.d.e.f.g.h.i", 16, "at most 8 levels"},
    {"----------------------------------------------------------------1", 64,
     "deeper than 64 levels"},
};

static void refuses(void **state)
{
    const struct error_case *row = *state;
    char text[512];
    (void)snprintf(text, sizeof text, PACK_HEAD "%s", row->expression);
    assert_false(rig_try_open(text));
    assert_int_equal(rig.err.kind, ERROR_KIND_USAGE);
    (void)snprintf(text, sizeof text, "p.yaml:10:%zu: ", 7 + row->offset);
    unit_assert_contains(rig.err.message, text);
    unit_assert_contains(rig.err.message, row->message);
    rig_close();
}

static void an_element_past_the_last_is_null_but_a_cut_one_is_malformed(void **state)
{
    (void)state;
    rig_open("metrics:\n- {counter: m, from: t/3, value: 'Items[0] + (Items[2] ?? 1000)'}");
    rig_send((struct event){.id = 3}, PAYLOAD(PUT_U16(3), PUT_U32(1), PUT_U32(2), PUT_U32(30)));
    assert_metric("m", "", 31);
    rig_send((struct event){.id = 3}, PAYLOAD(PUT_U16(2), PUT_U32(1), PUT_U32(2), PUT_U32(30)));
    assert_metric("m", "", 1032);
    rig_send((struct event){.id = 3}, PAYLOAD(PUT_U16(3), PUT_U32(1), PUT_U32(2)));
    assert_metric("m", "", 1032);
    assert_metric("etwmeter.rule.skipped", "reason=malformed", 1);
    rig_close();
}

static void raw_reads_need_no_schema(void **state)
{
    (void)state;
    rig_open("metrics:\n- {counter: m, from: t/99, value: u32(2) ?? 100, labels: {s: wstr(6)}}");
    rig_send((struct event){.id = 99}, PAYLOAD(PUT_U16(0), PUT_U32(5), PUT_UTF16_UNENDED("ab")));
    rig_send((struct event){.id = 99}, NO_PAYLOAD);
    assert_metric("m", "s=ab", 5);
    assert_metric("m", "", 105);
    rig_close();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(evaluates, value_cases),
        UNIT_ROWS(refuses, error_cases),
        UNIT_TEST(an_element_past_the_last_is_null_but_a_cut_one_is_malformed),
        UNIT_TEST(raw_reads_need_no_schema),
    };
    return UNIT_RUN(tests);
}
