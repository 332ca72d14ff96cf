/* value.h: what a field, an expression, a table cell or a label holds. */
#ifndef BASE_VALUE_H
#define BASE_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT, /* Covers both the signed and the unsigned 64-bit range. */
    VALUE_FLOAT,
    VALUE_STR, /* Valid UTF-8 without NUL; not terminated. */
    VALUE_GUID,
    VALUE_ADDR, /* An IP address, and a port unless that is 0. */
    VALUE_TIME, /* Nanoseconds since 1970, UTC. */
    VALUE_DUR,  /* Nanoseconds. */
};

enum { VALUE_LONG_TEXT_MAX_BYTES = 2048 };

/* A zeroed value is null. It borrows whatever it points to. */
struct value {
    union {
        struct {
            uint8_t type; /* An enum value_type. */
            union {
                bool negative; /* INT: the number is `i`, below zero; otherwise it is `u`. */
                bool is_long;  /* STR: a stack, which cells and attributes do not cut. */
            };
            uint16_t port;   /* ADDR. */
            uint32_t length; /* Bytes pointed to: any for STR, 16 for GUID, 4 or 16 for ADDR. */
        };
        uint64_t head; /* Without it, compilers take the four apart and join them at each copy. */
    };
    union {
        uint64_t u; /* BOOL, INT. */
        int64_t i;  /* INT, TIME, DUR. */
        double f;
        const char *text;
        const uint8_t *bytes; /* A GUID as Windows stores it; an address in network order. */
    };
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "`head` starts with the type");

static inline struct value value_null(void)
{
    return (struct value){.head = VALUE_NULL};
}

static inline struct value value_bool(bool truth)
{
    return (struct value){.head = VALUE_BOOL, .u = truth};
}

static inline struct value value_uint(uint64_t number)
{
    return (struct value){.head = VALUE_INT, .u = number};
}

static inline struct value value_int(int64_t number)
{
    return (struct value){.head = VALUE_INT | (uint64_t)(number < 0) << 8, .i = number};
}

static inline struct value value_float(double number)
{
    return (struct value){.head = VALUE_FLOAT, .f = number};
}

static inline struct value value_str(const char *text, size_t length)
{
    return (struct value){.head = VALUE_STR | (uint64_t)length << 32, .text = text};
}

static inline struct value value_guid(const uint8_t *bytes)
{
    return (struct value){.head = VALUE_GUID | UINT64_C(16) << 32, .bytes = bytes};
}

static inline struct value value_addr(const uint8_t *bytes, size_t length, uint16_t port)
{
    return (struct value){.head = VALUE_ADDR | (uint64_t)port << 16 | (uint64_t)length << 32,
                          .bytes = bytes};
}

static inline struct value value_time(int64_t unix_ns)
{
    return (struct value){.head = VALUE_TIME, .i = unix_ns};
}

static inline struct value value_dur(int64_t ns)
{
    return (struct value){.head = VALUE_DUR, .i = ns};
}

static inline bool value_has_bytes(struct value value)
{
    return value.type >= VALUE_STR && value.type <= VALUE_ADDR;
}

/* For INT and FLOAT; TIME and DUR give seconds. */
double value_to_double(struct value value);

/* Negative, zero or positive. Ints and floats compare by number, other mixed types by type. */
int value_compare(struct value a, struct value b);

/* As value_compare has it, with no call for the common cases. */
static inline bool value_equals(struct value a, struct value b)
{
    if (a.type == VALUE_FLOAT || b.type == VALUE_FLOAT || (a.length > 0 && a.length == b.length)) {
        return value_compare(a, b) == 0;
    }
    if (a.type == VALUE_NULL || a.type == VALUE_STR) {
        return a.type == b.type && a.length == b.length;
    }
    return a.head == b.head && a.u == b.u;
}

enum { VALUE_TEXT_SIZE = 64 };

/* The value as a STR: itself, or NUL-ended text in `out`. Null gives the empty text, a float the
 * fewest digits that read back the same (or NaN, +Inf, -Inf), a duration seconds, a time
 * ISO 8601. */
struct value value_to_text(struct value value, char out[VALUE_TEXT_SIZE]);

/* The name that packs use: "int", "str" and so on. */
const char *value_type_name(enum value_type type);

#endif
