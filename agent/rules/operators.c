#include "rules/operators.h"

#include <math.h>
#include <string.h>

/* An int as sign and size, in which no operation on two of them is ambiguous. */
struct signed_size {
    bool negative;
    uint64_t size;
};

static bool is_number(enum type type)
{
    return type == TYPE_INT || type == TYPE_FLOAT;
}

static enum type result_with_time(enum expr_kind kind, enum type a, enum type b)
{
    bool adds = kind == EXPR_ADD || kind == EXPR_SUBTRACT;
    if (a == TYPE_DUR && b == TYPE_DUR) {
        if (kind == EXPR_DIVIDE) {
            return TYPE_FLOAT;
        }
        return adds || kind == EXPR_NEGATE ? TYPE_DUR : TYPE_NULL;
    }
    if ((adds && a == TYPE_TIME && b == TYPE_DUR) ||
        (kind == EXPR_ADD && a == TYPE_DUR && b == TYPE_TIME)) {
        return TYPE_TIME;
    }
    bool gives_duration =
        (kind == EXPR_SUBTRACT && a == TYPE_TIME && b == TYPE_TIME) ||
        ((kind == EXPR_MULTIPLY || kind == EXPR_DIVIDE) && a == TYPE_DUR && is_number(b)) ||
        (kind == EXPR_MULTIPLY && is_number(a) && b == TYPE_DUR);
    return gives_duration ? TYPE_DUR : TYPE_NULL;
}

enum type operator_result(enum expr_kind kind, enum type a, enum type b)
{
    bool numbers = is_number(a) && is_number(b);
    if (operator_compares(kind)) {
        bool ordered = a == TYPE_STR || a == TYPE_TIME || a == TYPE_DUR;
        return numbers || (a == b && ordered) ? TYPE_BOOL : TYPE_NULL;
    }
    if (a == TYPE_INT && b == TYPE_INT) {
        return TYPE_INT;
    }
    if (numbers) {
        return kind == EXPR_NEGATE || (kind >= EXPR_ADD && kind <= EXPR_DIVIDE) ? TYPE_FLOAT
                                                                                : TYPE_NULL;
    }
    return kind == EXPR_ADD && a == TYPE_STR && b == TYPE_STR ? TYPE_STR
                                                              : result_with_time(kind, a, b);
}

static struct signed_size split(struct value value)
{
    bool negative = value.type == VALUE_INT ? value.negative : value.i < 0;
    return (struct signed_size){negative, negative ? 0 - value.u : value.u};
}

static struct value make_int(bool negative, uint64_t size)
{
    if (!negative || size == 0) {
        return value_uint(size);
    }
    return size - 1 > INT64_MAX ? value_null() : value_int(-(int64_t)(size - 1) - 1);
}

static struct value add(struct signed_size a, struct signed_size b)
{
    if (a.negative == b.negative) {
        return a.size + b.size < a.size ? value_null() : make_int(a.negative, a.size + b.size);
    }
    return a.size >= b.size ? make_int(a.negative, a.size - b.size)
                            : make_int(b.negative, b.size - a.size);
}

static struct value shift(enum expr_kind kind, struct signed_size a, struct signed_size bits)
{
    if (bits.negative || bits.size > 63) {
        return value_null();
    }
    if (kind == EXPR_SHIFT_RIGHT) { /* Rounds down, as on two's complement. */
        return make_int(a.negative,
                        a.negative ? ((a.size - 1) >> bits.size) + 1 : a.size >> bits.size);
    }
    uint64_t shifted = a.size << bits.size;
    return shifted >> bits.size != a.size ? value_null() : make_int(a.negative, shifted);
}

