#include "schema/plan.h"

#include "base/buffer.h"
#include "fixture.h"

#define LAST DATA("z", "UInt8", "")
#define COUNT DATA("n", "UInt32", "")
#define FF4 "\xFF\xFF\xFF\xFF"
#define LOOPBACK6 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1"
#define SOCKADDR \
    DATA("n", "UInt8", "") DATA("a", "Binary", "outType='win:SocketAddress' length='n'")

static const struct decode_case {
    const char *name;
    const char *manifest;
    struct cursor payload;
    const char *fields;
} decode_cases[] = {
    {"signed integers",
     MANIFEST_OF(DATA("a", "Int8", "") DATA("b", "Int16", "") DATA("c", "Int32", "")
                     DATA("d", "Int64", "")),
     BYTES("\xFF\xFE\xFF\xFD\xFF\xFF\xFF\0\0\0\0\0\0\0\x80"),
     "a=-1 b=-2 c=-3 d=-9223372036854775808"},
    {"unsigned integers",
     MANIFEST_OF(DATA("a", "UInt8", "") DATA("b", "UInt16", "") DATA("c", "HexInt32", "")
                     DATA("d", "UInt64", "") DATA("e", "Pointer", "")),
     BYTES("\xFF\x01\x02" FF4 FF4 FF4 "\0\0\0\0\1\0\0\0"),
     "a=255 b=513 c=4294967295 d=18446744073709551615 e=4294967296"},
    {"floats", MANIFEST_OF(DATA("a", "Float", "") DATA("b", "Double", "")),
     BYTES("\0\0\xC0\x3F\0\0\0\0\0\0\x04\xC0"), "a=1.5 b=-2.5"},
    {"booleans", MANIFEST_OF(DATA("a", "Boolean", "") DATA("b", "UInt8", "outType='xs:boolean'")),
     BYTES("\0\1\0\0\0"), "a=true b=false"},
    {"a GUID", MANIFEST_OF(DATA("a", "GUID", "")),
     BYTES("\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xAA\xBB\xCC\xDD\xEE\xFF"), "a=" TEST_GUID},
    {"ports and addresses are in network order",
     MANIFEST_OF(DATA("a", "UInt16", "outType='win:Port'")
                     DATA("b", "UInt32", "outType='win:IPv4'")),
     BYTES("\x01\xBB\xC0\0\2\1"), "a=443 b=192.0.2.1"},
    {"IPv6 needs no length", MANIFEST_OF(DATA("a", "Binary", "outType='win:IPv6'") LAST),
     BYTES(LOOPBACK6 "\7"), "a=::1 z=7"},
    {"an IPv4 socket address", MANIFEST_OF(SOCKADDR), BYTES("\x08\2\0\0\x50\x0A\0\0\5"),
     "n=8 a=10.0.0.5:80"},
    {"an IPv6 socket address", MANIFEST_OF(SOCKADDR),
     BYTES("\x1C\x17\0\0\x50\0\0\0\0" LOOPBACK6 "\0\0\0\0"), "n=28 a=[::1]:80"},
    {"an unknown address family", MANIFEST_OF(SOCKADDR), BYTES("\x08\1\0\0\x50\x0A\0\0\5"),
     "n=8 a=null"},
    {"an empty socket address", MANIFEST_OF(SOCKADDR LAST), BYTES("\0\7"), "n=0 a=null z=7"},
    {"file times", MANIFEST_OF(DATA("a", "FILETIME", "") DATA("b", "FILETIME", "")),
     BYTES("\x01\x80\x3E\xD5\xDE\xB1\x9D\x01\0\0\0\0\0\0\0\0"),
     "a=1970-01-01T00:00:00.0000001Z b=null"},
    {"the leap day is only in leap years",
     MANIFEST_OF(DATA("a", "SYSTEMTIME", "") DATA("b", "SYSTEMTIME", "")),
     BYTES("\xD0\x07\2\0\2\0\x1D\0\x17\0\x3B\0\x3A\0\xE7\x03"
           "\x34\x08\2\0\2\0\x1D\0\0\0\0\0\0\0\0\0"),
     "a=2000-02-29T23:59:58.9990000Z b=null"},
    {"the last day of a leap year", MANIFEST_OF(DATA("a", "SYSTEMTIME", "")),
     BYTES("\xE8\x07\x0C\0\2\0\x1F\0\0\0\0\0\0\0\0\0"), "a=2024-12-31T00:00:00.0000000Z"},
    {"SIDs", MANIFEST_OF(DATA("a", "SID", "") DATA("b", "SID", "") LAST),
     BYTES("\1\2\0\0\0\0\0\5\x20\0\0\0\x20\2\0\0\1\0\0\1\0\0\0\xAB\7"),
     "a=S-1-5-32-544 b=S-1-0x0001000000AB z=7"},
    {"a SID with too many parts", MANIFEST_OF(DATA("a", "SID", "") LAST),
     BYTES("\1\x10\0\0\0\0\0\5\7"), "a=- z=-"},
    {"terminated strings",
     MANIFEST_OF(DATA("a", "UnicodeString", "") DATA("b", "AnsiString", "")
                     DATA("c", "UnicodeString", "") LAST),
     BYTES("h\0\0\1\0\0ok\0\0\0\7"), "a=h\xC4\x80 b=ok c= z=7"},
    {"broken text is repaired",
     MANIFEST_OF(DATA("a", "UnicodeString", "") DATA("b", "AnsiString", "")),
     BYTES("\0\xD8x\0\0\0\xFFy\0"), "a=\xEF\xBF\xBDx b=\xEF\xBF\xBDy"},
    {"fixed strings stop at a NUL",
     MANIFEST_OF(DATA("a", "UnicodeString", "length='3'") DATA("b", "AnsiString", "length='3'")
                     LAST),
     BYTES("h\0\0\0x\0k\0y\7"), "a=h b=k z=7"},
    {"counted strings",
     MANIFEST_OF(COUNT DATA("a", "UnicodeString", "length='n'") DATA("b", "CountedAnsiString", "")
                     LAST),
     BYTES("\2\0\0\0h\0i\0\2\0ok\7"), "n=2 a=hi b=ok z=7"},
    {"the last string may end with the payload", MANIFEST_OF(LAST DATA("a", "UnicodeString", "")),
     BYTES("\7h\0i\0x"), "z=7 a=hi"},
    {"a last string of no bytes is absent", MANIFEST_OF(LAST DATA("a", "AnsiString", "")),
     BYTES("\7"), "z=7 a=-"},
    {"another string may not", MANIFEST_OF(DATA("a", "AnsiString", "") LAST), BYTES("cut"),
     "a=- z=-"},
    {"a cut number hides later fields", MANIFEST_OF(DATA("a", "UInt8", "") COUNT LAST),
     BYTES("\1\2\3"), "a=1 n=- z=-"},
    {"spare bytes are allowed", MANIFEST_OF(LAST), BYTES("\7more"), "z=7"},
    {"arrays",
     MANIFEST_OF(COUNT DATA("a", "UInt16", "count='n'") DATA("b", "AnsiString", "count='n'")
                     DATA("c", "UInt8", "count='3'") LAST),
     BYTES("\2\0\0\0wwxxone\0\0xyz\7"), "n=2 a=#4 b=#5 c=#3 z=7"},
    {"an array of structs with lengths of their own",
     MANIFEST_OF(COUNT "<struct name='s' count='n'>" DATA("m", "UInt8", "") DATA(
         "a", "Binary", "length='m'") DATA("b", "Binary", "length='n'") "</struct>" LAST),
     BYTES("\2\0\0\0\1xyy\3xxxyy\7"), "n=2 s=#10 z=7"},
    {"a count past the payload", MANIFEST_OF(COUNT DATA("a", "GUID", "count='n'") LAST),
     BYTES(FF4 "\7"), "n=4294967295 a=- z=-"},
    {"a length above 32 bits",
     MANIFEST_OF(DATA("n", "UInt64", "") DATA("a", "Binary", "length='n'") LAST),
     BYTES("\0\0\0\0\1\0\0\0\7"), "n=4294967296 a=- z=-"},
    {"billions of empty elements",
     MANIFEST_OF(COUNT "<struct name='s' count='n'><struct name='t' count='n'/></struct>" LAST),
     BYTES(FF4 "\7"), "n=4294967295 s=#0 z=7"},
    {"bytes of unknown length hide later fields", MANIFEST_OF(DATA("a", "Binary", "") LAST),
     BYTES("xyz"), "a=- z=-"},
    {"last bytes take the rest", MANIFEST_OF(LAST DATA("a", "Binary", "")), BYTES("\7xyz"),
     "z=7 a=#3"},
};

