#include "packtest/scalar.h"

#include <stdlib.h>
#include <uv.h>

#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "schema/walk.h"

enum { WINDOWS_AF_INET = 2, WINDOWS_AF_INET6 = 23, SID_MAX_PARTS = 15 };

#define MAX_48_BITS UINT64_C(0xFFFFFFFFFFFF)

const struct event_clock scalar_clock = {0, 1704067200 * NS_PER_SECOND, 10000000, 10000000};

void scalar_append_bits(struct buffer *out, uint64_t bits, size_t size)
{
    for (size_t i = 0; i < size; i++, bits >>= 8) {
        buffer_append_char(out, (char)(bits & 0xFF));
    }
}

void scalar_patch_bits(struct buffer *out, size_t offset, uint64_t bits, size_t size)
{
    for (size_t i = 0; i < size && !out->failed; i++, bits >>= 8) {
        out->data[offset + i] = (char)(bits & 0xFF);
    }
}

static void append_big_endian(struct buffer *out, uint64_t bits, size_t size)
{
    scalar_append_bits(out, __builtin_bswap64(bits) >> (64 - 8 * size), size);
}

static bool refuse(const struct node *node, const char *wanted, struct error *err)
{
    return node_fail(node, err, "expected %s, found '%.80s'", wanted, node->text);
}

bool scalar_read_guid(const struct node *node, struct guid *guid, struct error *err)
{
    struct value number;
    if (quantity_parse(node->text, &number) && number.type == VALUE_INT &&
        number.u <= MAX_48_BITS) {
        *guid = (struct guid)GUID_INIT(0, 0, 0, 0, number.u);
        return true;
    }
    return guid_parse(node->text, guid) || refuse(node, "a GUID or a small number", err);
}

/* Either sign fits either type, since status codes are written both ways. */
static bool append_integer(struct buffer *out, const struct schema_field *field, size_t size,
                           const struct node *node, struct error *err)
{
    struct value number;
    if (text_equal_nocase(node->text, "true") || text_equal_nocase(node->text, "false")) {
        number = value_uint(ascii_lower(node->text[0]) == 't');
    } else if (!quantity_parse(node->text, &number) || number.type == VALUE_FLOAT) {
        return refuse(node, "a whole number", err);
    } else if (number.type == VALUE_DUR) {
        number = value_int(number.i / SCALAR_NS_PER_TICK);
    }
    uint64_t max = UINT64_MAX >> (64 - 8 * size);
    if (number.negative ? ~number.u > max / 2 : number.u > max) {
        return node_fail(node, err, "%.80s does not fit in %zu bits", node->text, 8 * size);
    }
    if (field->out_type == FIELD_OUT_PORT && size == 2) {
        append_big_endian(out, number.u, size);
    } else {
        scalar_append_bits(out, number.u, size);
    }
    return true;
}

static bool append_float(struct buffer *out, size_t size, const struct node *node,
                         struct error *err)
{
    struct value number;
    if (!quantity_parse(node->text, &number) || number.type == VALUE_DUR) {
        return refuse(node, "a number", err);
    }
    double wide = value_to_double(number);
    float narrow = (float)wide;
    uint64_t wide_bits = 0;
    uint32_t narrow_bits = 0;
    memcpy(&wide_bits, &wide, sizeof wide);
    memcpy(&narrow_bits, &narrow, sizeof narrow);
    scalar_append_bits(out, size == sizeof narrow ? narrow_bits : wide_bits, size);
    return true;
}

/* A document's text is valid UTF-8. */
static void append_utf16(struct buffer *out, const char *text)
{
    for (const uint8_t *next = (const uint8_t *)text; *next != 0;) {
        unsigned more = (unsigned)((*next >= 0xC0) + (*next >= 0xE0) + (*next >= 0xF0));
        uint32_t code = *next++ & (more == 0 ? 0x7FU : 0x3FU >> more);
        for (; more > 0 && *next != 0; more--) {
            code = code << 6 | (*next++ & 0x3FU);
        }
        if (code > UINT16_MAX) {
            scalar_append_bits(out, 0xD800 + ((code - 0x10000) >> 10), 2);
            code = 0xDC00 + (code & 0x3FF);
        }
        scalar_append_bits(out, code, 2);
    }
}

