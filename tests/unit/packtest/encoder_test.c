/* The expected bytes are written out from the Windows types' documented layouts. */
#include "packtest/encoder.h"

#include "base/document.h"
#include "packtest/typed.h"
#include "schema/layout.h"
#include "support/unit.h"

#define FIELD(type) .name = "F", .in_type = FIELD_IN_##type
#define COUNTER                                \
    {                                          \
        .name = "N", .in_type = FIELD_IN_UINT8 \
    }

static const struct encoding_case {
    const char *name;
    const char *event;
    const char *result; /* Hex, or after '!' a part of the error. */
    struct schema_field fields[2];
} encoding_cases[] = {
    {"omitted number", "{}", "00000000", {{FIELD(UINT32)}}},
    {"negative number", "{F: -2}", "feff", {{FIELD(INT16)}}},
    {"lowest number", "{F: -128}", "80", {{FIELD(INT8)}}},
    {"too low", "{F: -129}", "!-129 does not fit in 8 bits", {{FIELD(INT8)}}},
    {"too high", "{F: 256}", "!256 does not fit in 8 bits", {{FIELD(UINT8)}}},
    {"status in a signed field", "{F: 0xC0000005}", "050000c0", {{FIELD(INT32)}}},
    {"highest number", "{F: 0xFFFFFFFFFFFFFFFF}", "ffffffffffffffff", {{FIELD(HEX64)}}},
    {"text for a number", "{F: x}", "!expected a whole number, found 'x'", {{FIELD(UINT8)}}},
    {"list for a number", "{F: [1]}", "!'F' takes a single value", {{FIELD(UINT8)}}},
    {"duration as ticks", "{F: 1ms}", "1027000000000000", {{FIELD(UINT64)}}},
    {"32-bit pointer", "{F: 0x11223344}", "44332211", {{FIELD(POINTER)}}},
    {"bool", "{F: true}", "01000000", {{FIELD(BOOL32)}}},
    {"float", "{F: 1.5}", "0000c03f", {{FIELD(FLOAT)}}},
    {"double", "{F: -2}", "00000000000000c0", {{FIELD(DOUBLE)}}},
    {"GUID",
     "{F: 00112233-4455-6677-8899-aabbccddeeff}",
     "33221100554477668899aabbccddeeff",
     {{FIELD(GUID)}}},
    {"number as a GUID", "{F: 0x102}", "00000000000000000000000000000102", {{FIELD(GUID)}}},
    {"ANSI", "{F: ab}", "616200", {{FIELD(ANSI)}}},
    {"UTF-16", "{F: \"a\\u00e9\\u20ac\\U0001F600\"}", "6100e900ac203dd800de0000", {{FIELD(UTF16)}}},
    {"padded text", "{F: a}", "61000000", {{FIELD(UTF16), .length = {EXTENT_FIXED, 2}}}},
    {"overlong text",
     "{F: abc}",
     "!length of 3, but there is room for 2",
     {{FIELD(UTF16), .length = {EXTENT_FIXED, 2}}}},
    {"counted text", "{F: a}", "02006100", {{FIELD(UTF16), .length = {EXTENT_BYTES, 0}}}},
    {"counted in units", "{F: a}", "01006100", {{FIELD(UTF16), .length = {EXTENT_PREFIX, 0}}}},
    {"big-endian count", "{F: a}", "000161", {{FIELD(ANSI), .length = {EXTENT_BYTES_BE, 0}}}},
    {"32-bit count",
     "{F: ab cd}",
     "02000000abcd",
     {{FIELD(BINARY), .length = {EXTENT_BYTES_32, 0}}}},
    {"odd hex", "{F: abc}", "!pairs of hex digits", {{FIELD(BINARY)}}},
    {"SID", "{F: S-1-5-32-544}", "01020000000000052000000020020000", {{FIELD(SID)}}},
    {"bad SID", "{F: S-1-5-}", "!expected a SID", {{FIELD(SID)}}},
    {"token", "{F: S-1-5-18}", "0100000000000000010100000000000512000000", {{FIELD(TOKEN_SID)}}},
    {"no token", "{}", "00000000", {{FIELD(TOKEN_SID)}}},
    /* 133485408000000000, as Python's datetime gives it. */
    {"FILETIME", "{F: 0s}", "00c08976453cda01", {{FIELD(FILETIME)}}},
    {"unset FILETIME", "{F: null}", "0000000000000000", {{FIELD(FILETIME)}}},
    /* Sunday 2023-12-31 23:59:59.750. */
    {"SYSTEMTIME", "{F: -250ms}", "e7070c0000001f0017003b003b00ee02", {{FIELD(SYSTEMTIME)}}},
    {"port", "{F: 443}", "01bb", {{FIELD(UINT16), .out_type = FIELD_OUT_PORT}}},
    {"IPv4", "{F: 10.0.0.1}", "0a000001", {{FIELD(UINT32), .out_type = FIELD_OUT_IPV4}}},
    {"IPv6 for IPv4",
     "{F: '::1'}",
     "!expected an IPv4 address",
     {{FIELD(UINT32), .out_type = FIELD_OUT_IPV4}}},
    {"IPv6",
     "{F: 'fe80::1'}",
     "fe800000000000000000000000000001",
     {{FIELD(BINARY), .out_type = FIELD_OUT_IPV6}}},
    {"sockaddr_in",
     "{F: '10.0.0.1:80'}",
     "10020000500a0000010000000000000000",
     {COUNTER, {FIELD(BINARY), .out_type = FIELD_OUT_SOCKADDR, .length = {EXTENT_FIELD, 0}}}},
    {"sockaddr_in6",
     "{F: '[::1]:80'}",
     "17000050000000000000000000000000000000000000000100000000",
     {{FIELD(BINARY), .out_type = FIELD_OUT_SOCKADDR}}},
    {"count filled in",
     "{F: [1, 2]}",
     "0201000200",
     {COUNTER, {FIELD(UINT16), .count = {EXTENT_FIELD, 0}}}},
    {"count given",
     "{N: 3, F: [7]}",
     "03070000",
     {COUNTER, {FIELD(UINT8), .count = {EXTENT_FIELD, 0}}}},
    {"count too low",
     "{N: 1, F: [7, 8]}",
     "!room for 1",
     {COUNTER, {FIELD(UINT8), .count = {EXTENT_FIELD, 0}}}},
    {"count too high",
     "{N: 0xFFFFFFFF}",
     "!larger than ETW's",
     {{.name = "N", .in_type = FIELD_IN_UINT32}, {FIELD(UINT8), .count = {EXTENT_FIELD, 0}}}},
    {"structs",
     "{F: [{N: 5}, {}]}",
     "02000500",
     {{FIELD(STRUCT), .count = {EXTENT_PREFIX, 0}, .first_member = 1, .member_count = 1}, COUNTER}},
    {"unknown member",
     "{F: {M: 5}}",
     "!no member 'M'; did you mean 'N'?",
     {{FIELD(STRUCT), .first_member = 1, .member_count = 1}, COUNTER}},
};

