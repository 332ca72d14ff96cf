#include "base/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/text.h"
#include "base/timestamp.h"

static const struct unit {
    const char *name;
    uint64_t factor;
    enum value_type type;
} units[] = {
    {"ns", 1, VALUE_DUR},
    {"us", 1000, VALUE_DUR},
    {"ms", NS_PER_MS, VALUE_DUR},
    {"s", NS_PER_SECOND, VALUE_DUR},
    {"m", NS_PER_MINUTE, VALUE_DUR},
    {"h", 60 * NS_PER_MINUTE, VALUE_DUR},
    {"B", 1, VALUE_INT},
    {"KiB", UINT64_C(1) << 10, VALUE_INT},
    {"MiB", UINT64_C(1) << 20, VALUE_INT},
    {"GiB", UINT64_C(1) << 30, VALUE_INT},
};

static const char *scan_digits(const char *text, int base, struct value *value)
{
    const char *start = text;
    uint64_t number = 0;
    for (int digit = ascii_hex_digit(*text); digit >= 0 && digit < base;
         digit = ascii_hex_digit(*++text)) {
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number)) {
            return NULL;
        }
    }
    *value = value_uint(number);
    return text == start ? NULL : text;
}

static const char *scan_number(const char *text, struct value *value)
{
    if (text_starts_with_nocase(text, "0x")) {
        return scan_digits(text + 2, 16, value);
    }
    const char *end = scan_digits(text, 10, value);
    if (end == NULL || (*end != '.' && ascii_lower(*end) != 'e')) {
        return end;
    }
    char *float_end = NULL;
    *value = value_float(strtod(text, &float_end));
    return isfinite(value->f) ? float_end : NULL;
}

static bool scale(struct value *value, const struct unit *unit)
{
    int64_t scaled = 0;
    if (value->type == VALUE_FLOAT) {
        double product = value->f * (double)unit->factor + 0.5;
        if (product >= 0x1p63) {
            return false;
        }
        scaled = (int64_t)product;
    } else if (__builtin_mul_overflow(value->u, unit->factor, &scaled)) {
        return false;
    }
    *value = unit->type == VALUE_DUR ? value_dur(scaled) : value_int(scaled);
    return true;
}

const char *quantity_scan(const char *text, struct value *value)
{
    const char *end = scan_number(text, value);
    if (end == NULL || !ascii_is_word(*end)) {
        return end;
    }
    const char *unit_end = end;
    while (ascii_is_word(*unit_end)) {
        unit_end++;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t length = strlen(units[i].name);
        /* "M" could mean minutes or megabytes, so one-letter units keep their case. */
        if ((size_t)(unit_end - end) == length &&
            (length == 1 ? *end == units[i].name[0]
                         : text_starts_with_nocase(end, units[i].name))) {
            return scale(value, &units[i]) ? unit_end : NULL;
        }
    }
    return NULL;
}

bool quantity_parse(const char *text, struct value *value)
{
    bool minus = *text == '-';
    const char *end = quantity_scan(text + minus, value);
    if (end == NULL || *end != '\0') {
        return false;
    }
    if (!minus) {
        return true;
    }
    if (value->type == VALUE_FLOAT) {
        value->f = -value->f;
        return true;
    }
    bool fits = value->u <= (uint64_t)INT64_MAX + 1;
    value->negative = value->type == VALUE_INT && value->u != 0;
    value->u = 0 - value->u;
    return fits;
}