static struct value apply_to_ints(enum expr_kind kind, struct value left, struct value right)
{
    struct signed_size a = split(left);
    struct signed_size b = split(right);
    uint64_t product = 0;
    switch (kind) {
    case EXPR_NEGATE:
        return make_int(!a.negative, a.size);
    case EXPR_BIT_OR:
        return a.negative || b.negative ? value_int(left.i | right.i)
                                        : value_uint(left.u | right.u);
    case EXPR_BIT_AND:
        return a.negative && b.negative ? value_int(left.i & right.i)
                                        : value_uint(left.u & right.u);
    case EXPR_ADD:
        return add(a, b);
    case EXPR_SUBTRACT:
        return add(a, (struct signed_size){!b.negative, b.size});
    case EXPR_MULTIPLY:
        return __builtin_mul_overflow(a.size, b.size, &product)
                   ? value_null()
                   : make_int(a.negative != b.negative, product);
    case EXPR_DIVIDE:
        return b.size == 0 ? value_null() : make_int(a.negative != b.negative, a.size / b.size);
    case EXPR_REMAINDER:
        return b.size == 0 ? value_null() : make_int(a.negative, a.size % b.size);
    default:
        return shift(kind, a, b);
    }
}

/* Durations take part as nanoseconds. */
static double plain_number(struct value value)
{
    return value.type == VALUE_DUR ? (double)value.i : value_to_double(value);
}

static double apply_to_floats(enum expr_kind kind, struct value left, struct value right)
{
    double a = plain_number(left);
    double b = plain_number(right);
    switch (kind) {
    case EXPR_NEGATE:
        return -a;
    case EXPR_ADD:
        return a + b;
    case EXPR_SUBTRACT:
        return a - b;
    case EXPR_MULTIPLY:
        return a * b;
    default:
        return b == 0 ? (double)NAN : a / b;
    }
}

struct value operator_truncate(double number)
{
    return fabs(number) < 0x1p64 ? make_int(number < 0, (uint64_t)fabs(number)) : value_null();
}

static struct value apply_to_times(enum expr_kind kind, struct value a, struct value b,
                                   enum type type)
{
    struct value ns = a.type == VALUE_FLOAT || b.type == VALUE_FLOAT
                          ? operator_truncate(round(apply_to_floats(kind, a, b)))
                          : apply_to_ints(kind, a, b);
    if (ns.type == VALUE_NULL || (!ns.negative && ns.u > INT64_MAX)) {
        return value_null();
    }
    return type == TYPE_TIME ? value_time(ns.i) : value_dur(ns.i);
}

static struct value compare(enum expr_kind kind, struct value a, struct value b)
{
    if ((a.type == VALUE_FLOAT && isnan(a.f)) || (b.type == VALUE_FLOAT && isnan(b.f))) {
        return value_null();
    }
    int order = value_compare(a, b);
    return value_bool(operator_holds(kind, order < 0, order == 0));
}

char *scratch_take(struct scratch *scratch, size_t size)
{
    if (size > scratch->left) {
        return NULL;
    }
    scratch->next += size;
    scratch->left -= size;
    return scratch->next - size;
}

static struct value join_texts(struct value a, struct value b, struct scratch *scratch)
{
    if (a.length == 0 || b.length == 0) {
        return a.length == 0 ? b : a;
    }
    char *text = scratch_take(scratch, (size_t)a.length + b.length);
    if (text == NULL) {
        return value_null();
    }
    memcpy(text, a.text, a.length);
    memcpy(text + a.length, b.text, b.length);
    return value_str(text, (size_t)a.length + b.length);
}

struct value operator_apply(enum expr_kind kind, struct value a, struct value b,
                            struct scratch *scratch)
{
    enum type type = operator_result(kind, (enum type)a.type, (enum type)b.type);
    double number = 0;
    switch (type) {
    case TYPE_BOOL:
        return compare(kind, a, b);
    case TYPE_INT:
        return apply_to_ints(kind, a, b);
    case TYPE_FLOAT:
        number = apply_to_floats(kind, a, b);
        return isfinite(number) ? value_float(number) : value_null();
    case TYPE_STR:
        return join_texts(a, b, scratch);
    case TYPE_TIME:
    case TYPE_DUR:
        return apply_to_times(kind, a, b, type);
    default:
        return value_null();
    }
}