static const struct node *parse(struct arena *arena, const char *text)
{
    struct error err;
    const struct node *node = document_parse(arena, "t", text, strlen(text), &err);
    assert_non_null(node);
    return node;
}

static void assert_bytes(struct buffer *bytes, const char *hex)
{
    char actual[256] = "";
    assert_true(2 * bytes->length < sizeof actual);
    for (size_t i = 0; i < bytes->length; i++) {
        (void)snprintf(actual + 2 * i, 3, "%02x", (unsigned char)bytes->data[i]);
    }
    assert_string_equal(actual, hex);
}

static void encodes(void **state)
{
    struct encoding_case row = *(const struct encoding_case *)*state;
    size_t count = row.fields[1].name == NULL ? 1 : 2;
    struct schema schema = {.fields = row.fields, .top_count = count - row.fields[0].member_count};
    struct arena arena = {0};
    struct buffer bytes = {0};
    struct error err = {0};
    assert_true(layout_finish(&(struct layout){row.fields, schema.top_count, count}, &err));

    bool ok = encoder_append(&bytes, &schema, 4, parse(&arena, row.event), &err);

    if (row.result[0] == '!') {
        assert_false(ok);
        unit_assert_contains(err.message, row.result + 1);
    } else {
        assert_string_equal(err.message, "");
        assert_bytes(&bytes, row.result);
    }
    buffer_deinit(&bytes);
    arena_deinit(&arena);
}

static void writes_tracelogging_metadata(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct buffer bytes = {0};
    struct error err;
    const struct node *event = parse(&arena, "{from: x, $pid: 1, 'P:port': 1, S: [{T: x}]}");
    assert_true(typed_write_metadata(&bytes, "E", event, &err));
    assert_bytes(&bytes, "1100"
                         "00"
                         "4500"
                         "50008607"
                         "5300d801"
                         "54008100");
    buffer_deinit(&bytes);
    arena_deinit(&arena);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(encodes, encoding_cases),
        UNIT_TEST(writes_tracelogging_metadata),
    };
    return UNIT_RUN(tests);
}
