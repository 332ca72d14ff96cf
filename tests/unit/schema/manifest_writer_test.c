/* What the end-to-end round trips cannot reach: text and layouts that no manifest has, and exports
 * without memory. */
#include "schema/manifest_writer.h"

#include "base/mem.h"
#include "schema/manifest.h"
#include "support/sweep.h"
#include "support/unit.h"

static void export_schema(const struct schema *schema, struct manifest_writer *writer,
                          struct buffer *text)
{
    struct description description = {.name = "P", .schemas = &schema, .schema_count = 1};
    struct error err;
    map_init(&description.map_numbers, sizeof(size_t));
    manifest_writer_add(writer, &description, true);
    description_deinit(&description);
    assert_true(manifest_writer_finish(writer, text, &err));
}

static void any_text_reads_back(void **state)
{
    (void)state;
    struct schema schema = {.name = "\"/><event value='2'/>",
                            .message = "&amp;\t\r\n\x1B\xEF\xBF\xBF\xEF\xBC\xA1",
                            .layout_unknown = true};
    struct manifest_writer writer = {0};
    struct buffer text = {0};
    export_schema(&schema, &writer, &text);
    struct schema_set set;
    schema_set_init(&set);
    struct error err;
    size_t count = 0;
    struct xml_input input = {"a.man", text.data, text.length, MANIFEST_MAX_ELEMENTS};
    assert_true(manifest_parse(&set, SCHEMA_SOURCE_MANIFEST, &input, &count, &err));
    const struct schema *read = schema_set_find(&set, schema_key_of(&schema));
    assert_int_equal(set.schemas.count, 1);
    assert_string_equal(read->name, schema.name);
    assert_string_equal(read->message, "&amp;\t\r\n\xEF\xBF\xBD\xEF\xBF\xBD\xEF\xBC\xA1");
    schema_set_deinit(&set);
    buffer_deinit(&text);
}

static const struct layout_case {
    const char *name;
    struct schema_field last;
} layout_cases[] = {
    {"optional", {.name = "f", .in_type = FIELD_IN_UINT8, .is_optional = true}},
    {"token", {.name = "f", .in_type = FIELD_IN_TOKEN_SID}},
    {"unknown at the end", {.name = "f", .in_type = FIELD_IN_UNKNOWN}},
    {"text to the end", {.name = "f", .in_type = FIELD_IN_ANSI, .length = {EXTENT_REST, 0}}},
    {"no bytes", {.name = "f", .in_type = FIELD_IN_BINARY, .length = {EXTENT_FIXED, 0}}},
    {"hidden count", {.name = "f", .in_type = FIELD_IN_UINT8, .count = {EXTENT_FIELD, 0}}},
};

static void counts_a_layout_that_would_read_back_otherwise(void **state)
{
    const struct layout_case *row = *state;
    const struct schema_field size = {.name = "Size", .in_type = FIELD_IN_UINT8};
    const struct schema_field fields[] = {size, size, row->last};
    struct manifest_writer writer = {0};
    struct buffer text = {0};
    export_schema(&(struct schema){.name = "", .fields = fields, .top_count = 3}, &writer, &text);
    assert_int_equal(writer.inexpressible_count, 1);
    assert_null(strstr(text.data, "<event "));
    buffer_deinit(&text);
}

static void counts_a_length_whose_name_would_read_back_as_another(void **state)
{
    (void)state;
    static const char *const names[][2] = {
        {"\1", "\2"}, {"\xEF\xBF\xBD", "\2"}, {"\xEF\xBF\xBF", "\xEF\xBF\xBD"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct schema_field fields[] = {
            {.name = names[i][0], .in_type = FIELD_IN_UINT8},
            {.name = names[i][1], .in_type = FIELD_IN_UINT16},
            {.name = "f", .in_type = FIELD_IN_BINARY, .length = {EXTENT_FIELD, 0}}};
        struct manifest_writer writer = {0};
        struct buffer text = {0};
        export_schema(&(struct schema){.name = "", .fields = fields, .top_count = 3}, &writer,
                      &text);
        assert_int_equal(writer.inexpressible_count, 1);
        buffer_deinit(&text);
    }
}

static bool export_provider(const struct catalog *catalog, struct buffer *text)
{
    struct guid guid;
    struct description description;
    struct manifest_writer writer = {0};
    struct error err;
    assert_true(catalog_find_provider(catalog, "Microsoft-Windows-HttpService", &guid));
    bool ok = description_init(&description, catalog, &guid);
    if (ok) {
        manifest_writer_add(&writer, &description, true);
        ok = manifest_writer_finish(&writer, text, &err);
    }
    description_deinit(&description);
    return ok;
}

static void an_export_is_whole_or_fails(void **state)
{
    (void)state;
    struct error err;
    struct catalog *catalog = catalog_create(&err);
    struct buffer whole = {0};
    assert_true(export_provider(catalog, &whole));
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct buffer text = {0};
        sweep_begin(&sweep);
        bool ok = export_provider(catalog, &text);
        assert_true(sweep_end(&sweep) || ok);
        assert_true(!ok || strcmp(text.data, whole.data) == 0);
        buffer_deinit(&text);
    }
    buffer_deinit(&whole);
    catalog_destroy(catalog);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(any_text_reads_back),
        UNIT_ROWS(counts_a_layout_that_would_read_back_otherwise, layout_cases),
        UNIT_TEST(counts_a_length_whose_name_would_read_back_as_another),
        UNIT_TEST(an_export_is_whole_or_fails),
    };
    return UNIT_RUN(tests);
}
