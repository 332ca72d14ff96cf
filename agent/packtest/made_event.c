#include "packtest/made_event.h"

#include "base/quantity.h"
#include "base/text.h"
#include "packtest/encoder.h"
#include "packtest/scalar.h"
#include "packtest/typed.h"
#include "schema/tracelogging.h"

enum { MAX_EXTENDED_BYTES = 32768 };

struct maker {
    struct made_event *made;
    const struct node *node;
    const struct node *from;
    const struct ruleset *set;
    const struct catalog *catalog;
    const char *name; /* What follows the provider in `from`. */
    struct schema schema;
    struct arena arena;
    struct error *err;
};

static bool check_headers(const struct node *node, struct error *err)
{
    static const char *const headers[] = {"$time",      "$pid",          "$tid",     "$cpu",
                                          "$version",   "$level",        "$opcode",  "$task",
                                          "$keywords",  "$activity",     "$related", "$sid",
                                          "$session",   "$size",         "$payload", "$process_key",
                                          "$container", "$pointer_size", NULL};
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

static const struct node *first_field(const struct node *node)
{
    for (size_t i = 0; i < node->count; i++) {
        if (encoder_is_field_key(node->keys[i]->text)) {
            return node->keys[i];
        }
    }
    return NULL;
}

/* An alias has no slash, but the name of a kernel class has, and that of an event may. */
static bool read_provider(struct maker *maker, const struct pack *pack)
{
    const char *text = maker->from->text;
    const char *slash = strchr(text, '/');
    if (text_starts_with_nocase(text, "kernel/") && strchr(slash + 1, '/') != NULL) {
        slash = strchr(slash + 1, '/');
    }
    if (slash == NULL) {
        return node_fail(maker->from, maker->err, "expected alias/ID or alias/NAME, found '%.80s'",
                         text);
    }
    const char *alias = arena_copy(&maker->arena, text, (size_t)(slash - text));
    if (alias == NULL) {
        return error_no_memory(maker->err);
    }
    maker->name = slash + 1;
    struct suggestion nearest = suggestion_for(alias);
    for (const struct pack *other = maker->set->packs; other != NULL; other = other->next) {
        for (size_t i = 0; i < other->provider_count; i++) {
            const struct provider *provider = &other->providers[i];
            const char *own = other == pack ? provider->alias : provider->name;
            if (strcmp(own, alias) == 0 || text_equal_nocase(provider->name, alias)) {
                maker->made->provider = provider->guid;
                return true;
            }
            suggestion_offer(&nearest, own);
        }
    }
    if (catalog_find_provider(maker->catalog, alias, &maker->made->provider)) {
        return true;
    }
    catalog_suggest_provider(maker->catalog, &nearest);
    node_fail(maker->from, maker->err, "unknown provider '%.80s'", alias);
    return suggestion_append(&nearest, maker->err);
}

/* The rule's selector for this event, if any. Other events' names go to `nearest`. */
static const struct selector *find_selector(const struct maker *maker, const struct rule *rule,
                                            struct suggestion *nearest)
{
    const struct schema *schema = &maker->schema;
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        if (from->provider == NULL || !guid_equal(&from->provider->guid, &maker->made->provider)) {
            continue;
        }
        if (from->kind == SELECT_NAME) {
            suggestion_offer(nearest, from->event_name);
        }
        if (schema->kind == EVENT_KIND_TRACELOGGING
                ? from->kind == SELECT_NAME && text_equal_nocase(from->event_name, maker->name)
                : from->kind == SELECT_IDS && schema->id >= from->first_id &&
                      schema->id <= from->last_id) {
            return from;
        }
    }
    return NULL;
}

/* Where there is no schema, only the rules can tell a slip from a name. */
static const struct selector *require_selector(const struct maker *maker)
{
    struct suggestion nearest = suggestion_for(maker->name);
    for (const struct rule *rule = maker->set->rules; rule != NULL; rule = rule->next) {
        const struct selector *from = find_selector(maker, rule, &nearest);
        if (from != NULL) {
            return from;
        }
    }
    node_fail(maker->from, maker->err, "no schema describes %.80s, and no rule selects it",
              maker->from->text);
    suggestion_append(&nearest, maker->err);
    return NULL;
}

