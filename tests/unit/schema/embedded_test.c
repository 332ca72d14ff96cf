/* The names, messages and maps that merging writes into a trace. */
#include "fixture.h"

static const struct guid metadata_class =
    GUID_INIT(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671);

enum { EVENT_INFO = 32, MAP_INFO = 33, MAP_VALUES = 1, MAP_BITS = 2 };

struct record {
    uint8_t bytes[256];
    size_t size;
    size_t base; /* Where offsets count from. */
};

/* A bar stands for a terminator. */
static void put_text(struct record *record, size_t offset_at, const char *text)
{
    record->bytes[offset_at] = (uint8_t)(record->size - record->base);
    do {
        record->bytes[record->size] = (uint8_t)(*text == '|' ? '\0' : *text);
        record->size += 2;
    } while (*text++ != '\0');
}

static struct record event_info(void)
{
    struct record record = {.bytes = {[32] = 1,
                                      [35] = 16,
                                      [38] = 7,
                                      [40] = 0x12,
                                      [47] = 0x80,
                                      [100] = 1,
                                      [104] = 1,
                                      [120] = FIELD_IN_UINT8,
                                      [128] = 1},
                            .size = 136};
    memcpy(record.bytes, &test_guid, sizeof test_guid);
    put_text(&record, 60, "Log");
    put_text(&record, 64, "Low |High |");
    put_text(&record, 68, "Copy ");
    put_text(&record, 76, "Is %1.\r\n");
    put_text(&record, 116, "k");
    put_text(&record, 124, "Kind");
    return record;
}

static struct record map_info(uint8_t flags)
{
    struct record record = {
        .bytes = {[20] = flags, [24] = 2, [36] = 2, [44] = 1}, .size = 48, .base = 16};
    memcpy(record.bytes, &test_guid, sizeof test_guid);
    put_text(&record, 16, "Kind");
    put_text(&record, 32, "B ");
    put_text(&record, 40, "A ");
    return record;
}

static void observe(struct catalog *catalog, uint8_t opcode, struct record record)
{
    /* A block of the exact size, outside `mem`, lets the sanitizer see any read past the end. */
    uint8_t *copy = malloc(record.size);
    assert_non_null(copy);
    struct event event = fixture_event(&metadata_class, opcode);
    event.kind = EVENT_KIND_CLASSIC;
    event.payload = memcpy(copy, record.bytes, record.size);
    event.payload_size = (uint32_t)record.size;
    catalog_observe(catalog, &event);
    free(copy);
}

static const struct schema *find(struct catalog *catalog)
{
    struct event event = fixture_event(&test_guid, 1);
    return catalog_find(catalog, &event);
}

static void count_schema(void *context, const struct schema *schema)
{
    *(size_t *)context += schema->source == SCHEMA_SOURCE_EMBEDDED;
}

static void takes_names_and_a_later_map(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    observe(catalog, EVENT_INFO, event_info());
    const struct schema *schema = find(catalog);
    assert_string_equal(fixture_message(schema, CURSOR("\2")), "Is 2.");
    observe(catalog, MAP_INFO, map_info(MAP_VALUES));
    assert_string_equal(fixture_message(schema, CURSOR("\2")), "Is B.");
    assert_string_equal(schema->task_name, "Copy");
    assert_string_equal(schema->channel_name, "Log");
    assert_null(schema->level_name);
    assert_int_equal(schema->keyword_count, 2);
    assert_string_equal(schema->keyword_names[1].name, "High");
    assert_int_equal(schema->keyword_names[1].value, 0x10);

    size_t count = 0;
    catalog_visit_schemas(catalog, &test_guid, count_schema, &count);
    assert_int_equal(count, 0);
    catalog_visit_all_schemas(catalog, &test_guid, count_schema, &count);
    assert_int_equal(count, 1);
    catalog_destroy(catalog);
}

static void takes_an_earlier_map_once(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    observe(catalog, MAP_INFO, map_info(MAP_BITS));
    size_t used = mem_used();
    observe(catalog, MAP_INFO, map_info(MAP_VALUES));
    assert_int_equal(mem_used(), used);
    observe(catalog, EVENT_INFO, event_info());
    assert_string_equal(fixture_walk(find(catalog), CURSOR("\3")), "k=3(A|B)");
    catalog_destroy(catalog);
}

static void counts_a_map_that_is_cut_short(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    struct record record = map_info(MAP_VALUES);
    for (record.size--; record.size > 0; record.size--) {
        observe(catalog, MAP_INFO, record);
    }
    assert_int_equal(catalog_refused_count(catalog), 47); /* Those without all entries. */
    catalog_destroy(catalog);
}

static bool try_to_learn(struct catalog *catalog)
{
    uint64_t refused = catalog_refused_count(catalog);
    observe(catalog, EVENT_INFO, event_info());
    observe(catalog, MAP_INFO, map_info(MAP_VALUES));
    if (catalog_refused_count(catalog) != refused) {
        return false;
    }
    const struct schema *schema = find(catalog);
    assert_non_null(schema);
    assert_non_null(schema->fields[0].map);
    assert_int_equal(schema->fields[0].map->count, 2);
    return true;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    fixture_sweep(try_to_learn);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(takes_names_and_a_later_map),
        UNIT_TEST(takes_an_earlier_map_once),
        UNIT_TEST(counts_a_map_that_is_cut_short),
        UNIT_TEST(survives_each_failed_allocation),
    };
    return UNIT_RUN(tests);
}