static const struct schema *load_schema(struct catalog *catalog, const char *manifest)
{
    fixture_load_manifest(catalog, manifest);
    struct event event = fixture_event(&test_guid, 1);
    const struct schema *schema = catalog_find(catalog, &event);
    assert_non_null(schema);
    return schema;
}

static void decodes(void **state)
{
    const struct decode_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load_schema(catalog, row->manifest);
    for (size_t size = 0; size < row->payload.left; size++) {
        fixture_decode(schema, 8, cursor_over(row->payload.next, size));
    }
    assert_string_equal(fixture_decode(schema, 8, row->payload), row->fields);
    catalog_destroy(catalog);
}

#define NESTED                                                                               \
    MANIFEST_OF(DATA("n", "UInt8", "") DATA("w", "UInt16", "count='2'") DATA(                \
        "t", "AnsiString", "count='n'") "<struct name='s' count='n'>" DATA("m", "UInt8", "") \
                    DATA("a", "AnsiString", "count='m'")                                     \
                        DATA("k", "UInt8", "") "</struct><struct name='o'>" DATA(            \
                            "k", "UInt8", "") "</struct>" LAST)
#define AT(field, index)                                         \
    {                                                            \
        .name = (field), .element = (index), .has_element = true \
    }

static const struct part_case {
    const char *name;
    struct field_path path;
    const char *value;
    size_t needs; /* Bytes of the payload. */
} part_cases[] = {
    {"a fixed element", {1, {AT("w", 1)}}, "513", 5},
    {"past a fixed count", {1, {AT("w", 2)}}, "none", 1},
    {"text after text", {1, {AT("t", 1)}}, "bc", 10},
    {"past a count in a field", {1, {AT("t", 2)}}, "none", 5},
    {"a member after an array", {2, {AT("s", 0), {.name = "k"}}}, "8", 14},
    {"an element of a member of an element", {2, {AT("s", 1), AT("a", 1)}}, "z", 19},
    {"past a count in a member", {2, {AT("s", 0), AT("a", 1)}}, "none", 11},
    {"a member of a lone struct", {2, {{.name = "o"}, {.name = "k"}}}, "6", 21},
};