static bool check_is_read(const struct maker *maker, const struct node *key, const char *name)
{
    struct suggestion nearest = suggestion_for(name);
    struct suggestion ignored = nearest;
    for (const struct rule *rule = maker->set->rules; rule != NULL; rule = rule->next) {
        size_t count = find_selector(maker, rule, &ignored) == NULL ? 0 : rule->field_count;
        for (size_t i = 0; i < count; i++) {
            const char *read = rule->fields[i]->name;
            if (text_starts_with(read, name) && strcspn(read + strlen(name), ".[") == 0) {
                return true;
            }
            suggestion_offer(&nearest, read);
        }
    }
    node_fail(key, maker->err, "no rule reads a field '%.80s' of %.80s", name, maker->from->text);
    return suggestion_append(&nearest, maker->err);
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

static bool describe_by_name(struct maker *maker)
{
    struct buffer metadata = {0};
    struct schema *schema = &maker->schema;
    schema->kind = EVENT_KIND_TRACELOGGING;
    bool ok = require_selector(maker) != NULL &&
              typed_write_metadata(&metadata, maker->name, maker->node, maker->err);
    if (ok && metadata.length <= MAX_EXTENDED_BYTES &&
        !tracelogging_parse(&maker->arena,
                            cursor_over((const uint8_t *)metadata.data, metadata.length), schema,
                            maker->err)) {
        ok = node_wrap(maker->node, maker->err);
    }
    ok = ok && add_extended(maker, EVENT_EXTENDED_METADATA, &metadata);
    buffer_deinit(&metadata);
    for (size_t i = 0, field = 0; ok && i < maker->node->count; i++) {
        const struct node *key = maker->node->keys[i];
        ok = !encoder_is_field_key(key->text) ||
             check_is_read(maker, key, schema->fields[field++].name);
    }
    return ok;
}

struct search {
    uint16_t id;
    uint64_t version; /* UINT64_MAX for the newest. */
    const struct schema *found;
};

static void consider(void *context, const struct schema *schema)
{
    struct search *search = context;
    if (schema->id == search->id &&
        (search->version == UINT64_MAX || search->version == schema->version) &&
        (search->found == NULL || schema->version > search->found->version)) {
        search->found = schema;
    }
}

static bool describe_by_id(struct maker *maker)
{
    struct value id;
    if (!quantity_parse(maker->name, &id) || id.type != VALUE_INT || id.u > UINT16_MAX) {
        return node_fail(maker->from, maker->err, "'%.80s' is not one event id from 0 to 65535",
                         maker->name);
    }
    struct search search = {.id = (uint16_t)id.u, .version = UINT64_MAX};
    if (!node_read_uint(node_get(maker->node, "$version"), 0, UINT8_MAX, &search.version,
                        maker->err)) {
        return false;
    }
    catalog_visit_schemas(maker->catalog, &maker->made->provider, consider, &search);
    if (search.found != NULL) {
        maker->schema = *search.found;
    } else {
        maker->schema.id = search.id;
        maker->schema.layout_unknown = true;
        const struct selector *from = require_selector(maker);
        if (from == NULL) {
            return false;
        }
        maker->schema.kind =
            from->provider->is_kernel_class ? EVENT_KIND_CLASSIC : EVENT_KIND_MANIFEST;
    }
    const struct node *field = first_field(maker->node);
    return field == NULL || !maker->schema.layout_unknown ||
           node_fail(field, maker->err,
                     "no schema gives the fields of %.80s%s; use --manifest or $payload",
                     maker->from->text, search.version == UINT64_MAX ? "" : " in this $version");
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
    const struct schema *schema = &maker->schema;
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
        .provider = &made->provider,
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
    if (raw != NULL && first_field(maker->node) != NULL) {
        return node_fail(raw, maker->err, "give either fields or $payload");
    }
    bool ok = raw != NULL
                  ? typed_append_payload(out, raw, pointer_size, maker->err)
                  : encoder_append(out, &maker->schema, pointer_size, maker->node, maker->err);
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

bool made_event_init(struct made_event *made, const struct node *node, const struct ruleset *set,
                     const struct pack *pack, const struct catalog *catalog, int64_t stamp,
                     struct error *err)
{
    *made = (struct made_event){0};
    struct maker maker = {.made = made, .node = node, .set = set, .catalog = catalog, .err = err};
    for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++) {
        /* Not node_get, which would take a field named From for it. */
        maker.from = strcmp(node->keys[i]->text, "from") == 0 ? node->items[i] : maker.from;
    }
    if (!check_headers(node, err)) {
        return false;
    }
    if (maker.from == NULL) {
        return node_fail(node, err, "'from' is missing");
    }
    bool ok = read_provider(&maker, pack) &&
              (ascii_is_digit(maker.name[0]) ? describe_by_id(&maker) : describe_by_name(&maker)) &&
              read_header(&maker, stamp) && read_extended(&maker) && read_payload(&maker);
    made->event.payload = bytes_of(&made->payload);
    made->event.extended = bytes_of(&made->extended);
    made->event.extended_size = (uint32_t)made->extended.length;
    arena_deinit(&maker.arena);
    return ok;
}

void made_event_deinit(struct made_event *made)
{
    buffer_deinit(&made->extended);
    buffer_deinit(&made->payload);
}
