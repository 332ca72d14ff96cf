#include "fuzz/decoding.h"

#include "base/mem.h"
#include "dump/writer.h"
#include "fuzz/fuzz.h"
#include "schema/catalog_state.h"
#include "schema/manifest.h"
#include "schema/manifest_writer.h"
#include "support/agreement.h"

enum { MAX_SCHEMAS = 8, MAX_PROVIDERS = 4 };

static struct catalog *prototype;
static struct writer writer;

void decoding_start(void)
{
    struct error err;
    prototype = catalog_create(&err);
    FUZZ_CHECK(prototype != NULL);
}

struct catalog *decoding_open_catalog(void)
{
    struct catalog *catalog = mem_alloc(sizeof *catalog);
    FUZZ_CHECK(catalog != NULL);
    *catalog = *prototype;
    catalog->learnt.embedded.context = &catalog->learnt.maps;
    return catalog;
}

void decoding_close_catalog(struct catalog *catalog)
{
    schema_set_init(&catalog->builtin);
    catalog_destroy(catalog);
    writer_deinit(&writer);
    memset(writer.kinds, 0, sizeof writer.kinds);
    memset(writer.names, 0, sizeof writer.names);
}

void decoding_check_text(const char *text, size_t length)
{
    FUZZ_CHECK(utf8_valid_length((const uint8_t *)text, length) == length);
}

void decoding_check_refusal(const struct error *err, const char *path)
{
    const char *named = strstr(err->message, path);
    FUZZ_CHECK(err->kind != ERROR_KIND_NONE && named != NULL && named[strlen(path)] == ':');
}

static void check_record(const struct record *record)
{
    static const struct format *const formats[] = {&text_format, &json_format, &csv_format,
                                                   &xml_format};
    const char *fault =
        record->schema == NULL ? NULL : agreement_check(record->schema, record->event);
    if (fault != NULL) {
        (void)fprintf(stderr, "%s\n", fault);
    }
    FUZZ_CHECK(fault == NULL);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        buffer_truncate(&writer.out, 0);
        writer_add(&writer, formats[i], record);
        FUZZ_CHECK(!writer.out.failed && writer.out.length > 0);
        decoding_check_text(writer.out.data, writer.out.length);
        const char *line_end = strchr(writer.out.data, '\n');
        FUZZ_CHECK(formats[i] != &json_format ||
                   line_end == writer.out.data + writer.out.length - 1);
    }
}

static const struct stack no_stack;

void decoding_check_event(struct catalog *catalog, const struct event *event)
{
    check_record(&(struct record){event, catalog_find(catalog, event),
                                  catalog_provider_name(catalog, event->provider), &no_stack});
}

struct visit {
    struct catalog *catalog;
    struct cursor payload;
    size_t provider_count;
    size_t schema_count;
};

static void check_schema(const struct visit *visit, const struct schema *schema, const char *name)
{
    static const struct event_clock clock = {.stamp_hz = 1000, .counter_hz = 1000};
    struct event event = {.provider = &schema->provider,
                          .clock = &clock,
                          .id = schema->id,
                          .version = schema->version,
                          .kind = schema->kind,
                          .pointer_size = visit->payload.left % 2 == 0 ? 8 : 4,
                          .payload = visit->payload.next,
                          .payload_size = (uint32_t)visit->payload.left};
    check_record(&(struct record){&event, schema, name, &no_stack});
    decoding_check_event(visit->catalog, &event);
}

static void check_export(const struct description *description)
{
    struct manifest_writer exporter = {0};
    struct buffer text = {0};
    struct error err;
    manifest_writer_add(&exporter, description, true);
    FUZZ_CHECK(manifest_writer_finish(&exporter, &text, &err));
    struct schema_set set;
    size_t count = 0;
    schema_set_init(&set);
    struct xml_input input = {"export", text.data, text.length, MANIFEST_MAX_ELEMENTS};
    bool is_read = manifest_parse(&set, SCHEMA_SOURCE_MANIFEST, &input, &count, &err);
    if (!is_read) {
        (void)fprintf(stderr, "%s\n%s\n", text.data, err.message);
    }
    FUZZ_CHECK(is_read);
    FUZZ_CHECK(set.schemas.count + exporter.foreign_count + exporter.inexpressible_count ==
               description->schema_count);
    schema_set_deinit(&set);
    buffer_deinit(&text);
}

static void check_provider(void *context, const struct guid *provider, const char *name)
{
    struct visit *visit = context;
    if (visit->provider_count++ >= MAX_PROVIDERS) {
        return;
    }
    struct description description;
    FUZZ_CHECK(description_init(&description, visit->catalog, provider));
    for (size_t i = 0; i < description.schema_count && visit->schema_count++ < MAX_SCHEMAS; i++) {
        check_schema(visit, description.schemas[i], name);
    }
    check_export(&description);
    description_deinit(&description);
}

void decoding_check_schemas(struct catalog *catalog, struct cursor payload)
{
    struct visit visit = {catalog, payload, 0, 0};
    schema_set_init(&catalog->builtin);
    FUZZ_CHECK(catalog_visit_providers(catalog, check_provider, &visit));
}

void decoding_seed(struct cursor schema, struct cursor payload)
{
    struct buffer seed = {0};
    buffer_append(&seed, schema.next, schema.left);
    buffer_append_text(&seed, DECODING_SEPARATOR);
    buffer_append(&seed, payload.next, payload.left);
    fuzz_seed(seed.data, seed.length);
    buffer_deinit(&seed);
}

struct cursor decoding_split(struct cursor *input)
{
    const size_t mark = strlen(DECODING_SEPARATOR);
    for (size_t at = 0; at + mark <= input->left; at++) {
        if (input->next[at] == '@' && memcmp(input->next + at, DECODING_SEPARATOR, mark) == 0) {
            struct cursor second = cursor_over(input->next + at + mark, input->left - at - mark);
            input->left = at;
            return second;
        }
    }
    return cursor_over("", 0);
}

bool decoding_check_file(bool (*load)(struct catalog *, const char *path, struct error *err),
                         struct cursor input)
{
    struct cursor payload = decoding_split(&input);
    fuzz_write_file("input", input.next, input.left);
    struct catalog *catalog = decoding_open_catalog();
    struct error err;
    bool ok = load(catalog, "input", &err);
    if (!ok) {
        decoding_check_refusal(&err, "input");
    }
    decoding_check_schemas(catalog, payload);
    decoding_close_catalog(catalog);
    return ok;
}