static void locates_parts_of_fields(void **state)
{
    static const uint8_t payload[] = "\2\0\0\1\2a\0bc\0\1x\0\x08\2y\0z\0\x09\6\7";
    const struct part_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load_schema(catalog, NESTED);
    struct field_path paths[] = {{1, {{.name = "z"}}}, row->path};
    size_t last = 0;
    assert_int_equal(field_path_resolve(&paths[0], schema, &last), FIELD_PATH_FOUND);
    assert_int_equal(field_path_resolve(&paths[1], schema, &last), FIELD_PATH_FOUND);
    struct arena arena = {0};
    const struct plan *plan = plan_create(&arena, schema, 8, paths, 2);
    struct field_place places[2];
    for (size_t size = 0; size < sizeof payload; size++) {
        plan_locate(plan, payload, size, places);
        assert_int_equal(places[1].bytes != NULL, size >= row->needs);
    }
    assert_int_equal(*places[0].bytes, 7);

    char text[VALUE_TEXT_SIZE];
    struct value value = value_str("none", 4);
    if (places[1].size != PLAN_NO_ELEMENT) {
        value = field_read_element(&schema->fields[paths[1].steps[last].field], places[1], NULL);
    }
    assert_string_equal(value_to_text(value, text).text, row->value);
    arena_deinit(&arena);
    catalog_destroy(catalog);
}

