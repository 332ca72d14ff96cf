/* flood_trace ROUNDS TEXT_LENGTH OUT.etl: writes a trace that is meant to fill the agent's memory.
 * Each round has most of the events that any built-in pack reads, with names and ids that no round
 * had before; in three rounds of four nothing stops and nothing is deleted. It also has the
 * TraceLogging event Novel of the provider Flood, each time with another schema. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "rules/program.h"
#include "setup/setup.h"
#include "support/trace_writer.h"

enum { MAX_KINDS = 2048, MAX_TEXT_LENGTH = 4000, EVENT_GAP_NS = 1000 };

struct flood {
    struct kind {
        const struct schema *schema;
        bool ends; /* A span or a row. */
    } kinds[MAX_KINDS];
    size_t kind_count;
    const struct rule *rule; /* While kinds are listed, with the next. */
    const struct selector *from;
    struct trace_writer *writer;
    size_t text_length;
    uint64_t round;
    uint64_t draw;
    int64_t at_ns;
};

static void note_kind(void *context, const struct schema *schema)
{
    struct flood *flood = context;
    if (schema->id < flood->from->first_id || schema->id > flood->from->last_id) {
        return;
    }
    struct kind *kind = flood->kinds;
    while (kind < flood->kinds + flood->kind_count && kind->schema != schema) {
        kind++;
    }
    if (kind == flood->kinds + MAX_KINDS) {
        abort();
    }
    enum action action = flood->rule->action;
    flood->kind_count += kind->schema == NULL;
    kind->schema = schema;
    kind->ends |= action == ACTION_STOP || action == ACTION_DROP || action == ACTION_DELETE;
}

static void list_kinds(struct flood *flood, const struct setup *setup)
{
    for (flood->rule = setup->rules->rules; flood->rule != NULL; flood->rule = flood->rule->next) {
        for (flood->from = flood->rule->selectors; flood->from != NULL;
             flood->from = flood->from->next) {
            if (flood->from->kind == SELECT_IDS) {
                catalog_visit_schemas(setup->catalog, &flood->from->provider->guid, note_kind,
                                      flood);
            }
        }
    }
}

static uint64_t draw(struct flood *flood, uint64_t choices)
{
    flood->draw = flood->draw * UINT64_C(6364136223846793005) + 1;
    return (flood->draw >> 33) % choices;
}

static void put_number(struct buffer *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        buffer_append(out, &(uint8_t){(uint8_t)(i < 8 ? number >> (8 * i) : 0)}, 1);
    }
}

static void put_text(const struct flood *flood, struct buffer *out, size_t length, size_t unit)
{
    char start[24];
    size_t digits = (size_t)snprintf(start, sizeof start, "%" PRIu64, flood->round);
    for (size_t i = 0; i < length; i++) {
        put_number(out, i < digits ? (uint8_t)start[i] : 'x', unit);
    }
}

/* Every length that a field gives is this one. */
enum { EXTENT = 16 };

static void put_field(struct flood *flood, const struct schema_field *field, struct buffer *out)
{
    static const uint8_t sizes[FIELD_IN_STRUCT + 1] = {
        [FIELD_IN_UTF16] = 2,    [FIELD_IN_ANSI] = 1,     [FIELD_IN_INT8] = 1,
        [FIELD_IN_UINT8] = 1,    [FIELD_IN_INT16] = 2,    [FIELD_IN_UINT16] = 2,
        [FIELD_IN_INT32] = 4,    [FIELD_IN_UINT32] = 4,   [FIELD_IN_INT64] = 8,
        [FIELD_IN_UINT64] = 8,   [FIELD_IN_FLOAT] = 4,    [FIELD_IN_DOUBLE] = 8,
        [FIELD_IN_BOOL32] = 4,   [FIELD_IN_BINARY] = 1,   [FIELD_IN_GUID] = 16,
        [FIELD_IN_POINTER] = 8,  [FIELD_IN_FILETIME] = 8, [FIELD_IN_SYSTEMTIME] = 16,
        [FIELD_IN_SID] = 8,      [FIELD_IN_HEX32] = 4,    [FIELD_IN_HEX64] = 8,
        [FIELD_IN_TOKEN_SID] = 4};
    size_t size = sizes[field->in_type];
    size_t length = field->length.kind == EXTENT_FIXED ? field->length.value : EXTENT;
    bool is_text = field->in_type == FIELD_IN_UTF16 || field->in_type == FIELD_IN_ANSI;
    if (is_text && field->length.kind == EXTENT_NONE) {
        put_text(flood, out, flood->text_length, size);
        put_number(out, 0, size);
    } else if (is_text || field->in_type == FIELD_IN_BINARY) {
        put_text(flood, out, length, size);
    } else if (field->in_type == FIELD_IN_SID || field->in_type == FIELD_IN_TOKEN_SID) {
        put_number(out, field->in_type == FIELD_IN_SID, size);
    } else if (field->is_extent) {
        put_number(out, EXTENT, size);
    } else { /* Conditions mostly ask for small numbers. */
        put_number(out, draw(flood, 4) == 0 ? draw(flood, 5) : 4 * flood->round, size);
    }
}

