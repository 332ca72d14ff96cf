/* schema_fuzz.c: the schemas that come with events or from Windows, and the built-in tables. An
 * input is a byte that tells the kind, a schema and a payload. */
#include "event/classes.h"
#include "fuzz/decoding.h"
#include "fuzz/fuzz.h"
#include "fuzz/samples.h"
#include "schema/builtin.h"
#include "schema/catalog_state.h"
#include "schema/host_details.h"

enum kind { TRACELOGGING, EMBEDDED, HOST, EVENT_SOURCE, TABLE, KIND_COUNT };

/* Releases `schema`. */
static void seed(enum kind kind, struct buffer *schema)
{
    struct buffer first = {0};
    buffer_append_char(&first, (char)kind);
    buffer_append(&first, schema->data, schema->length);
    decoding_seed(cursor_over(first.data, first.length), sample_payload());
    buffer_deinit(&first);
    buffer_deinit(schema);
}

/* Releases `part`. */
static void append_part(struct buffer *schema, struct buffer *part)
{
    buffer_append_text(schema, schema->length > 0 ? DECODING_SEPARATOR : "");
    buffer_append(schema, part->data, part->length);
    buffer_deinit(part);
}

void fuzz_start(void)
{
    struct buffer schema = {0};
    struct buffer part = {0};
    decoding_start();
    sample_tracelogging(&schema);
    seed(TRACELOGGING, &schema);
    for (int form = 0; form < 4; form++) {
        sample_event_info(&schema, form & 1);
        sample_map_info(&part, form & 1);
        append_part(&schema, &part);
        seed(form < 2 ? EMBEDDED : HOST, &schema);
    }
    for (size_t i = 0; i < 2; i++) {
        sample_chunk(&part, sample_manifest, strlen(sample_manifest), i, 2);
        append_part(&schema, &part);
    }
    seed(EVENT_SOURCE, &schema);
    buffer_append_text(&schema, "kernel/Shop:\n  guid: 00112233-4455-6677-8899-aabbccddeeff\n"
                                "  level: 4\n  parts: {head: 'n:u16 text:wstr'}\n  events:\n"
                                "  - ids: {1: Sold}\n    opcodes: [1]\n    keywords: 0x10\n"
                                "    v0-1: $head a:str(n) b:token c:ipv6? d:ptr[*]\n");
    seed(TABLE, &schema);
}

static struct event event_of(const struct guid *provider, uint16_t id, struct cursor payload)
{
    return (struct event){.provider = provider,
                          .id = id,
                          .opcode = (uint8_t)id,
                          .pointer_size = 8,
                          .payload = payload.next,
                          .payload_size = (uint32_t)payload.left};
}

static void learn_tracelogging(struct catalog *catalog, struct cursor metadata)
{
    struct buffer chain = {0};
    event_append_extended(&chain, EVENT_EXTENDED_PROVIDER_TRAITS, metadata.next, metadata.left);
    event_append_extended(&chain, EVENT_EXTENDED_METADATA, metadata.next, metadata.left);
    uint8_t *exact = malloc(chain.length);
    FUZZ_CHECK(exact != NULL);
    struct event event = event_of(&sample_provider, 0, metadata);
    event.kind = EVENT_KIND_TRACELOGGING;
    event.extended = memcpy(exact, chain.data, chain.length);
    event.extended_size = (uint32_t)chain.length;
    catalog_observe(catalog, &event);
    FUZZ_CHECK(catalog_find(catalog, &event) != NULL || catalog_refused_count(catalog) > 0);
    free(exact);
    buffer_deinit(&chain);
}

static void learn_embedded(struct catalog *catalog, const struct cursor parts[2])
{
    for (uint16_t i = 0; i < 2; i++) {
        struct event event = event_of(&class_metadata, 32 + i, parts[i]);
        event.kind = EVENT_KIND_CLASSIC;
        catalog_observe(catalog, &event);
    }
}

static void learn_chunks(struct catalog *catalog, const struct cursor parts[2])
{
    for (size_t i = 0; i < 2; i++) {
        struct event event = event_of(&sample_provider, EVENT_SOURCE_CHUNK_ID, parts[i]);
        catalog_observe(catalog, &event);
    }
}

/* The host gives the first as its event, and the second for maps and for terms alike. */
static const struct cursor *answers;

static bool visit_events(const struct guid *provider, schema_host_visitor *visit, void *context)
{
    (void)provider;
    return visit(context, answers[0]);
}

static void append_answer(struct buffer *out)
{
    struct cursor answer = answers[1];
    if (cursor_take(&answer, sizeof(struct guid)) != NULL) {
        buffer_append(out, answer.next, answer.left);
    }
}

static void read_terms(const struct guid *provider, enum schema_term_kind kind, struct buffer *out)
{
    (void)provider, (void)kind;
    append_answer(out);
}

static void read_map(const struct schema *schema, const void *name, struct buffer *out)
{
    (void)schema, (void)name;
    append_answer(out);
}

static void ask_host(struct catalog *catalog, const struct cursor parts[2])
{
    static const struct schema_host host = {.visit_events = visit_events};
    static const struct host_details details = {read_terms, read_map};
    struct error err;
    answers = parts;
    catalog_set_host(catalog, &host);
    FUZZ_CHECK(catalog_load_installed(catalog, &sample_provider, &err));
    FUZZ_CHECK(host_details_load(catalog, &details, &sample_provider, NULL));
    answers = NULL;
}

static bool load_table(struct catalog *catalog, struct cursor table)
{
    struct buffer text = {0};
    struct error err;
    buffer_append(&text, table.next, table.left);
    bool ok = builtin_load(&catalog->user, &(struct embedded_file){"table", text.data, text.length},
                           &err);
    if (!ok) {
        decoding_check_refusal(&err, "table");
    }
    buffer_deinit(&text);
    return ok;
}

/* A block of its own lets AddressSanitizer see a read past its end. */
static struct cursor take_part(struct cursor *input)
{
    struct cursor part = *input;
    *input = decoding_split(&part);
    uint8_t *copy = malloc(part.left + (part.left == 0));
    FUZZ_CHECK(copy != NULL);
    return cursor_over(memcpy(copy, part.next, part.left), part.left);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    enum kind kind = cursor_u8(&input) % KIND_COUNT;
    if (input.overrun || size > UINT16_MAX / 2) {
        return false;
    }
    struct cursor none = cursor_over("", 0);
    struct cursor parts[2];
    parts[0] = take_part(&input);
    parts[1] = take_part(kind == TRACELOGGING || kind == TABLE ? &none : &input);
    struct catalog *catalog = decoding_open_catalog();
    bool ok = true;
    if (kind == TRACELOGGING) {
        learn_tracelogging(catalog, parts[0]);
    } else if (kind == EMBEDDED) {
        learn_embedded(catalog, parts);
    } else if (kind == HOST) {
        ask_host(catalog, parts);
    } else if (kind == EVENT_SOURCE) {
        learn_chunks(catalog, parts);
    } else {
        ok = load_table(catalog, parts[0]);
    }
    free((void *)parts[0].next);
    free((void *)parts[1].next);
    decoding_check_schemas(catalog, input);
    ok = ok && catalog_refused_count(catalog) == 0;
    decoding_close_catalog(catalog);
    return ok;
}