static bool append_hex(struct buffer *out, const struct node *node, struct error *err)
{
    for (const char *next = node->text + strspn(node->text, " \n"); *next != '\0';) {
        int high = ascii_hex_digit(next[0]);
        int low = ascii_hex_digit(next[1]);
        if (high < 0 || low < 0) {
            return refuse(node, "pairs of hex digits", err);
        }
        buffer_append_char(out, (char)(high * 16 + low));
        next += 2 + strspn(next + 2, " \n");
    }
    return true;
}

static bool append_sid(struct buffer *out, const struct node *node, struct error *err)
{
    const char *text = node == NULL ? "S-1-0-0" : node->text;
    const char *next = text_starts_with_nocase(text, "S-1-") ? text + strlen("S-1") : NULL;
    size_t start = out->length;
    size_t count = 0;
    scalar_append_bits(out, 1, 2);
    for (; next != NULL && *next == '-' && count <= SID_MAX_PARTS; count++) {
        struct value part = {0};
        next = quantity_scan(next + 1, &part);
        if (part.type != VALUE_INT || part.u > (count == 0 ? MAX_48_BITS : UINT32_MAX)) {
            next = NULL;
        } else if (count == 0) {
            append_big_endian(out, part.u, 6);
        } else {
            scalar_append_bits(out, part.u, 4);
        }
    }
    scalar_patch_bits(out, start + 1, count - 1, 1);
    return (next != NULL && *next == '\0') || node == NULL ||
           refuse(node, "a SID such as S-1-5-18", err);
}

/* Reads 10.0.0.1, 10.0.0.1:80, ::1 or [::1]:80. */
static bool parse_address(const char *text, uint8_t ip[16], bool *is_v6, uint64_t *port)
{
    const char *colon = strrchr(text, ':');
    bool has_brackets = text[0] == '[' && colon != NULL && colon[-1] == ']';
    bool has_port = has_brackets || (colon != NULL && colon == strchr(text, ':'));
    struct value number = value_uint(0);
    char host[VALUE_TEXT_SIZE];
    size_t length = has_port ? (size_t)(colon - text) - (has_brackets ? 2 : 0) : strlen(text);
    if (length >= sizeof host || (has_port && !quantity_parse(colon + 1, &number))) {
        return false;
    }
    memcpy(host, text + has_brackets, length);
    host[length] = '\0';
    *is_v6 = strchr(host, ':') != NULL;
    *port = number.u;
    return number.type == VALUE_INT && number.u <= UINT16_MAX &&
           uv_inet_pton(*is_v6 ? AF_INET6 : AF_INET, host, ip) == 0;
}

static bool append_address(struct buffer *out, const struct schema_field *field,
                           const struct node *node, struct error *err)
{
    uint8_t ip[16];
    bool is_v6 = false;
    uint64_t port = 0;
    bool is_valid = parse_address(node->text, ip, &is_v6, &port);
    if (field->out_type != FIELD_OUT_SOCKADDR) {
        bool wants_v6 = field->out_type == FIELD_OUT_IPV6;
        if (!is_valid || is_v6 != wants_v6 || port != 0) {
            return refuse(node, wants_v6 ? "an IPv6 address" : "an IPv4 address", err);
        }
        buffer_append(out, ip, is_v6 ? 16 : 4);
        return true;
    }
    if (!is_valid) {
        return refuse(node, "an address such as 10.0.0.1:80 or [::1]:80", err);
    }
    scalar_append_bits(out, is_v6 ? WINDOWS_AF_INET6 : WINDOWS_AF_INET, 2);
    append_big_endian(out, port, 2);
    scalar_append_bits(out, 0, is_v6 ? 4 : 0); /* The flow label. */
    buffer_append(out, ip, is_v6 ? 16 : 4);
    scalar_append_bits(out, 0, is_v6 ? 4 : 8); /* The scope, or padding. */
    return true;
}

