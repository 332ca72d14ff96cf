#include "base/value.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/digits.h"
#include "base/guid.h"
#include "base/timestamp.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

double value_to_double(struct value value)
{
    switch (value.type) {
    case VALUE_FLOAT:
        return value.f;
    case VALUE_TIME:
    case VALUE_DUR:
        return (double)value.i / (double)NS_PER_SECOND;
    default:
        return value.negative ? (double)value.i : (double)value.u;
    }
}

static bool is_number(struct value value)
{
    return value.type == VALUE_INT || value.type == VALUE_FLOAT;
}

static int compare_bytes(struct value a, struct value b)
{
    size_t common = a.length < b.length ? a.length : b.length;
    int order = common == 0 ? 0 : memcmp(a.bytes, b.bytes, common);
    if (order != 0) {
        return order;
    }
    return a.length != b.length ? ORDER(a.length, b.length) : ORDER(a.port, b.port);
}

/* NaN sorts last and equals itself, which keeps the order total. */
static int compare_doubles(double a, double b)
{
    if (isnan(a) || isnan(b)) {
        return ORDER(isnan(a) != 0, isnan(b) != 0);
    }
    return ORDER(a, b);
}

int value_compare(struct value a, struct value b)
{
    if ((a.type == VALUE_FLOAT || b.type == VALUE_FLOAT) && is_number(a) && is_number(b)) {
        return compare_doubles(value_to_double(a), value_to_double(b));
    }
    if (a.type != b.type) {
        return ORDER(a.type, b.type);
    }
    if (value_has_bytes(a)) {
        return compare_bytes(a, b);
    }
    if (a.type == VALUE_INT) {
        return a.negative != b.negative ? ORDER(b.negative, a.negative) : ORDER(a.u, b.u);
    }
    return a.type == VALUE_NULL ? 0 : ORDER(a.i, b.i);
}

static void format_int(struct value value, char *out)
{
    uint64_t size = value.negative ? 0 - value.u : value.u;
    size_t count = digits_count(size);
    if (value.negative) {
        *out++ = '-';
    }
    digits_write(out, count, size);
    out[count] = '\0';
}

/* The program never leaves the C locale, so the decimal mark is always a point. */
static void format_double(double number, char *out)
{
    if (!isfinite(number)) {
        const char *infinity = number > 0 ? "+Inf" : "-Inf";
        (void)snprintf(out, VALUE_TEXT_SIZE, "%s", isnan(number) ? "NaN" : infinity);
        return;
    }
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(out, VALUE_TEXT_SIZE, "%.*g", digits, number);
        if (strtod(out, NULL) == number) {
            return;
        }
    }
}

static void format_addr(struct value value, char *out)
{
    char ip[48] = "";
    bool is_v6 = value.length == 16;
    (void)uv_inet_ntop(is_v6 ? AF_INET6 : AF_INET, value.bytes, ip, sizeof ip);
    if (value.port == 0) {
        (void)snprintf(out, VALUE_TEXT_SIZE, "%s", ip);
    } else {
        (void)snprintf(out, VALUE_TEXT_SIZE, is_v6 ? "[%s]:%d" : "%s:%d", ip, value.port);
    }
}

struct value value_to_text(struct value value, char out[VALUE_TEXT_SIZE])
{
    out[0] = '\0';
    switch ((enum value_type)value.type) {
    case VALUE_NULL:
        break;
    case VALUE_STR:
        return value;
    case VALUE_BOOL:
        (void)snprintf(out, VALUE_TEXT_SIZE, "%s", value.u != 0 ? "true" : "false");
        break;
    case VALUE_INT:
        format_int(value, out);
        break;
    case VALUE_FLOAT:
    case VALUE_DUR:
        format_double(value_to_double(value), out);
        break;
    case VALUE_GUID:
        guid_format((const struct guid *)value.bytes, out);
        break;
    case VALUE_ADDR:
        format_addr(value, out);
        break;
    case VALUE_TIME:
        timestamp_format(value.i, out);
        break;
    }
    return value_str(out, strlen(out));
}

const char *value_type_name(enum value_type type)
{
    static const char *const names[] = {"null", "bool", "int",  "float", "str",
                                        "guid", "addr", "time", "dur"};
    return names[type];
}
