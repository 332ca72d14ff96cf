/* The fast paths of UTF-16 work on blocks, so every place in and around a block is tried. */
#include "base/utf.h"
#include "support/unit.h"

enum { MAX_UNITS = 40 };

static const struct odd_case {
    const char *name;
    uint16_t unit;
    const char *text;
} odd_cases[] = {
    {"the last ASCII character", 0x007F, "\x7F"},
    {"the first beyond ASCII", 0x0080, "\xC2\x80"},
    {"one whose low byte is ASCII", 0x0141, "\xC5\x81"},
    {"one whose low byte is zero", 0x4E00, "\xE4\xB8\x80"},
    {"one that is negative as a signed number", 0xFF21, "\xEF\xBC\xA1"},
    {"half a pair", 0xD800, "\xEF\xBF\xBD"},
    {"zero", 0x0000, "\xEF\xBF\xBD"},
};

static void check(const struct odd_case *row, size_t units, size_t place)
{
    uint8_t *wide = test_calloc(units, 2);
    char wanted[MAX_UNITS + 4];
    char got[sizeof wanted];
    size_t length = 0;
    for (size_t i = 0; i < units; i++) {
        char letter[] = {(char)('A' + i), '\0'};
        wide[2 * i] = i == place ? (uint8_t)row->unit : (uint8_t)letter[0];
        wide[2 * i + 1] = i == place ? (uint8_t)(row->unit >> 8) : 0;
        length += (size_t)snprintf(wanted + length, sizeof wanted - length, "%s",
                                   i == place ? row->text : letter);
    }
    assert_int_equal(utf8_from_utf16le(got, sizeof got, wide, units), length);
    assert_memory_equal(got, wanted, length);
    got[place] = '#';
    assert_int_equal(utf8_from_utf16le(got, place, wide, units), place);
    assert_int_equal(got[place], '#');
    assert_int_equal(utf16_size(wide, 2 * units), 2 * (row->unit == 0 ? place : units));
    test_free(wide);
}

static void finds_it_at_every_place(void **state)
{
    for (size_t units = 1; units <= MAX_UNITS; units++) {
        for (size_t place = 0; place < units; place++) {
            check(*state, units, place);
        }
    }
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(finds_it_at_every_place, odd_cases)};
    return UNIT_RUN(tests);
}