static void append_systemtime(struct buffer *out, int64_t unix_ns)
{
    enum { THURSDAY = 4, SECONDS_PER_DAY = 86400 };
    char text[TIMESTAMP_TEXT_SIZE];
    char *next = timestamp_format(unix_ns, text);
    for (int part = 0; part < 7; part++, next++) {
        unsigned long number = strtoul(next, &next, 10);
        scalar_append_bits(out, part == 6 ? number / 10000 : number, 2);
        if (part == 1) {
            scalar_append_bits(
                out, (uint64_t)(unix_ns / NS_PER_SECOND / SECONDS_PER_DAY + THURSDAY) % 7, 2);
        }
    }
}

static bool append_time(struct buffer *out, size_t size, const struct node *node, struct error *err)
{
    struct value offset = value_dur(0);
    if (node != NULL && text_equal_nocase(node->text, "null")) {
        scalar_append_bits(out, 0, size);
        return true;
    }
    if (node != NULL && (!quantity_parse(node->text, &offset) || offset.type != VALUE_DUR)) {
        return refuse(node, "a time since the test's start, such as 5s or -1h, or null", err);
    }
    int64_t unix_ns = timestamp_add(scalar_clock.origin_unix_ns, offset.i);
    if (size == sizeof(uint64_t)) {
        scalar_append_bits(out, (uint64_t)(unix_ns / 100 + FILETIME_UNIX_EPOCH), size);
    } else {
        append_systemtime(out, unix_ns);
    }
    return true;
}

static bool append_given(struct buffer *out, const struct schema_field *field, size_t size,
                         const struct node *node, struct error *err)
{
    struct guid guid = {{0}};
    if (field->element_type == VALUE_ADDR) {
        return append_address(out, field, node, err);
    }
    switch (field->in_type) {
    case FIELD_IN_UNKNOWN:
        return node_fail(node, err, "the schema does not say how '%s' is stored", field->name);
    case FIELD_IN_UTF16:
        append_utf16(out, node->text);
        return true;
    case FIELD_IN_ANSI:
        buffer_append_text(out, node->text);
        return true;
    case FIELD_IN_BINARY:
        return append_hex(out, node, err);
    case FIELD_IN_FLOAT:
    case FIELD_IN_DOUBLE:
        return append_float(out, size, node, err);
    case FIELD_IN_GUID: {
        bool ok = scalar_read_guid(node, &guid, err);
        buffer_append(out, &guid, sizeof guid);
        return ok;
    }
    default:
        return append_integer(out, field, size, node, err);
    }
}

bool scalar_append(struct buffer *out, const struct schema_field *field, uint8_t pointer_size,
                   const struct node *node, struct error *err)
{
    uint64_t size = 0;
    (void)walk_fixed_size(&(struct schema_field){.in_type = field->in_type}, pointer_size, &size);
    if (node != NULL && node->kind != NODE_SCALAR) {
        return node_fail(node, err, "'%s' takes a single value here", field->name);
    }
    if (field->element_type == VALUE_TIME) {
        return append_time(out, (size_t)size, node, err);
    }
    if (field->in_type == FIELD_IN_TOKEN_SID) {
        scalar_append_bits(out, node != NULL, node == NULL ? 4 : 2 * (size_t)pointer_size);
        return node == NULL || append_sid(out, node, err);
    }
    if (field->in_type == FIELD_IN_SID) {
        return append_sid(out, node, err);
    }
    if (node == NULL) {
        scalar_append_bits(out, 0, (size_t)size);
        return true;
    }
    return append_given(out, field, (size_t)size, node, err);
}
