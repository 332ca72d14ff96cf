#include "support/unit.h"

#include "base/guid.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/utf.h"

#define BAD "\xEF\xBF\xBD"
#define BYTES(text) text, sizeof(text) - 1

static const struct utf_case {
    const char *name;
    bool is_utf16;
    const char *input;
    size_t length;
    size_t capacity;
    const char *output;
} utf_cases[] = {
    {"each size of character", true, BYTES("A\0\xE9\0\xAC\x20\x3D\xD8\x00\xDE"), 32,
     "A\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80"},
    {"lone surrogates", true, BYTES("\x00\xDC\x3D\xD8z\0\x3D\xD8"), 32, BAD BAD "z" BAD},
    {"UTF-16 NUL", true, BYTES("\0\0z\0"), 32, BAD "z"},
    {"UTF-16 cut between characters", true, BYTES("A\0\xAC\x20z\0"), 3, "A"},
    {"valid UTF-8 stays", false, BYTES("A\xC3\xA9\xF4\x8F\xBF\xBF"), 32,
     "A\xC3\xA9\xF4\x8F\xBF\xBF"},
    {"overlong", false, BYTES("\xE0\x80\xAF"), 32, BAD BAD BAD},
    {"encoded surrogate", false, BYTES("\xED\xA0\x80"), 32, BAD BAD BAD},
    {"above U+10FFFF", false, BYTES("\xF4\x90\x80\x80"), 32, BAD BAD BAD BAD},
    {"unfinished", false, BYTES("z\xE2\x82"), 32, "z" BAD BAD},
    {"UTF-8 cut between characters", false, BYTES("z\xE2\x82\xACz"), 3, "z"},
};

static void makes_valid_utf8(void **state)
{
    const struct utf_case *row = *state;
    char out[64] = "";
    const uint8_t *input = (const uint8_t *)row->input;
    size_t length = row->is_utf16 ? utf8_from_utf16le(out, row->capacity, input, row->length / 2)
                                  : utf8_repair(out, row->capacity, input, row->length);
    assert_int_equal(length, strlen(row->output));
    assert_string_equal(out, row->output);
}

static const struct quantity_case {
    const char *text;
    enum value_type type; /* VALUE_NULL if it is refused. */
    const char *value;
} quantity_cases[] = {
    {"18446744073709551615", VALUE_INT, "18446744073709551615"},
    {"18446744073709551616", VALUE_NULL, ""},
    {"-9223372036854775808", VALUE_INT, "-9223372036854775808"},
    {"-9223372036854775809", VALUE_NULL, ""},
    {"0X1f", VALUE_INT, "31"},
    {"010", VALUE_INT, "10"},
    {"-0", VALUE_INT, "0"},
    {"1e-3", VALUE_FLOAT, "0.001"},
    {"0.30000000000000004", VALUE_FLOAT, "0.30000000000000004"},
    {"1e999", VALUE_NULL, ""},
    {"1.5ms", VALUE_DUR, "0.0015"},
    {"-2m", VALUE_DUR, "-120"},
    {"9999999h", VALUE_NULL, ""},
    {"4kib", VALUE_INT, "4096"},
    {"1.5MiB", VALUE_INT, "1572864"},
    {"128M", VALUE_NULL, ""},
    {"5sec", VALUE_NULL, ""},
    {"1,5", VALUE_NULL, ""},
    {"0x", VALUE_NULL, ""},
};

static void reads_quantities(void **state)
{
    const struct quantity_case *row = *state;
    struct value value;
    char room[VALUE_TEXT_SIZE];
    assert_int_equal(quantity_parse(row->text, &value), row->type != VALUE_NULL);
    if (row->type != VALUE_NULL) {
        assert_int_equal(value.type, row->type);
        assert_string_equal(value_to_text(value, room).text, row->value);
    }
}

