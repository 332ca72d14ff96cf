#include "packtest/made_event.h"

#include "packtest/encoder.h"
#include "packtest/scalar.h"
#include "packtest/typed.h"

enum { MAX_EXTENDED_BYTES = 32768 };

struct maker {
    struct made_event *made;
    const struct node *node;
    const struct schema *schema;
    struct error *err;
};

static bool check_headers(const struct node *node, struct error *err)
{
    static const char *const headers[] = {
        "$time",        "$pid",       "$tid",     "$cpu",          "$version",
        "$level",       "$opcode",    "$task",    "$keywords",     "$activity",
        "$related",     "$sid",       "$session", "$size",         "$payload",
        "$process_key", "$container", "$stack",   "$pointer_size", NULL};
    if (node->kind != NODE_MAP) {
        return node_fail(node, err, "expected an event such as {from: alias/1, Field: 5}, or lost");
    }
    for (size_t i = 0; i < node->count; i++) {
        const struct node *key = node->keys[i];
        size_t index = 0;
        if (key->text[0] == '$' && !node_read_choice(key, headers, &index, err)) {
            node_fail(key, err, "a test cannot set '%.80s'", key->text);
            return suggestion_from_list(key->text, headers, err);
        }
    }
    return true;
}

/* Takes `data`, and releases it. */
static bool add_extended(struct maker *maker, enum event_extended_type type, struct buffer *data)
{
    enum { HEADER_BYTES = 8 };
    struct buffer *out = &maker->made->extended;
    size_t length = data->length;
    size_t padding = (0 - length) % 8;
    scalar_append_bits(out, HEADER_BYTES + length + padding, 2);
    scalar_append_bits(out, type, 4);
    scalar_append_bits(out, length, 2);
    buffer_append(out, length == 0 ? "" : data->data, length);
    scalar_append_bits(out, 0, padding);
    out->failed |= data->failed;
    buffer_deinit(data);
    return out->length <= MAX_EXTENDED_BYTES ||
           node_fail(maker->node, maker->err, "the names and headers exceed %d bytes",
                     MAX_EXTENDED_BYTES);
}

/* A failure sticks in `*ok`. */
static uint64_t read_number(const struct maker *maker, const char *key, uint64_t max,
                            uint64_t otherwise, bool *ok)
{
    *ok = *ok && node_read_uint(node_get(maker->node, key), 0, max, &otherwise, maker->err);
    return otherwise;
}

static bool read_header(struct maker *maker, int64_t stamp)
{
    struct made_event *made = maker->made;
    const struct schema *schema = maker->schema;
    const struct node *activity = node_get(maker->node, "$activity");
    const struct node *pointer_size = node_get(maker->node, "$pointer_size");
    bool is_classic = schema->kind == EVENT_KIND_CLASSIC;
    int64_t time_ns = stamp * SCALAR_NS_PER_TICK;
    size_t is_wide = 1;
    bool ok = node_read_duration(node_get(maker->node, "$time"), 0, INT64_MAX / 2, &time_ns,
                                 maker->err) &&
              node_read_choice(pointer_size, (const char *const[]){"4", "8", NULL}, &is_wide,
                               maker->err) &&
              (activity == NULL || scalar_read_guid(activity, &made->activity, maker->err));
    struct event *event = &made->event;
    *event = (struct event){
        .provider = &schema->provider,
        .clock = &scalar_clock,
        .stamp = time_ns / SCALAR_NS_PER_TICK,
        .id = schema->id,
        .channel = schema->channel,
        .pointer_size = is_wide ? 8 : 4,
        .kind = schema->kind,
        .activity = is_classic && activity == NULL ? NULL : &made->activity,
    };
    uint64_t keywords = is_classic ? 0 : schema->keywords;
    uint64_t opcode = is_classic ? schema->id : schema->opcode;
    event->keywords = read_number(maker, "$keywords", UINT64_MAX, keywords, &ok);
    event->pid = (uint32_t)read_number(maker, "$pid", UINT32_MAX, 0, &ok);
    event->tid = (uint32_t)read_number(maker, "$tid", UINT32_MAX, 0, &ok);
    event->version = (uint16_t)read_number(maker, "$version", UINT8_MAX, schema->version, &ok);
    event->task = (uint16_t)read_number(maker, "$task", UINT16_MAX, schema->task, &ok);
    event->cpu = (uint16_t)read_number(maker, "$cpu", UINT16_MAX, 0, &ok);
    event->opcode = (uint8_t)read_number(maker, "$opcode", UINT8_MAX, opcode, &ok);
    event->level = (uint8_t)read_number(maker, "$level", UINT8_MAX, schema->level, &ok);
    return ok;
}

