#include "schema/message.h"

#include "fixture.h"

#define MAPS                                                                             \
    "<maps><valueMap name='Kind'><map value='0x2' message='$(string.two)'/>"             \
    "<map value='1' message='One'/><map value='3' message='$(string.absent)'/>"          \
    "<map value='0xFF' message='Minus'/></valueMap>"                                     \
    "<bitMap name='Mode'><map value='4' message='Exec'/><map value='1' message='Read'/>" \
    "<map value='0' message='None'/></bitMap></maps>"
#define STRINGS(culture, two)                                                          \
    "<resources culture='" culture "'><stringTable><string id='two' value='" two "'/>" \
    "</stringTable></resources>"
#define DOCUMENT(body)                                                                \
    "<m>" PROVIDER_OF(TEST_GUID, MAPS body) "<localization>" STRINGS("de-DE", "Zwei") \
        STRINGS("en-US", "Two") STRINGS("fr-FR", "Deux") "</localization></m>"
#define WITH(fields) DOCUMENT(EVENT_OF(1, fields))
#define U8(name) DATA(name, "UInt8", "")
#define PAIRS \
    U8("n") "<struct name='s' count='n'>" U8("m") DATA("v", "UInt8", "count='m'") "</struct>"

static const struct schema *load(struct catalog *catalog, const char *manifest)
{
    fixture_load_manifest(catalog, manifest);
    struct event event = fixture_event(&test_guid, 1);
    return catalog_find(catalog, &event);
}

static const struct walk_case {
    const char *name;
    const char *manifest;
    struct cursor payload;
    const char *expected;
} walk_cases[] = {
    {"hex",
     WITH(DATA("a", "HexInt32", "") DATA("b", "Int32", "outType='win:HResult'")
              DATA("c", "Pointer", "") DATA("d", "Int8", "")),
     BYTES("\x1F\0\0\0\5\0\7\x80\0\1\0\0\0\0\0\0\xFF"), "a=0x1F b=0x80070005 c=0x100 d=-1"},
    {"arrays in an array of structs", WITH(PAIRS U8("z")), BYTES("\2\1\7\2\x8\x9\5"),
     "n=2 s=[{m=1 v=[7]} {m=2 v=[8 9]}] z=5"},
    {"an empty array", WITH(PAIRS U8("z")), BYTES("\0\5"), "n=0 s=[] z=5"},
    {"cut inside a struct", WITH(PAIRS U8("z")), BYTES("\2\1\7\2\x8"),
     "n=2 s=[{m=1 v=[7]} {m=2 v=[8]}] !v"},
    {"cut inside a number", WITH(U8("a") DATA("b", "UInt32", "")), BYTES("\1\2\3"), "a=1 !b +2"},
    {"a count beyond the end", WITH(DATA("a", "CountedAnsiString", "")), BYTES("\5\0xy"), " !a +4"},
    {"spare bytes", WITH(U8("a")), BYTES("\1\2\3"), "a=1 +2"},
    {"strings", WITH(DATA("a", "UnicodeString", "count='2'")), BYTES("x\0\0\0\xE9\0\0\0"),
     "a=[x \xC3\xA9]"},
    {"a bad value hides no other",
     WITH(DATA("a", "Binary", "length='4' outType='win:SocketAddress'") DATA("t", "FILETIME", "")
              DATA("b", "Binary", "length='2'") U8("z")),
     BYTES("\x63\0\1\2\0\0\0\0\0\0\0\0\0\xAB\7"), "a=0x63000102 t= b=0x00AB z=7"},
    {"a value map", WITH(DATA("k", "Int8", "map='Kind' count='5'")), BYTES("\1\2\3\4\xFF"),
     "k=[1(One) 2(Two) 3 4 -1(Minus)]"},
    {"a bit map", WITH(DATA("k", "UInt8", "map='Mode' count='4'")), BYTES("\0\5\x13\2"),
     "k=[0(None) 5(Read|Exec) 19(Read|0x12) 2]"},
    {"an undeclared map", WITH(DATA("k", "UInt8", "map='Other'")), BYTES("\1"), "k=1"},
    {"a UserData template", WITH(U8("a") "<UserData><E xmlns='x'><A>%1</A></E></UserData>"),
     BYTES("\1"), "a=1"},
};

static void reports_every_field(void **state)
{
    const struct walk_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load(catalog, row->manifest);
    assert_string_equal(fixture_walk(schema, row->payload), row->expected);
    for (size_t size = 0; size < row->payload.left; size++) {
        fixture_walk(schema, cursor_over(row->payload.next, size)); /* It checks itself. */
    }
    catalog_destroy(catalog);
}

