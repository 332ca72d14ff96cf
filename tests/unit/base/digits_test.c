#include "base/digits.h"

#include <inttypes.h>

#include "base/json.h"
#include "support/unit.h"

static void assert_as_printf(uint64_t number)
{
    char wanted[64];
    struct buffer got = {0};
    (void)snprintf(wanted, sizeof wanted, "%" PRIu64 "0x%" PRIx64, number, number);
    digits_append_decimal(&got, number);
    digits_append_hex(&got, number, DIGITS_LOWER);
    assert_string_equal(got.data, wanted);
    buffer_deinit(&got);
}

static void agrees_with_printf_wherever_a_number_grows(void **state)
{
    (void)state;
    uint64_t power = 1;
    for (int i = 0; i < 64; i++, power *= i < 20 ? 10 : 1) {
        for (uint64_t less = 0; less < 2; less++) {
            assert_as_printf(power - less);
            assert_as_printf((UINT64_C(1) << i) - less);
        }
    }
    assert_as_printf(UINT64_MAX);
}

/* Bytes are written in words, and the rest singly. */
static void writes_bytes_as_printf_does(void **state)
{
    (void)state;
    uint8_t bytes[256];
    struct buffer wanted = {0};
    for (size_t i = 0; i < sizeof bytes; i++) {
        struct buffer got = {0};
        bytes[i] = (uint8_t)i;
        buffer_printf(&wanted, "%02zX", i);
        digits_append_bytes(&got, bytes, i + 1, DIGITS_UPPER);
        assert_string_equal(got.data, wanted.data);
        buffer_deinit(&got);
    }
    buffer_deinit(&wanted);
}

static const struct escape_case {
    const char *name;
    const char *text;
    const char *escaped;
} escape_cases[] = {
    {"a quote", "\"", "\\\""},
    {"a backslash", "\\", "\\\\"},
    {"the last control character", "\x1F", "\\u001f"},
    {"a space", " ", " "},
    {"delete", "\x7F", "\\u007f"},
    {"a line separator", "\xE2\x80\xA8", "\\u2028"},
    {"a letter beyond ASCII", "\xC3\xA9", "\xC3\xA9"},
};

/* JSON text is scanned in words, and written in pieces of 256 bytes. */
static void escapes_at_every_place(void **state)
{
    const struct escape_case *row = *state;
    for (int before = 0; before < 280; before++) {
        for (int after = 0; after < 10; after++) {
            struct buffer text = {0};
            struct buffer wanted = {0};
            struct buffer got = {0};
            buffer_printf(&text, "%.*d%s%.*d", before, 0, row->text, after, 0);
            buffer_printf(&wanted, "%.*d%s%.*d", before, 0, row->escaped, after, 0);
            json_append_escaped(&got, text.data, text.length, true);
            assert_string_equal(got.data, wanted.data);
            buffer_deinit(&text);
            buffer_deinit(&wanted);
            buffer_deinit(&got);
        }
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(agrees_with_printf_wherever_a_number_grows),
        UNIT_TEST(writes_bytes_as_printf_does),
        UNIT_ROWS(escapes_at_every_place, escape_cases),
    };
    return UNIT_RUN(tests);
}
