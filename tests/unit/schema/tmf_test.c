#include "schema/tmf.h"

#include "base/buffer.h"
#include "fixture.h"

#define HEAD "// PDB: demo.pdb\r\n" TEST_GUID " demo // SRC=io.c MJ= MN=\r\n"
#define TMF(format, arguments)                                                         \
    HEAD "#typev io_c42 10 \"" format "\" //   LEVEL=TRACE_LEVEL_ERROR FUNC=lo%ad\r\n" \
         "{\r\n" arguments "}\r\n"

static const struct schema *find(struct catalog *catalog)
{
    struct event event = fixture_event(&test_guid, 10);
    event.kind = EVENT_KIND_WPP;
    return catalog_find(catalog, &event);
}

static bool try_text(struct catalog *catalog, const char *text, size_t length, struct error *err)
{
    fixture_write("test.tmf", text, length);
    return catalog_load_tmf(catalog, "test.tmf", err);
}

static const char with_maps[] =
    TMF("%10!s! %11!s! %12!s!",
        "on, ItemListByte(off,on) -- 10\nset, ItemSetByte(A, B,C) -- 11\n"
        "state, ItemEnum(_STATE) -- 12\n") "#enumv _STATE\n{\nBusy,0x2\nGone,-1\n}\n";

static const struct message_case {
    const char *name;
    const char *text;
    struct cursor payload;
    const char *fields;
    const char *message;
} message_cases[] = {
    {"numbers and strings",
     TMF("%0read %10!d! from %11!s!", "count, ItemLong -- 10\npath, ItemWString -- 11\n"),
     BYTES("\xFF\xFF\xFF\xFFx\0\0\0"), "count=-1 path=x", "read -1 from x"},
    {"expressions and repeats",
     TMF("%10!02x!%11%12!s!",
         "f(a, b)->c--, ItemUChar -- 10\nn, ItemPString -- 11\nn, ItemNTSTATUS -- 12\n"),
     BYTES("\xA\2\0hi\x22\0\0\xC0"), "Arg10=10 n=hi Arg12=0xC0000022", "0ahi0xC0000022"},
    {"addresses", TMF("%10!s!:%11!s!", "ip, ItemIPAddr -- 10\nport, ItemPort -- 11\n"),
     BYTES("\xA\0\0\5\1\xBB"), "ip=10.0.0.5 port=443", "10.0.0.5:443"},
    {"lists, sets and enums", with_maps, BYTES("\1\5\xFF\xFF\xFF\xFF"),
     "on=1(on) set=5(A|C) state=4294967295(Gone)", "on A|C Gone"},
    {"what printf would obey", TMF("%0 %!FUNC!: \"%n%s\" // 5%% %!NO! %3 %10!d! %", ""), BYTES(""),
     "", "lo%ad: \"%n%s\" // 5% %!NO! %3 %10!d! %"},
    {"an unknown type", TMF("%10!u!", "a, ItemUChar -- 10\nb, ItemNew -- 11\nc, ItemUChar -- 12\n"),
     BYTES("\1\2\3"), "a=1 !b +2", "1"},
};

static void reads_a_message(void **state)
{
    const struct message_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    struct error err;
    assert_string_equal(try_text(catalog, row->text, strlen(row->text), &err) ? "" : err.message,
                        "");
    const struct schema *schema = find(catalog);
    assert_string_equal(fixture_walk(schema, row->payload), row->fields);
    assert_string_equal(fixture_message(schema, row->payload), row->message);
    assert_string_equal(schema->name, "io_c42");
    assert_int_equal(schema->level, 2);
    assert_string_equal(catalog_provider_name(catalog, &test_guid), "demo/io.c");
    catalog_destroy(catalog);
}

