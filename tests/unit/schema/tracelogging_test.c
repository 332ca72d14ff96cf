#include "fixture.h"
#include "schema/learnt.h"

struct logged {
    struct event event;
    uint8_t items[8192];
};

/* Appends an extended item whose data is a u16 size and then `body`. */
static void add_item(struct logged *logged, uint8_t type, struct cursor body)
{
    size_t size = 2 + body.left;
    size_t total = 8 + (size + 7) / 8 * 8;
    const uint8_t low = (uint8_t)size;
    const uint8_t high = (uint8_t)(size >> 8);
    const uint8_t header[] = {
        (uint8_t)total, (uint8_t)(total >> 8), type, 0, 0, 0, low, high, low, high};
    uint8_t *item = logged->items + logged->event.extended_size;
    memcpy(item, header, sizeof header);
    memcpy(item + sizeof header, body.next, body.left);
    logged->event.extended = logged->items;
    logged->event.extended_size += (uint32_t)total;
}

static const struct schema *find(struct catalog *catalog, const struct guid *provider,
                                 struct cursor metadata)
{
    struct logged logged = {.event = fixture_event(provider, 0)};
    logged.event.kind = EVENT_KIND_TRACELOGGING;
    add_item(&logged, EVENT_EXTENDED_METADATA, metadata);
    catalog_observe(catalog, &logged.event);
    return catalog_find(catalog, &logged.event);
}

#define NAMED "\0E\0"
#define LAST "z\0\4"

static const struct decode_case {
    const char *name;
    struct cursor metadata;
    struct cursor payload;
    const char *fields;
} decode_cases[] = {
    {"no fields", BYTES(NAMED), BYTES(""), ""},
    {"tags", BYTES("\x81\x82\3E\0n\0\x84\x80\x81\1" LAST), BYTES("\1\7"), "n=1 z=7"},
    {"out-types", BYTES(NAMED "b\0\x84\3p\0\x86\7i\0\x88\x08x\0\x88\4t\0\x89\x10"),
     BYTES("\1\0\x50\x7F\0\0\1\x10\0\0\0\0\x80\x3E\xD5\xDE\xB1\x9D\1"),
     "b=true p=80 i=127.0.0.1 x=16 t=1970-01-01T00:00:00.0000000Z"},
    {"counted text is counted in bytes", BYTES(NAMED "w\0\x16n\0\x17" LAST),
     BYTES("\4\0h\0i\0\2\0ok\7"), "w=hi n=ok z=7"},
    {"characters", BYTES(NAMED "c\0\x84\2w\0\xC6\2f\0\xA4\2\3\0" LAST), BYTES("x\2\0h\0i\0ok\0\7"),
     "c=x w=hi f=ok z=7"},
    {"binary", BYTES(NAMED "b\0\x0Es\0\x8E\x0A" LAST), BYTES("\1\0x\x08\0\2\0\0\x50\x0A\0\0\5\7"),
     "b=#1 s=10.0.0.5:80 z=7"},
    {"arrays", BYTES(NAMED "v\0\x42k\0\x26\2\0" LAST), BYTES("\2\0x\0yy\0wwxx\7"), "v=#5 k=#4 z=7"},
    {"a custom type", BYTES(NAMED "c\0\xEE\5\2\0\xFF\xFF" LAST), BYTES("\3\0xyz\7"), "c=#3 z=7"},
    {"structs", BYTES(NAMED "s\0\xD8\2t\0\x98\1u\0\2v\0\4" LAST), BYTES("\2\0x\0\1yy\0\2\7"),
     "s=#7 z=7"},
    {"an unknown type hides later fields only", BYTES(NAMED "n\0\4u\0\x1F" LAST), BYTES("\1\2\3"),
     "n=1 u=- z=-"},
    {"names are repaired", BYTES(NAMED "\xFF\0\4"), BYTES("\1"), "\xEF\xBF\xBD=1"},
};

