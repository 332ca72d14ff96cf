#include "fixture.h"

#include "base/file.h"
#include "schema/catalog_state.h"
#include "schema/message.h"
#include "schema/plan.h"
#include "support/sweep.h"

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
        struct field_path path = {1, {{.field = (uint16_t)i}}};
        const struct plan *plan = plan_create(&arena, schema, pointer_size, &path, 1);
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

static struct decoder decoder;

struct printer {
    struct buffer out;
    size_t depth;
    bool in_array[2 * SCHEMA_MAX_DEPTH + 3];
};

static void print_start(struct printer *printer, const struct schema_field *field)
{
    struct buffer *out = &printer->out;
    if (out->length > 0 && strchr("{[", out->data[out->length - 1]) == NULL) {
        buffer_append_char(out, ' ');
    }
    if (!printer->in_array[printer->depth]) {
        buffer_printf(out, "%s=", field->name);
    }
}

static void print_scalar(void *context, const struct decoded *decoded)
{
    struct printer *printer = context;
    print_start(printer, decoded->field);
    decoder_append_text(&printer->out, decoded);
    if (decoded->mapped.type == VALUE_STR) {
        buffer_printf(&printer->out, "(%.*s)", (int)decoded->mapped.length, decoded->mapped.text);
    }
}

static void print_begin(struct printer *printer, const struct schema_field *field, char mark)
{
    print_start(printer, field);
    buffer_append_char(&printer->out, mark);
    printer->in_array[++printer->depth] = mark == '[';
}

static void print_struct(void *context, const struct schema_field *field)
{
    print_begin(context, field, '{');
}

static void print_array(void *context, const struct schema_field *field)
{
    print_begin(context, field, '[');
}

static void print_end(void *context, const struct schema_field *field)
{
    (void)field;
    struct printer *printer = context;
    buffer_append_char(&printer->out, printer->in_array[printer->depth--] ? ']' : '}');
}

static const char *show(const struct schema *schema, struct cursor payload, bool as_message)
{
    static const struct decoder_visitor visitor = {print_scalar, print_struct, print_end,
                                                   print_array, print_end};
    assert_non_null(schema);
    uint8_t *bytes = mem_alloc(payload.left);
    assert_non_null(bytes);
    struct event event = fixture_event(&schema->provider, schema->id);
    event.payload = memcpy(bytes, payload.next, payload.left);
    event.payload_size = (uint32_t)payload.left;

    struct printer printer = {0};
    if (as_message) {
        message_render(&decoder, schema, &event, &printer.out);
    } else {
        struct decoder_result result = decoder_walk(&decoder, schema, &event, &visitor, &printer);
        assert_int_equal(printer.depth, 0);
        assert_int_equal(result.fit, decoder_fit(schema, &event));
        if (result.missing != NULL) {
            buffer_printf(&printer.out, " !%s", result.missing->name);
        }
        if (result.rest.left > 0) {
            buffer_printf(&printer.out, " +%zu", result.rest.left);
        }
    }
    static char text[2 * MESSAGE_MAX_BYTES];
    (void)snprintf(text, sizeof text, "%s", printer.out.data == NULL ? "" : printer.out.data);
    buffer_deinit(&printer.out);
    mem_free(bytes);
    return text;
}

const char *fixture_walk(const struct schema *schema, struct cursor payload)
{
    return show(schema, payload, false);
}

const char *fixture_message(const struct schema *schema, struct cursor payload)
{
    return show(schema, payload, true);
}

const char *fixture_first_field(struct catalog *catalog, const struct event *event)
{
    const struct schema *schema = catalog_find(catalog, event);
    if (schema == NULL) {
        return "none";
    }
    return schema->top_count == 0 ? "" : schema->fields[0].name;
}

/* The built-in schemas would take most of a sweep's time to load. */
static struct catalog *bare_catalog(void)
{
    struct catalog *catalog = mem_zalloc(sizeof *catalog);
    assert_non_null(catalog);
    catalog_init_bare(catalog);
    return catalog;
}

void fixture_sweep(bool (*attempt)(struct catalog *catalog))
{
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct catalog *catalog = bare_catalog();
        sweep_begin(&sweep);
        bool ok = attempt(catalog);
        assert_true(sweep_end(&sweep) || ok);
        assert_true(ok || attempt(catalog));
        catalog_destroy(catalog);
    }
}