static const struct error_case {
    const char *name;
    const char *text;
    const char *message;
} error_cases[] = {
    {"empty", "", "test.tmf: not a TMF file"},
    {"other text", "\nhello", "test.tmf:2: expected a message GUID"},
    {"no GUID", "#typev a 10 \"x\"\n{\n}", "test.tmf:1: no line with a message GUID"},
    {"number", HEAD "#typev a 65536 \"x\"", "test.tmf:3: expected a name, a number"},
    {"quote", HEAD "#typev a 10 \"x", "test.tmf:3: expected a name, a number"},
    {"no block", HEAD "#typev a 10 \"x\"\nb", "test.tmf:4: expected '{'"},
    {"open block", HEAD "#typev a 10 \"x\"\n{\n", "test.tmf:4: the file ends before '}'"},
    {"order", TMF("", "a, ItemLong -- 11\n"), "test.tmf:5: expected an argument"},
    {"enumerator", "#enumv E\n{\nA\n}", "test.tmf:3: expected an enumerator"},
};

static void names_the_place_and_cause(void **state)
{
    const struct error_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    struct error err;
    assert_false(try_text(catalog, row->text, strlen(row->text), &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    unit_assert_contains(err.message, row->message);
    catalog_destroy(catalog);
}

static void refuses_what_is_over_a_limit(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct error err;
    struct buffer text = {0};
    buffer_append_text(&text, HEAD "#typev a 10 \"x\"\n{\n");
    for (int i = 0; i <= TMF_MAX_ARGUMENTS; i++) {
        buffer_printf(&text, "a, ItemLong -- %d\n", 10 + i);
    }
    assert_false(try_text(catalog, text.data, text.length, &err));
    assert_string_equal(err.message, "test.tmf:95: more than 90 arguments");
    buffer_truncate(&text, 0);
    buffer_printf(&text, "%0*d", TMF_MAX_LINE_BYTES + 1, 0);
    assert_false(try_text(catalog, text.data, text.length, &err));
    assert_string_equal(err.message, "test.tmf:1: the line is longer than 65536 bytes");
    buffer_deinit(&text);
    catalog_destroy(catalog);
}

static void bounds_what_a_file_grows_into(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct error err;
    struct buffer text = {0};
    buffer_append_text(&text, HEAD);
    for (int i = 0; i < 9000; i++) { /* Each message comes to 8 KiB. */
        buffer_append_text(&text, "#typev a 10 \"");
        for (int j = 0; j < 32; j++) {
            buffer_append_text(&text, "%!A!");
        }
        buffer_printf(&text, "\" // A=%0256d\n{\n}\n", 0);
    }
    assert_false(try_text(catalog, text.data, text.length, &err));
    unit_assert_contains(err.message, ": its schemas take more than 64 MiB");
    buffer_deinit(&text);
    catalog_destroy(catalog);
}

#define FOUR(text) text text text text

static void fills_in_the_first_names_of_a_message(void **state)
{
    (void)state;
    static const char text[] = HEAD "#typev a 10 \"" FOUR(FOUR("%!A!%!A!")) "%!A!\" // A=x\n{\n}\n";
    struct catalog *catalog = fixture_catalog();
    struct error err;
    assert_true(try_text(catalog, text, strlen(text), &err));
    assert_string_equal(fixture_message(find(catalog), CURSOR("")), FOUR(FOUR("xx")) "%!A!");
    catalog_destroy(catalog);
}

static void survives_a_cut_anywhere(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    for (size_t length = 0; length < sizeof with_maps; length++) {
        struct error err;
        assert_true(try_text(catalog, with_maps, length, &err) || err.kind == ERROR_KIND_USAGE);
    }
    catalog_destroy(catalog);
}

static bool try_to_load(struct catalog *catalog)
{
    struct error err;
    if (!catalog_load_tmf(catalog, "test.tmf", &err)) {
        assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        return false;
    }
    assert_int_equal(find(catalog)->fields[2].map->count, 2);
    return true;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    fixture_write("test.tmf", with_maps, strlen(with_maps));
    fixture_sweep(try_to_load);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reads_a_message, message_cases),
        UNIT_ROWS(names_the_place_and_cause, error_cases),
        UNIT_TEST(refuses_what_is_over_a_limit),
        UNIT_TEST(bounds_what_a_file_grows_into),
        UNIT_TEST(fills_in_the_first_names_of_a_message),
        UNIT_TEST(survives_a_cut_anywhere),
        UNIT_TEST(survives_each_failed_allocation),
    };
    return UNIT_RUN(tests);
}
