#include "fixture.h"

#include "base/file.h"
#include "schema/plan.h"

const struct guid test_guid = GUID_INIT(0x00112233, 0x4455, 0x6677, 0x8899, 0xaabbccddeeff);

struct catalog *fixture_catalog(void)
{
    struct error err;
    struct catalog *catalog = catalog_create(&err);
    assert_string_equal(catalog == NULL ? err.message : "", "");
    return catalog;
}

void fixture_write(const char *path, const void *bytes, size_t size)
{
    struct error err;
    assert_true(file_write_all(path, bytes, size, &err));
}

bool fixture_try_manifest(struct catalog *catalog, const char *text, struct error *err)
{
    fixture_write("test.man", text, strlen(text));
    return catalog_load_manifests(catalog, "test.man", err);
}

void fixture_load_manifest(struct catalog *catalog, const char *text)
{
    struct error err;
    assert_string_equal(fixture_try_manifest(catalog, text, &err) ? "" : err.message, "");
}

struct event fixture_event(const struct guid *provider, uint16_t id)
{
    return (struct event){
        .provider = provider, .id = id, .pointer_size = 8, .payload = (const uint8_t *)""};
}

static void append_value(struct buffer *out, const struct schema_field *field,
                         struct field_place place)
{
    char room[512];
    char digits[VALUE_TEXT_SIZE];
    struct scratch scratch = {room, sizeof room};
    struct value value = field_read(field, place, &scratch);
    if (place.bytes == NULL) {
        assert_int_equal(value.type, VALUE_NULL);
        buffer_append_text(out, "-");
    } else if (schema_field_type(field) == VALUE_NULL) {
        buffer_printf(out, "#%zu", place.size);
    } else if (value.type == VALUE_NULL) {
        buffer_append_text(out, "null");
    } else {
        assert_int_equal(value.type, schema_field_type(field));
        struct value text = value_to_text(value, digits);
        buffer_append(out, text.text, text.length);
    }
}

const char *fixture_decode(const struct schema *schema, uint8_t pointer_size, struct cursor payload)
{
    assert_non_null(schema);
    /* A block of the exact size lets the sanitizer see any read past the end. */
    uint8_t *bytes = mem_alloc(payload.left);
    assert_non_null(bytes);
    memcpy(bytes, payload.next, payload.left);

    struct arena arena = {0};
    struct buffer out = {0};
    for (int i = 0; i < (int)schema->top_count; i++) {
        const struct plan *plan = plan_create(&arena, schema, pointer_size, &i, 1);
        assert_non_null(plan);
        struct field_place place;
        plan_locate(plan, bytes, payload.left, &place);
        buffer_printf(&out, "%s%s=", i == 0 ? "" : " ", schema->fields[i].name);
        append_value(&out, &schema->fields[i], place);
    }
    static char text[2048];
    (void)snprintf(text, sizeof text, "%s", out.data == NULL ? "" : out.data);
    buffer_deinit(&out);
    arena_deinit(&arena);
    mem_free(bytes);
    return text;
}

const char *fixture_first_field(struct catalog *catalog, const struct event *event)
{
    const struct schema *schema = catalog_find(catalog, event);
    if (schema == NULL) {
        return "none";
    }
    return schema->top_count == 0 ? "" : schema->fields[0].name;
}

void fixture_sweep(bool (*attempt)(struct catalog *catalog))
{
    for (int persist = 0; persist < 2; persist++) {
        bool reached = true;
        for (uint64_t nth = 1; reached; nth++) {
            size_t used = mem_used();
            struct catalog *catalog = fixture_catalog();
            uint64_t refusals = mem_refusal_count();
            mem_fail_at(nth, persist != 0);
            bool ok = attempt(catalog);
            mem_fail_at(0, false);
            reached = mem_refusal_count() != refusals;
            assert_true(reached || (ok && nth > 1));
            assert_true(ok || attempt(catalog));
            catalog_destroy(catalog);
            assert_int_equal(mem_used(), used);
        }
    }
}