static void decodes(void **state)
{
    const struct decode_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = find(catalog, &test_guid, row->metadata);
    assert_string_equal(fixture_decode(schema, 8, row->payload), row->fields);
    assert_string_equal(schema->name, "E");
    assert_int_equal(schema->kind, EVENT_KIND_TRACELOGGING);

    for (size_t size = 0; size < row->metadata.left; size++) {
        uint64_t refused = catalog_refused_count(catalog);
        schema = find(catalog, &test_guid, cursor_over(row->metadata.next, size));
        assert_int_equal(catalog_refused_count(catalog), refused + (schema == NULL));
        if (schema != NULL) {
            fixture_decode(schema, 8, row->payload);
        }
    }
    catalog_destroy(catalog);
}

static void keeps_one_schema_for_each_metadata_and_provider(void **state)
{
    (void)state;
    struct guid other = test_guid;
    other.bytes[15]++;
    struct catalog *catalog = fixture_catalog();
    const struct schema *narrow = find(catalog, &test_guid, CURSOR(NAMED "n\0\4"));
    const struct schema *wide = find(catalog, &test_guid, CURSOR(NAMED "n\0\6"));
    const struct schema *foreign = find(catalog, &other, CURSOR(NAMED "n\0\4"));
    assert_null(find(catalog, &test_guid, CURSOR(NAMED "cut")));
    assert_string_equal(fixture_decode(narrow, 8, CURSOR("\1\1")), "n=1");
    assert_string_equal(fixture_decode(wide, 8, CURSOR("\1\1")), "n=257");
    assert_true(guid_equal(&foreign->provider, &other));

    uint64_t allocations = mem_allocation_count();
    for (int i = 0; i < 3; i++) {
        assert_ptr_equal(find(catalog, &test_guid, CURSOR(NAMED "n\0\4")), narrow);
        assert_ptr_equal(find(catalog, &test_guid, CURSOR(NAMED "n\0\6")), wide);
        assert_ptr_equal(find(catalog, &other, CURSOR(NAMED "n\0\4")), foreign);
        assert_null(find(catalog, &test_guid, CURSOR(NAMED "cut")));
    }
    assert_int_equal(mem_allocation_count(), allocations);
    assert_int_equal(catalog_refused_count(catalog), 1);
    catalog_destroy(catalog);
}

/* Metadata with a numbered name and `count` times the same field. */
static const struct schema *find_repeated(struct catalog *catalog, const struct guid *provider,
                                          size_t number, struct cursor field, size_t count)
{
    char metadata[8000] = "";
    size_t size = 2 + (size_t)snprintf(metadata + 1, 32, "%zu", number);
    for (size_t i = 0; i < count; i++, size += field.left) {
        memcpy(metadata + size, field.next, field.left);
    }
    memcpy(metadata + size, LAST, sizeof LAST);
    return find(catalog, provider, cursor_over(metadata, size + 3));
}

static void bounds_fields_and_depth(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    assert_non_null(find_repeated(catalog, &test_guid, 0, CURSOR(LAST), SCHEMA_MAX_FIELDS - 1));
    assert_null(find_repeated(catalog, &test_guid, 0, CURSOR(LAST), SCHEMA_MAX_FIELDS));
    assert_non_null(find_repeated(catalog, &test_guid, 0, CURSOR("s\0\x98\1"), SCHEMA_MAX_DEPTH));
    assert_null(find_repeated(catalog, &test_guid, 0, CURSOR("s\0\x98\1"), SCHEMA_MAX_DEPTH + 1));
    assert_int_equal(catalog_refused_count(catalog), 2);
    catalog_destroy(catalog);
}

static size_t count_accepted(struct catalog *catalog, const struct guid *provider, size_t fields)
{
    size_t count = 0;
    while (count <= SCHEMA_STORE_MAX_COUNT &&
           find_repeated(catalog, provider, count, CURSOR(LAST), fields) != NULL) {
        count++;
    }
    return count;
}