static bool read_extended(struct maker *maker)
{
    static const struct {
        const char *key;
        enum event_extended_type type;
        uint8_t in_type;
    } items[] = {
        {"$related", EVENT_EXTENDED_RELATED_ACTIVITY, FIELD_IN_GUID},
        {"$sid", EVENT_EXTENDED_SID, FIELD_IN_SID},
        {"$session", EVENT_EXTENDED_SESSION, FIELD_IN_UINT32},
        {"$process_key", EVENT_EXTENDED_PROCESS_KEY, FIELD_IN_UINT64},
        {"$container", EVENT_EXTENDED_CONTAINER, FIELD_IN_ANSI},
        {"$stack", EVENT_EXTENDED_STACK_TEXT, FIELD_IN_ANSI},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(items); i++) {
        const struct node *node = node_get(maker->node, items[i].key);
        struct schema_field field = {.name = items[i].key, .in_type = items[i].in_type};
        struct buffer data = {0};
        ok = node == NULL || (scalar_append(&data, &field, 8, node, maker->err) &&
                              add_extended(maker, items[i].type, &data));
        buffer_deinit(&data);
    }
    return ok;
}

static bool read_payload(struct maker *maker)
{
    struct buffer *out = &maker->made->payload;
    const struct node *raw = node_get(maker->node, "$payload");
    uint8_t pointer_size = maker->made->event.pointer_size;
    if (raw != NULL && encoder_first_field(maker->node) != NULL) {
        return node_fail(raw, maker->err, "give either fields or $payload");
    }
    bool ok = raw != NULL
                  ? typed_append_payload(out, raw, pointer_size, maker->err)
                  : encoder_append(out, maker->schema, pointer_size, maker->node, maker->err);
    if (ok && (out->failed || maker->made->extended.failed)) {
        return error_no_memory(maker->err);
    }
    if (ok && out->length > ENCODER_MAX_BYTES) {
        return node_fail(maker->node, maker->err, "the payload is larger than ETW's %d bytes",
                         ENCODER_MAX_BYTES);
    }
    maker->made->event.payload_size =
        (uint32_t)read_number(maker, "$size", out->length, out->length, &ok);
    return ok;
}

static const uint8_t *bytes_of(const struct buffer *buffer)
{
    return (const uint8_t *)(buffer->data == NULL ? "" : buffer->data);
}

bool made_event_init(struct made_event *made, const struct node *node,
                     const struct made_scene *scene, int64_t stamp, struct error *err)
{
    *made = (struct made_event){0};
    struct buffer metadata = {0};
    struct maker maker = {.made = made, .node = node, .err = err};
    maker.schema = check_headers(node, err) ? made_schema_find(node, scene, &metadata, err) : NULL;
    bool ok = maker.schema != NULL &&
              (maker.schema->kind != EVENT_KIND_TRACELOGGING ||
               add_extended(&maker, EVENT_EXTENDED_METADATA, &metadata)) &&
              read_header(&maker, stamp) && read_extended(&maker) && read_payload(&maker);
    made->event.payload = bytes_of(&made->payload);
    made->event.extended = bytes_of(&made->extended);
    made->event.extended_size = (uint32_t)made->extended.length;
    buffer_deinit(&metadata);
    return ok;
}

void made_event_deinit(struct made_event *made)
{
    buffer_deinit(&made->extended);
    buffer_deinit(&made->payload);
}