static void add_event(struct flood *flood, const struct schema *schema, struct buffer *payload)
{
    payload->length = 0;
    for (size_t i = 0; i < schema->top_count; i++) {
        const struct schema_field *field = &schema->fields[i];
        size_t count = field->count.kind == EXTENT_FIXED ? field->count.value : EXTENT;
        for (size_t at = 0; at < (field->count.kind == EXTENT_NONE ? 1 : count); at++) {
            put_field(flood, field, payload);
        }
    }
    struct guid activity = {{1}};
    memcpy(activity.bytes + 8, &flood->round, sizeof flood->round);
    bool is_classic = schema->kind == EVENT_KIND_CLASSIC;
    const struct trace_record record = {
        .header = is_classic ? TRACE_HEADER_CLASSIC : TRACE_HEADER_EVENT,
        .at_ns = flood->at_ns += EVENT_GAP_NS,
        .pid = 4 * (uint32_t)flood->round,
        .tid = 4 * (uint32_t)flood->round,
        .provider = &schema->provider,
        .id = schema->id,
        .opcode = is_classic ? (uint8_t)schema->id : schema->opcode,
        .version = schema->version,
        .activity = &activity,
        .related = &activity,
    };
    trace_writer_add(flood->writer, &record, PAYLOAD(PUT_BYTES(payload->data, payload->length)));
}

static void add_novel_schema(struct flood *flood, struct buffer *metadata)
{
    enum { FIELDS = 40 };
    static const struct guid provider = {{2}};
    metadata->length = 0;
    buffer_append(metadata, "\0Novel", sizeof "\0Novel");
    for (size_t i = 0; i < FIELDS; i++) {
        buffer_printf(metadata, "field%zu_of_round%" PRIu64 "%c%c", i, flood->round, 0,
                      FIELD_IN_UINT8);
    }
    const struct trace_item items[] = {
        {EVENT_EXTENDED_PROVIDER_TRAITS, PAYLOAD(PUT_U16(8), PUT_BYTES("Flood", 6))},
        {EVENT_EXTENDED_METADATA, PAYLOAD(PUT_U16((uint16_t)(2 + metadata->length)),
                                          PUT_BYTES(metadata->data, metadata->length))},
    };
    const struct trace_record record = {.at_ns = flood->at_ns += EVENT_GAP_NS,
                                        .provider = &provider,
                                        .channel = 11,
                                        .items = items,
                                        .item_count = COUNT_OF(items)};
    trace_writer_add(flood->writer, &record, PAYLOAD(PUT_ZEROS(FIELDS)));
}

static bool write_rounds(struct flood *flood, uint64_t rounds, const char *path)
{
    struct buffer payload = {0};
    flood->writer = trace_writer_open(path, &(struct trace_options){0});
    for (flood->round = 1; flood->round <= rounds; flood->round++) {
        add_novel_schema(flood, &payload);
        size_t passes = flood->round % 4 == 0 ? 2 : 1; /* The second has the endings. */
        for (size_t pass = 0; pass < passes; pass++) {
            for (size_t i = 0; i < flood->kind_count; i++) {
                if (flood->kinds[i].ends == (pass == 1)) {
                    add_event(flood, flood->kinds[i].schema, &payload);
                }
            }
        }
    }
    bool ok = trace_writer_close(flood->writer) && !payload.failed;
    buffer_deinit(&payload);
    return ok;
}

int main(int argc, char **argv)
{
    static struct flood flood;
    static struct config config;
    flood.text_length = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    if (flood.text_length == 0 || flood.text_length > MAX_TEXT_LENGTH) {
        (void)fputs("usage: flood_trace ROUNDS TEXT_LENGTH OUT.etl\n", stderr);
        return 2;
    }
    struct setup setup = {0};
    struct error err = {0};
    config_init(&config);
    bool ok = config_apply_flag(&config, "--pack", "all", &err) &&
              setup_init(&setup, &config, SETUP_FOR_REPLAY, &err);
    if (ok) {
        list_kinds(&flood, &setup);
        ok = write_rounds(&flood, strtoull(argv[1], NULL, 10), argv[3]) ||
             error_set(&err, ERROR_KIND_IO, "cannot write %s", argv[3]);
    }
    if (!ok) {
        (void)fprintf(stderr, "flood_trace: %s\n", err.message);
    }
    setup_deinit(&setup);
    config_deinit(&config);
    return ok ? 0 : 1;
}