static void bounds_elements_that_take_no_bytes(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load(
        catalog, WITH(DATA("n", "UInt32", "") "<struct name='s' count='n'>"
                                              "<struct name='t' count='n'/></struct>" U8("z")));
    const char *text = fixture_walk(schema, CURSOR("\xFF\xFF\xFF\xFF\7"));
    unit_assert_contains(text, "{} {}]}] z=7");
    assert_true(strlen(text) < 1000);
    catalog_destroy(catalog);
}

#define SAYING(message, fields)                                               \
    DOCUMENT("<templates><template tid='t'>" fields "</template></templates>" \
             "<events><event value='1' template='t' message='" message "'/></events>")
#define NUMBER DATA("a", "Int16", "")
#define TEXT DATA("s", "AnsiString", "")

static const struct walk_case message_cases[] = {
    {"from the string table", SAYING("$(string.two)", ""), BYTES(""), "Two"},
    {"any order", SAYING("%2 has %1, %2!", NUMBER TEXT), BYTES("\xFE\xFFx\0"), "x has -2, x!"},
    {"escapes", SAYING("a%nb%tc%%d%.%!%q%0e", ""), BYTES(""), "a\nb\tc%d.!%q"},
    {"a last percent sign", SAYING("5%", ""), BYTES(""), "5%"},
    {"formats", SAYING("%1!u! %1!#x! %1!06X! %1!04d! %1!4d!|%1!-4hd!|%1!p!", NUMBER),
     BYTES("\xFE\xFF"), "65534 0xfffe 00FFFE -002   -2|-2  |FFFE"},
    {"formats that do not suit", SAYING("%1!s! %2!x! %1!n! %2!*s!", NUMBER TEXT), BYTES("\7\0%1\0"),
     "7 %1 7!n! %1"},
    {"maps", SAYING("%1 %1!d!", DATA("k", "UInt8", "map='Kind'")), BYTES("\2"), "Two 2"},
    {"arrays and structs", SAYING("%2.", PAIRS), BYTES("\2\1\7\2\x8\x9"), "{1, 7}, {2, 8, 9}."},
    {"missing fields", SAYING("%1 %2!d! %99", NUMBER NUMBER), BYTES("\1\0\2"), "1 %2!d! %99"},
};

static void renders_the_message(void **state)
{
    const struct walk_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    assert_string_equal(fixture_message(load(catalog, row->manifest), row->payload), row->expected);
    catalog_destroy(catalog);
}

static void cuts_a_long_message_between_characters(void **state)
{
    (void)state;
    static uint8_t payload[60000];
    memset(payload, 0xFF, sizeof payload);
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load(catalog, SAYING("%1%1%1!99999999999s!", TEXT));
    const char *text = fixture_message(schema, cursor_over(payload, sizeof payload));
    assert_int_equal(strlen(text), MESSAGE_MAX_BYTES / 3 * 3);
    catalog_destroy(catalog);
}

static const char *chosen_for(struct catalog *catalog, uint16_t id, struct cursor payload)
{
    struct event event = fixture_event(&test_guid, id);
    event.payload = payload.next;
    event.payload_size = (uint32_t)payload.left;
    return fixture_first_field(catalog, &event);
}

static void prefers_the_layout_that_fits(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    fixture_load_manifest(catalog, MANIFEST_OF(DATA("two", "UInt16", "")));
    fixture_load_manifest(catalog, MANIFEST_OF(DATA("eight", "UInt64", "")));
    fixture_load_manifest(catalog, MANIFEST_OF(DATA("hidden", "Int32", "")));
    fixture_load_manifest(catalog, MANIFEST_OF(DATA("four", "UInt32", "")));
    assert_string_equal(chosen_for(catalog, 1, CURSOR("1234")), "four");
    assert_string_equal(chosen_for(catalog, 1, CURSOR("12345678")), "eight");
    assert_string_equal(chosen_for(catalog, 1, CURSOR("123")), "two");
    assert_string_equal(chosen_for(catalog, 1, CURSOR("123456789")), "four");
    assert_string_equal(chosen_for(catalog, 1, CURSOR("1")), "four");
    catalog_destroy(catalog);
}

static void inherits_texts_for_the_same_fields(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    load(catalog, SAYING("Is %1", DATA("k", "UInt8", "map='Kind'")));
    assert_string_equal(fixture_message(load(catalog, MANIFEST_OF(U8("k"))), CURSOR("\1")),
                        "Is One");
    assert_null(load(catalog, MANIFEST_OF(U8("other")))->message);
    catalog_destroy(catalog);
}