static void locates_fields_in_any_order_without_allocating(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema =
        load_schema(catalog, MANIFEST_OF(DATA("p", "Pointer", "") DATA("s", "AnsiString", "")
                                             COUNT DATA("t", "AnsiString", "") LAST));
    static const uint8_t payload[] = "ppppab\0nnnnc\0z";
    static const struct field_path fields[] = {{1, {{.field = 4}}},
                                               {1, {{.field = 1}}},
                                               {1, {{.field = 0}}},
                                               {1, {{.field = 2}}},
                                               {1, {{.field = 1}}}};
    static const size_t offsets[] = {13, 4, 0, 7, 4};
    static const size_t sizes[] = {1, 2, 4, 4, 2};
    struct arena arena = {0};
    mem_fail_at(1, true);
    assert_null(plan_create(&arena, schema, 4, fields, UNIT_COUNT(fields)));
    mem_fail_at(0, false);
    const struct plan *plan = plan_create(&arena, schema, 4, fields, UNIT_COUNT(fields));

    uint64_t allocations = mem_allocation_count();
    struct field_place places[UNIT_COUNT(fields)];
    assert_int_equal(plan_locate(plan, payload, 14, places), 0);
    for (size_t i = 0; i < UNIT_COUNT(fields); i++) {
        assert_ptr_equal(places[i].bytes, payload + offsets[i]);
        assert_int_equal(places[i].size, sizes[i]);
    }
    assert_int_equal(plan_locate(plan, payload, 12, places), 1);
    assert_null(places[0].bytes);
    assert_ptr_equal(places[3].bytes, payload + 7);
    assert_int_equal(mem_allocation_count(), allocations);
    arena_deinit(&arena);
    catalog_destroy(catalog);
}

static void borrows_valid_text_and_cuts_between_characters(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load_schema(
        catalog, MANIFEST_OF(DATA("a", "AnsiString", "") DATA("w", "UnicodeString", "")));
    char room[4];
    struct scratch scratch = {room, sizeof room};
    struct field_place narrow = {(const uint8_t *)"caf\xC3\xA9", 5};
    assert_ptr_equal(field_read(&schema->fields[0], narrow, &scratch).text, narrow.bytes);
    assert_int_equal(scratch.left, 4);

    struct field_place euros = {(const uint8_t *)"\xAC\x20\xAC\x20", 4};
    struct value text = field_read(&schema->fields[1], euros, &scratch);
    assert_int_equal(text.length, 3);
    assert_memory_equal(text.text, "\xE2\x82\xAC", 3);
    assert_int_equal(field_read(&schema->fields[1], euros, &scratch).length, 0);
    catalog_destroy(catalog);
}

static void gives_up_on_far_more_steps_than_bytes(void **state)
{
    (void)state;
    struct buffer members = {0};
    for (int i = 0; i < 1000; i++) {
        buffer_append_text(&members, "<struct name='empty'/>");
    }
    struct buffer manifest = {0};
    buffer_printf(&manifest, MANIFEST_OF("<struct name='s' count='60000'>%s" LAST "</struct>"),
                  members.data);
    struct catalog *catalog = fixture_catalog();
    static const uint8_t payload[60000];
    assert_string_equal(fixture_decode(load_schema(catalog, manifest.data), 8,
                                       cursor_over(payload, sizeof payload)),
                        "s=-");
    catalog_destroy(catalog);
    buffer_deinit(&manifest);
    buffer_deinit(&members);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(decodes, decode_cases),
        UNIT_ROWS(locates_parts_of_fields, part_cases),
        UNIT_TEST(locates_fields_in_any_order_without_allocating),
        UNIT_TEST(borrows_valid_text_and_cuts_between_characters),
        UNIT_TEST(gives_up_on_far_more_steps_than_bytes),
    };
    return UNIT_RUN(tests);
}