static void bounds_count_and_bytes_and_gives_a_provider_half(void **state)
{
    (void)state;
    for (size_t fields = 0; fields <= 1000; fields += 1000) {
        struct catalog *catalog = fixture_catalog();
        size_t used = mem_used();
        size_t count = count_accepted(catalog, &test_guid, fields);
        assert_true(fields == 0 ? count == 4096 : count > 10 && count < 500);
        assert_in_range(count_accepted(catalog, &(struct guid){{1}}, fields), count - 1, count);
        assert_int_equal(count_accepted(catalog, &(struct guid){{2}}, fields), 0);
        assert_true(mem_used() - used < (size_t)SCHEMA_STORE_MAX_BYTES / 8 * 9);
        assert_int_equal(catalog_refused_count(catalog), 3);
        assert_non_null(find_repeated(catalog, &test_guid, 0, CURSOR(LAST), fields));
        catalog_destroy(catalog);
    }
}

static const char *name_after(struct catalog *catalog, const struct guid *provider,
                              struct cursor traits)
{
    struct logged logged = {.event = fixture_event(provider, 1)};
    add_item(&logged, EVENT_EXTENDED_PROVIDER_TRAITS, traits);
    catalog_observe(catalog, &logged.event);
    return catalog_provider_name(catalog, provider);
}

static void learns_provider_names_from_traits(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct guid guid;
    assert_null(name_after(catalog, &test_guid, CURSOR("unended")));
    assert_string_equal(name_after(catalog, &test_guid, CURSOR("My\xFF\0more")), "My\xEF\xBF\xBD");
    assert_string_equal(name_after(catalog, &test_guid, CURSOR("Other\0")), "My\xEF\xBF\xBD");
    assert_true(catalog_find_provider(catalog, "kernel/Image", &guid));
    assert_string_equal(name_after(catalog, &guid, CURSOR("Forged\0")), "kernel/Image");
    assert_false(catalog_find_provider(catalog, "Forged", &guid));

    for (uint32_t i = 1; i < LEARNT_MAX_NAMES; i++) {
        memcpy(guid.bytes, &i, sizeof i);
        assert_int_equal(name_after(catalog, &guid, CURSOR("N\0")) == NULL,
                         i == LEARNT_MAX_NAMES - 1);
    }
    assert_int_equal(catalog_refused_count(catalog), 1);
    catalog_destroy(catalog);
}

/* Two published pairs, and one from Python's hashlib. */
static const struct guid_case {
    const char *name;
    const char *guid;
} guid_cases[] = {
    {"System.Runtime", "49592c0f-5a05-516d-aa4b-a64e02026c89"},
    {"MyCompany.MyComponent", "ce5fa4ea-ab00-5402-8b76-9f76ac858fb5"},
    {"\xC3\x89\xE2\x82\xAC\xF0\x9F\x98\x80", "5930fe6f-8f6e-59dc-8ab8-385cdce59c13"},
};

static void derives_a_guid_from_a_name(void **state)
{
    const struct guid_case *row = *state;
    struct guid guid = catalog_guid_from_name(row->name);
    char text[GUID_TEXT_SIZE];
    assert_string_equal(guid_format(&guid, text), row->guid);
}

static bool try_to_find(struct catalog *catalog)
{
    const struct schema *schema = find(catalog, &test_guid, CURSOR(NAMED "s\0\x98\1u\0\2" LAST));
    assert_true(schema != NULL || catalog_refused_count(catalog) > 0);
    return schema != NULL;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    fixture_sweep(try_to_find);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(decodes, decode_cases),
        UNIT_TEST(keeps_one_schema_for_each_metadata_and_provider),
        UNIT_TEST(bounds_fields_and_depth),
        UNIT_TEST(bounds_count_and_bytes_and_gives_a_provider_half),
        UNIT_TEST(learns_provider_names_from_traits),
        UNIT_ROWS(derives_a_guid_from_a_name, guid_cases),
        UNIT_TEST(survives_each_failed_allocation),
    };
    return UNIT_RUN(tests);
}