static void walks_a_tracelogging_event(void **state)
{
    (void)state;
    /* An array of structs with a struct inside, a byte shown as signed, and one shown in hex. */
    static const uint8_t item[] = {32,  0,    11,  0,   0,    0,    24,  0,   24,   0, 0,
                                   'E', 0,    'a', 0,   0xD8, 2,    'b', 0,   0x98, 1, 'c',
                                   0,   0x84, 17,  'd', 0,    0x84, 4,   'e', 0,    4};
    struct catalog *catalog = fixture_catalog();
    struct event event = fixture_event(&test_guid, 0);
    event.kind = EVENT_KIND_TRACELOGGING;
    event.extended = item;
    event.extended_size = sizeof item;
    assert_string_equal(fixture_walk(catalog_find(catalog, &event), CURSOR("\2\0\xFF\x1F\1\2\3")),
                        "a=[{b={c=-1} d=0x1F} {b={c=1} d=0x2}] e=3");
    catalog_destroy(catalog);
}

static void knows_a_plain_string(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    assert_string_equal(chosen_for(catalog, 0, CURSOR("h\0i\0\0\0")), "Message");
    assert_string_equal(chosen_for(catalog, 0, CURSOR("h\0\0\0i\0")), "none");
    assert_string_equal(chosen_for(catalog, 2, CURSOR("h\0i\0\0\0")), "none");
    catalog_destroy(catalog);
}

static const char named[] = DOCUMENT(
    "<channels><importChannel chid='sys' name='System'/><channel chid='c' name='Test/Debug'/>"
    "</channels><keywords><keyword name='Spare' mask='8'/><keyword name='Io' mask='2'/></keywords>"
    "<tasks><task name='Copy' value='300'><opcodes><opcode name='Go' value='11'/></opcodes></task>"
    "</tasks><templates><template tid='t'>" DATA(
        "k", "UInt8",
        "map='Kind'") "</template></templates><events>"
                      "<event value='1' task='Copy' opcode='Go' level='win:Error' channel='c' "
                      "keywords='Io' template='t' message='$(string.two)'/></events>");

static void list_term(void *context, const struct schema_term *term)
{
    buffer_printf(context, "%s=%u ", term->name, (unsigned)term->value);
}

static void count_provider(void *context, const struct guid *provider, const char *name)
{
    *(size_t *)context += guid_equal(provider, &test_guid) && strcmp(name, "Test") == 0;
}

static void keeps_names(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = load(catalog, named);
    assert_int_equal(schema->source, SCHEMA_SOURCE_MANIFEST);
    assert_int_equal(schema->task, 300);
    assert_string_equal(schema->task_name, "Copy");
    assert_string_equal(schema->opcode_name, "Go");
    assert_string_equal(schema->channel_name, "Test/Debug");
    assert_int_equal(schema->keyword_count, 1);

    struct buffer list = {0};
    for (unsigned kind = SCHEMA_TERM_KEYWORD; kind <= SCHEMA_TERM_CHANNEL; kind++) {
        assert_true(catalog_visit_terms(catalog, &test_guid, kind, list_term, &list));
    }
    assert_string_equal(list.data, "Io=2 Spare=8 Error=2 Copy=300 Go=11 System=8 Test/Debug=16 ");
    size_t count = 0;
    assert_true(catalog_visit_providers(catalog, count_provider, &count));
    assert_int_equal(count, 1);
    buffer_deinit(&list);
    catalog_destroy(catalog);
}

static bool try_names(struct catalog *catalog)
{
    struct error err;
    size_t count = 0;
    if (!catalog_load_manifests(catalog, "test.man", &err)) {
        assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        return false;
    }
    struct event event = fixture_event(&test_guid, 1);
    const struct schema *schema = catalog_find(catalog, &event);
    assert_string_equal(schema->message, "Two");
    assert_int_equal(schema->task, 300);
    assert_int_equal(schema->fields[0].map->count, 3);
    return catalog_visit_providers(catalog, count_provider, &count) && count == 1;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    fixture_write("test.man", named, strlen(named));
    fixture_sweep(try_names);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reports_every_field, walk_cases),
        UNIT_TEST(bounds_elements_that_take_no_bytes),
        UNIT_ROWS(renders_the_message, message_cases),
        UNIT_TEST(cuts_a_long_message_between_characters),
        UNIT_TEST(prefers_the_layout_that_fits),
        UNIT_TEST(inherits_texts_for_the_same_fields),
        UNIT_TEST(walks_a_tracelogging_event),
        UNIT_TEST(knows_a_plain_string),
        UNIT_TEST(keeps_names),
        UNIT_TEST(survives_each_failed_allocation),
    };
    return UNIT_RUN(tests);
}