/* The numbers are from GNU date. */
static const struct time_case {
    const char *text;
    int64_t unix_ns;
} time_cases[] = {
    {"1970-01-01T00:00:00.0000000Z", 0},
    {"1969-12-31T23:59:59.9999999Z", -1},
    {"2000-02-29T12:00:00.1234567Z", 951825600123456789},
    {"2024-12-31T23:59:59.0000000Z", 1735689599000000000},
    {"2100-03-01T00:00:00.0000000Z", 4107542400000000000},
    {"2262-04-11T23:47:16.8547758Z", INT64_MAX},
    {"1677-09-21T00:12:43.1452241Z", INT64_MIN},
};

static void formats_times(void **state)
{
    const struct time_case *row = *state;
    char text[TIMESTAMP_TEXT_SIZE];
    assert_string_equal(timestamp_format(row->unix_ns, text), row->text);
}

static void reads_guids_as_people_write_them(void **state)
{
    (void)state;
    static const struct guid stored = {{0x0a, 0xf9, 0x5e, 0xdd, 0x98, 0x63, 0xa4, 0x47, 0xad, 0x34,
                                        0x4d, 0xce, 0xcd, 0xef, 0x79, 0x5f}};
    struct guid guid;
    char text[GUID_TEXT_SIZE];
    assert_true(guid_parse("{DD5EF90A-6398-47A4-AD34-4DCECDEF795F}", &guid));
    assert_memory_equal(&guid, &stored, sizeof guid);
    assert_string_equal(guid_format(&guid, text), "dd5ef90a-6398-47a4-ad34-4dcecdef795f");
    assert_false(guid_parse("dd5ef90a-6398-47a4-ad34-4dcecdef795", &guid));
    assert_false(guid_parse("dd5ef90a+6398-47a4-ad34-4dcecdef795f", &guid));
}

static void suggests_the_nearest_name(void **state)
{
    (void)state;
    static const char *const names[] = {"labels", "buckets", "value", NULL};
    struct error err = {0};
    suggestion_from_list("Lables", names, &err);
    suggestion_from_list("xyzzy_ets", names, &err);
    assert_string_equal(err.message, "; did you mean 'labels'?; the nearest is 'buckets'");

    err.message[0] = '\0';
    suggestion_from_list(
        "http", (const char *[]){"kernel/TcpIp", "Microsoft-Windows-HttpService", NULL}, &err);
    unit_assert_contains(err.message, "HttpService");
}

static const struct distance_case {
    const char *typed;
    const char *name;
    size_t distance;
} distance_cases[] = {
    {"kitten", "sitting", 3},
    {"Sunday", "saturday", 3},
    {"ab", "BA", 1},
    {"ca", "abc", 3},
    {"", "abc", 3},
    {"abc", "", 3},
    {"mertics", "Metrics", 1},
    {"intention", "execution", 5},
};

static void counts_edits(void **state)
{
    const struct distance_case *row = *state;
    struct suggestion nearest = suggestion_for(row->typed);
    suggestion_offer(&nearest, row->name);
    assert_int_equal(nearest.distance, row->distance);
}

static void keeps_text_from_steering_terminals_and_json(void **state)
{
    (void)state;
    char text[] = "a\x1B[0m\n\xC2\x9B\xC3\xA9\xC3";
    text_make_printable(text);
    assert_string_equal(text, "a?[0m??\?\xC3\xA9?");

    struct buffer json = {0};
    json_append_string(&json, "\"\\\n\xC3\xA9");
    assert_string_equal(json.data, "\"\\\"\\\\\\n\xC3\xA9\"");
    buffer_deinit(&json);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(makes_valid_utf8, utf_cases),
        UNIT_ROWS(reads_quantities, quantity_cases),
        UNIT_ROWS(formats_times, time_cases),
        UNIT_TEST(reads_guids_as_people_write_them),
        UNIT_TEST(suggests_the_nearest_name),
        UNIT_ROWS(counts_edits, distance_cases),
        UNIT_TEST(keeps_text_from_steering_terminals_and_json),
    };
    return UNIT_RUN(tests);
}
