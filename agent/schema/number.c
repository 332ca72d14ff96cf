#include "schema/number.h"

#include <inttypes.h>

#include "base/text.h"

bool number_parse(const char *text, uint64_t max, uint64_t *number)
{
    bool is_hex = text_starts_with_nocase(text, "0x");
    int base = is_hex ? 16 : 10;
    text += is_hex ? 2 : 0;
    uint64_t sum = 0;
    do {
        int digit = ascii_hex_digit(*text);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(sum, base, &sum) ||
            __builtin_add_overflow(sum, digit, &sum)) {
            return false;
        }
    } while (*++text != '\0');
    *number = sum;
    return sum <= max;
}

bool number_read_attribute(const struct xml_element *element, const char *attribute, uint64_t max,
                           uint64_t *number, struct error *err)
{
    const char *text = xml_require(element, attribute, err);
    return text != NULL &&
           (number_parse(text, max, number) ||
            error_set(err, ERROR_KIND_USAGE, "%s '%s' is not a number from 0 to %" PRIu64,
                      attribute, text, max));
}
