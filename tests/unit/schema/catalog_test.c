/* Schemas that traces carry in records of their own, and the order of all sources. */
#include "fixture.h"
#include "schema/host_details.h"
#include "schema/learnt.h"
#include "support/payload.h"

#define DISK_GUID "c7bde69a-e1e0-4177-b6ef-283ad1525271"

static const struct guid disk_guid = GUID_INIT(0xc7bde69a, 0xe1e0, 0x4177, 0xb6ef, 0x283ad1525271);
static const struct guid metadata_class =
    GUID_INIT(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

enum { STRUCT = 1, LENGTH_IN = 2, COUNT_IN = 4, MAX_PROPERTIES = 5 };

struct property {
    const char *name;
    uint16_t flags;
    uint16_t in_type;
    uint16_t out_type;
    uint16_t count;
    uint16_t length;
};

/* A TRACE_EVENT_INFO. */
struct info {
    uint8_t bytes[512];
    size_t size;
};

static void put_u16(uint8_t *at, size_t number)
{
    at[0] = (uint8_t)number;
    at[1] = (uint8_t)(number >> 8);
}

static void put_text(struct info *info, size_t offset_at, const char *text)
{
    put_u16(info->bytes + offset_at, info->size);
    do {
        info->bytes[info->size] = (uint8_t)*text;
        info->size += 2;
    } while (*text++ != '\0');
}

static struct info info_of(const struct guid *provider, uint16_t id,
                           const struct property *properties, size_t top_count)
{
    struct info info = {.size = 112 + 24 * MAX_PROPERTIES};
    memcpy(info.bytes, provider, sizeof *provider);
    put_u16(info.bytes + 32, id);
    info.bytes[36] = 4;
    info.bytes[37] = 1;
    info.bytes[40] = 0x30;
    put_text(&info, 52, "Embedded");
    put_text(&info, 68, "Task ");
    put_text(&info, 72, "Start ");
    put_u16(info.bytes + 104, top_count);
    for (size_t i = 0; i < MAX_PROPERTIES && properties[i].name != NULL; i++) {
        size_t at = 112 + 24 * i;
        put_u16(info.bytes + 100, i + 1);
        put_u16(info.bytes + at, properties[i].flags);
        put_text(&info, at + 4, properties[i].name);
        put_u16(info.bytes + at + 8, properties[i].in_type);
        put_u16(info.bytes + at + 10, properties[i].out_type);
        put_u16(info.bytes + at + 16, properties[i].count);
        put_u16(info.bytes + at + 18, properties[i].length);
    }
    return info;
}

static struct info info_with_field(const struct guid *provider, uint16_t id, const char *name)
{
    const struct property properties[MAX_PROPERTIES] = {{name, 0, 8, 0, 1, 4}};
    return info_of(provider, id, properties, 1);
}

static void observe_copy(struct catalog *catalog, struct event *event, const void *bytes,
                         size_t size)
{
    /* A block of the exact size, outside `mem`, lets the sanitizer see any read past the end. */
    uint8_t *copy = malloc(size == 0 ? 1 : size);
    assert_non_null(copy);
    memcpy(copy, bytes, size);
    event->payload = copy;
    event->payload_size = (uint32_t)size;
    catalog_observe(catalog, event);
    free(copy);
}

static void embed(struct catalog *catalog, uint16_t session, struct info info)
{
    struct event event = fixture_event(&metadata_class, 32);
    event.kind = EVENT_KIND_CLASSIC;
    event.opcode = 32;
    event.session = session;
    observe_copy(catalog, &event, info.bytes, info.size);
}

static void send_chunk(struct catalog *catalog, const struct guid *provider, uint32_t pid,
                       size_t index, size_t count, struct cursor text)
{
    static uint8_t payload[65000] = {1, 1, 0, 0x5B};
    put_u16(payload + 4, count);
    put_u16(payload + 6, index);
    memcpy(payload + 8, text.next, text.left);
    struct event event = fixture_event(provider, 65534);
    event.opcode = 254;
    event.pid = pid;
    observe_copy(catalog, &event, payload, 8 + text.left);
}

static void send_whole(struct catalog *catalog, uint32_t pid, const char *text)
{
    send_chunk(catalog, &test_guid, pid, 0, 1, cursor_over(text, strlen(text)));
}

static const char *field_of_process(struct catalog *catalog, uint32_t pid)
{
    struct event event = fixture_event(&test_guid, 1);
    event.pid = pid;
    return fixture_first_field(catalog, &event);
}

#define LAST               \
    {                      \
        "z", 0, 4, 0, 1, 1 \
    }

static const struct info_case {
    const char *name;
    struct property properties[MAX_PROPERTIES];
    size_t top_count;
    struct cursor payload;
    const char *fields; /* NULL if the schema is refused. */
} info_cases[] = {
    {"plain fields",
     {{"p", 0, 6, 22, 1, 2}, {"s", 0, 1, 1, 1, 0}, {"f", 0, 2, 1, 1, 3}, LAST},
     4,
     BYTES("\0\x50h\0\0\0ok\0\7"),
     "p=80 s=h f=ok z=7"},
    {"lengths and counts in fields",
     {{"n", 0, 4, 0, 1, 1},
      {"s", STRUCT | COUNT_IN, 3, 1, 0, 0},
      LAST,
      {"b", LENGTH_IN, 14, 0, 1, 0}},
     3,
     BYTES("\2wwxx\7"),
     "n=2 s=#4 z=7"},
    {"MOF text",
     {{"r", 0, 303, 0, 1, 0},
      {"c", 0, 306, 0, 2, 2},
      {"x", 0, 309, 0, 1, 0},
      {"e", 0, 305, 0, 1, 0}},
     4,
     BYTES("\0\2okh\0i\0\1\0\0\0xend"),
     "r=ok c=hi x=#1 e=end"},
    {"an unknown type", {LAST, {"u", 0, 999, 0, 1, 0}}, 2, BYTES("\7\7"), "z=7 u=-"},
    {"a struct in itself", {{"s", STRUCT, 0, 1, 1, 0}}, 1, BYTES(""), NULL},
    {"members past the end", {{"s", STRUCT, 1, 2, 1, 0}, LAST}, 1, BYTES(""), NULL},
    {"shared members",
     {{"s", STRUCT, 2, 1, 1, 0}, {"t", STRUCT, 2, 1, 1, 0}, LAST},
     2,
     BYTES(""),
     NULL},
    {"a length in a later field", {{"b", LENGTH_IN, 14, 0, 1, 1}, LAST}, 2, BYTES(""), NULL},
    {"a count in itself", {{"n", COUNT_IN, 4, 0, 0, 1}}, 1, BYTES(""), NULL},
    {"a length within an ended struct",
     {{"s", STRUCT, 2, 1, 1, 0}, {"b", LENGTH_IN, 14, 0, 1, 2}, LAST},
     2,
     BYTES(""),
     NULL},
    {"more top-level fields than fields", {LAST}, 2, BYTES(""), NULL},
};

static void reads_embedded_schemas(void **state)
{
    const struct info_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    struct event event = fixture_event(&test_guid, 1);
    assert_null(catalog_find(catalog, &event));
    embed(catalog, 0, info_of(&test_guid, 1, row->properties, row->top_count));
    const struct schema *schema = catalog_find(catalog, &event);
    assert_int_equal(catalog_refused_count(catalog), row->fields == NULL);
    if (row->fields == NULL) {
        assert_null(schema);
    } else {
        assert_string_equal(fixture_decode(schema, 8, row->payload), row->fields);
        assert_string_equal(schema->name, "Task/Start");
        assert_int_equal(schema->level, 4);
        assert_int_equal(schema->keywords, 0x30);
        assert_string_equal(catalog_provider_name(catalog, &test_guid), "Embedded");
    }
    catalog_destroy(catalog);
}

static void survives_damage_to_each_byte_of_a_schema(void **state)
{
    (void)state;
    static const uint8_t values[] = {0, 1, 2, 4, 0xFF};
    const struct info intact = info_of(&test_guid, 1, info_cases[1].properties, 3);
    struct catalog *catalog = fixture_catalog();
    struct event event = fixture_event(&test_guid, 1);
    embed(catalog, 0, intact);
    for (size_t at = 0; at < intact.size; at++) {
        for (size_t i = 0; i <= UNIT_COUNT(values); i++) {
            struct info info = intact;
            if (i < UNIT_COUNT(values)) {
                info.bytes[at] = values[i];
            } else {
                info.size = at;
            }
            embed(catalog, 0, info);
            fixture_decode(catalog_find(catalog, &event), 8, info_cases[1].payload);
        }
    }
    assert_true(catalog_refused_count(catalog) > 112);
    catalog_destroy(catalog);
}

static void keeps_the_schemas_of_each_trace_apart(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    embed(catalog, 0, info_with_field(&test_guid, 1, "old"));
    embed(catalog, 1, info_with_field(&test_guid, 1, "new"));
    uint64_t allocations = mem_allocation_count();
    embed(catalog, 1, info_with_field(&test_guid, 1, "new"));
    static const char *const expected[] = {"old", "new", "new"};
    struct event event = fixture_event(&test_guid, 1);
    for (event.session = 0; event.session < 3; event.session++) {
        assert_string_equal(fixture_first_field(catalog, &event), expected[event.session]);
    }
    event.version = 1;
    assert_null(catalog_find(catalog, &event));
    assert_int_equal(mem_allocation_count(), allocations);
    catalog_destroy(catalog);
}

static void follows_the_order_of_sources(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct event event = fixture_event(&disk_guid, 10);
    send_chunk(catalog, &disk_guid, 0, 0, 1,
               CURSOR(PROVIDER_OF(DISK_GUID, EVENT_OF(10, DATA("sent", "UInt8", "")))));
    fixture_load_manifest(catalog, PROVIDER_OF(DISK_GUID, "<events><event value='10'/></events>"));
    embed(catalog, 1, info_with_field(&disk_guid, 10, "elsewhere"));
    assert_string_equal(fixture_first_field(catalog, &event), "DiskNumber");
    embed(catalog, 0, info_with_field(&disk_guid, 10, "embedded"));
    assert_string_equal(fixture_first_field(catalog, &event), "embedded");
    fixture_load_manifest(catalog, PROVIDER_OF(DISK_GUID, EVENT_OF(10, DATA("user", "UInt8", ""))));
    assert_string_equal(fixture_first_field(catalog, &event), "user");
    assert_int_equal(catalog_refused_count(catalog), 0);
    catalog_destroy(catalog);
}

static void adds_to_kernel_classes_but_does_not_replace_them(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct guid guid;
    assert_true(catalog_find_provider(catalog, "kernel/TcpIp", &guid));
    struct event event = fixture_event(&guid, 10);
    event.kind = EVENT_KIND_CLASSIC;
    for (event.version = 2; event.version <= 3; event.version++) {
        struct info info = info_with_field(&test_guid, 0, "mof");
        memcpy(info.bytes + 16, &guid, sizeof guid);
        info.bytes[34] = (uint8_t)event.version;
        info.bytes[37] = 10;
        info.bytes[48] = 1;
        embed(catalog, 0, info);
        assert_string_equal(fixture_first_field(catalog, &event),
                            event.version == 2 ? "PID" : "mof");
    }
    catalog_destroy(catalog);
}

static void note_schema(void *context, const struct schema *schema)
{
    buffer_printf(context, "%d:%zu%s ", schema->id, schema->top_count,
                  schema->layout_unknown ? "?" : "");
}

static void visits_and_suggests_what_is_configured(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    fixture_load_manifest(
        catalog,
        PROVIDER_OF(
            DISK_GUID,
            EVENT_OF(11, DATA("user", "UInt8",
                              "")) "<events><event value='10'/><event value='99'/></events>"));
    embed(catalog, 0, info_with_field(&disk_guid, 50, "embedded"));
    struct buffer seen = {0};
    catalog_visit_schemas(catalog, &disk_guid, note_schema, &seen);
    assert_string_equal(seen.data, "11:1 99:0? 10:8 14:4 ");
    buffer_deinit(&seen);

    struct suggestion suggestion = suggestion_for("kernel/Proces");
    catalog_suggest_provider(catalog, &suggestion);
    assert_string_equal(suggestion.best, "kernel/Process");
    catalog_destroy(catalog);
}

static const char first_text[] = MANIFEST_OF(DATA("first", "UInt8", ""));
static const char second_text[] = MANIFEST_OF(DATA("second", "UInt8", ""));

static void send_half(struct catalog *catalog, uint32_t pid, size_t index, const char *text)
{
    size_t half = strlen(text) / 2;
    send_chunk(catalog, &test_guid, pid, index, 2,
               index == 0 ? cursor_over(text, half)
                          : cursor_over(text + half, strlen(text) - half));
}

static void joins_chunks_by_process(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    send_half(catalog, 1, 0, first_text);
    send_half(catalog, 2, 0, second_text);
    assert_string_equal(field_of_process(catalog, 1), "none");
    send_half(catalog, 1, 1, first_text);
    send_half(catalog, 2, 1, second_text);
    assert_string_equal(field_of_process(catalog, 1), "first");
    assert_string_equal(field_of_process(catalog, 2), "second");
    assert_string_equal(field_of_process(catalog, 3), "none");
    assert_string_equal(catalog_provider_name(catalog, &test_guid), "Test");

    size_t used = mem_used();
    send_whole(catalog, 2, first_text);
    assert_ptr_equal(field_of_process(catalog, 2), field_of_process(catalog, 1));
    assert_int_equal(mem_used(), used);
    assert_int_equal(catalog_refused_count(catalog), 0);
    catalog_destroy(catalog);
}

static void counts_each_broken_manifest_once(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    send_whole(catalog, 1, first_text);
    send_whole(catalog, 1, "<broken");
    assert_string_equal(field_of_process(catalog, 1), "none");
    assert_int_equal(catalog_refused_count(catalog), 1);
    send_whole(catalog, 1, PROVIDER_OF(DISK_GUID, EVENT_OF(1, "")));
    assert_int_equal(catalog_refused_count(catalog), 2);
    send_chunk(catalog, &test_guid, 1, 1, 3, CURSOR("no start"));
    send_chunk(catalog, &test_guid, 1, 2, 3, CURSOR("no start"));
    assert_int_equal(catalog_refused_count(catalog), 3);
    send_chunk(catalog, &test_guid, 1, 0, 0, CURSOR("no chunks"));
    assert_int_equal(catalog_refused_count(catalog), 4);
    send_half(catalog, 1, 0, first_text);
    send_whole(catalog, 1, second_text);
    assert_int_equal(catalog_refused_count(catalog), 5);
    assert_string_equal(field_of_process(catalog, 1), "second");
    catalog_destroy(catalog);
}

static void bounds_unfinished_manifests(void **state)
{
    (void)state;
    static char spaces[60000];
    memset(spaces, ' ', sizeof spaces);
    struct catalog *catalog = fixture_catalog();
    send_chunk(catalog, &test_guid, 1, 0, 20, CURSOR(first_text));
    for (size_t i = 1; i < 20; i++) {
        send_chunk(catalog, &test_guid, 1, i, 20, cursor_over(spaces, sizeof spaces));
    }
    assert_string_equal(field_of_process(catalog, 1), "none");
    assert_int_equal(catalog_refused_count(catalog), 1);

    for (uint32_t pid = 0; pid < EVENT_SOURCE_MAX_PARTIAL + 10; pid++) {
        send_half(catalog, pid, 0, first_text);
    }
    assert_int_equal(catalog_refused_count(catalog), 11);

    size_t used = mem_used();
    for (size_t i = 0; i < 500; i++) {
        send_chunk(catalog, &test_guid, (uint32_t)(i / 10), i % 10, 20,
                   cursor_over(spaces, sizeof spaces));
    }
    assert_true(mem_used() - used < (size_t)EVENT_SOURCE_MAX_PARTIAL_BYTES / 2 * 3);
    catalog_destroy(catalog);
}

static void bounds_manifests_and_their_senders(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    for (uint32_t pid = 0; pid <= EVENT_SOURCE_MAX_MANIFESTS / 2; pid++) {
        char text[512];
        (void)snprintf(text, sizeof text, MANIFEST_OF(DATA("f%u", "UInt8", "")), (unsigned)pid);
        send_whole(catalog, pid, text);
    }
    assert_string_equal(field_of_process(catalog, EVENT_SOURCE_MAX_MANIFESTS / 2), "none");
    assert_int_equal(catalog_refused_count(catalog), 1);
    static const char other[] = PROVIDER_OF("c7bde69a-e1e0-4177-b6ef-283ad1525271", "");
    send_chunk(catalog, &disk_guid, 1, 0, 1, CURSOR(other));
    assert_int_equal(catalog_refused_count(catalog), 1);

    for (uint32_t i = 0; i < EVENT_SOURCE_MAX_SENDERS; i++) {
        send_whole(catalog, 1000 + i, MANIFEST_OF(DATA("f0", "UInt8", "")));
        assert_string_equal(field_of_process(catalog, 7), "f7");
    }
    assert_string_equal(field_of_process(catalog, 8), "none");
    catalog_destroy(catalog);
}

static bool try_to_learn(struct catalog *catalog)
{
    embed(catalog, 0, info_with_field(&disk_guid, 50, "embedded"));
    send_half(catalog, 1, 0, first_text);
    send_half(catalog, 1, 1, first_text);
    struct event event = fixture_event(&disk_guid, 50);
    bool ok = strcmp(fixture_first_field(catalog, &event), "embedded") == 0 &&
              strcmp(field_of_process(catalog, 1), "first") == 0;
    assert_true(ok || catalog_refused_count(catalog) > 0);
    return ok;
}

static int host_visits;

static bool find_on_host(const char *name, struct guid *guid)
{
    *guid = test_guid;
    return strcmp(name, "Embedded") == 0;
}

static bool visit_on_host(const struct guid *provider, schema_host_visitor *visit, void *context)
{
    struct info info = info_with_field(provider, 1, "Installed");
    host_visits++;
    return visit(context, cursor_over(info.bytes, 50)) &&
           visit(context, cursor_over(info.bytes, info.size));
}

static const struct schema_host host = {find_on_host, visit_on_host};

static void keep_schema(void *context, const struct schema *schema)
{
    *(const struct schema **)context = schema;
}

static void loads_what_the_host_has_installed(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct guid guid;
    struct error err;
    assert_false(catalog_find_installed(catalog, "Embedded", &guid));
    catalog_set_host(catalog, &host);
    assert_true(catalog_find_installed(catalog, "Embedded", &guid));
    assert_false(catalog_describes_provider(catalog, &guid));

    host_visits = 0;
    assert_true(catalog_load_installed(catalog, &guid, &err));
    assert_true(catalog_load_installed(catalog, &guid, &err));
    assert_int_equal(host_visits, 1);
    assert_int_equal(catalog_refused_count(catalog), 1);
    assert_true(catalog_describes_provider(catalog, &guid));
    const struct schema *schema = NULL;
    catalog_visit_schemas(catalog, &guid, keep_schema, &schema);
    assert_non_null(schema);
    assert_int_equal(schema->level, 4);
    assert_int_equal(schema->keywords, 0x30);
    catalog_destroy(catalog);
}

static void puts_the_host_between_the_user_and_the_tables(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct event disk = fixture_event(&disk_guid, 10);
    struct event test = fixture_event(&test_guid, 1);
    struct info info = info_with_field(&test_guid, 1, "Installed");
    assert_non_null(catalog_find(catalog, &disk));
    assert_true(catalog_lacks_host_schema(catalog, &disk));
    catalog_add_host_schema(catalog, &disk, cursor_over(info.bytes, info.size));
    assert_false(catalog_lacks_host_schema(catalog, &disk));
    assert_string_equal(fixture_first_field(catalog, &disk), "Installed");

    fixture_load_manifest(catalog, MANIFEST_OF(DATA("User", "UInt32", "")));
    assert_false(catalog_lacks_host_schema(catalog, &test));
    catalog_add_host_schema(catalog, &test, cursor_over(info.bytes, info.size));
    assert_string_equal(fixture_first_field(catalog, &test), "User");
    catalog_destroy(catalog);
}

static void can_ignore_embedded_schemas(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct event event = fixture_event(&test_guid, 1);
    catalog_ignore_embedded(catalog);
    embed(catalog, 0, info_with_field(&test_guid, 1, "Forged"));
    assert_null(catalog_find(catalog, &event));
    catalog_destroy(catalog);
}

static bool try_to_load_installed(struct catalog *catalog)
{
    struct error err;
    catalog_set_host(catalog, &host);
    return catalog_load_installed(catalog, &test_guid, &err);
}

static void read_terms(const struct guid *provider, enum schema_term_kind kind, struct buffer *out)
{
    (void)provider, (void)kind;
    payload_append(out, PAYLOAD(PUT_U64(1), PUT_U64(24), PUT_U64(16), PUT_UTF16("Own")), 0);
}

static void count_own(void *count, const struct schema_term *term)
{
    *(size_t *)count += strcmp(term->name, "Own") == 0 && term->value == 16;
}

static bool try_to_load_details(struct catalog *catalog)
{
    size_t count = 0;
    catalog_set_host(catalog, &host);
    if (!host_details_load(catalog, &(struct host_details){.read_terms = read_terms}, &test_guid,
                           "Name") ||
        !catalog_visit_terms(catalog, &test_guid, SCHEMA_TERM_LEVEL, count_own, &count)) {
        return false;
    }
    struct event event = fixture_event(&test_guid, 1);
    assert_string_equal(fixture_first_field(catalog, &event), "Installed");
    assert_int_equal(count, 1);
    return true;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    fixture_sweep(try_to_learn);
    fixture_sweep(try_to_load_installed);
    fixture_sweep(try_to_load_details);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reads_embedded_schemas, info_cases),
        UNIT_TEST(survives_damage_to_each_byte_of_a_schema),
        UNIT_TEST(keeps_the_schemas_of_each_trace_apart),
        UNIT_TEST(follows_the_order_of_sources),
        UNIT_TEST(adds_to_kernel_classes_but_does_not_replace_them),
        UNIT_TEST(visits_and_suggests_what_is_configured),
        UNIT_TEST(loads_what_the_host_has_installed),
        UNIT_TEST(puts_the_host_between_the_user_and_the_tables),
        UNIT_TEST(can_ignore_embedded_schemas),
        UNIT_TEST(joins_chunks_by_process),
        UNIT_TEST(counts_each_broken_manifest_once),
        UNIT_TEST(bounds_unfinished_manifests),
        UNIT_TEST(bounds_manifests_and_their_senders),
        UNIT_TEST(survives_each_failed_allocation),
    };
    return UNIT_RUN(tests);
}
