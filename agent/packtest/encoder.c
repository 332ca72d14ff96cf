#include "packtest/encoder.h"

#include <inttypes.h>

#include "base/suggestion.h"
#include "base/text.h"
#include "packtest/scalar.h"
#include "schema/walk.h"

/* Empty structs take steps but no bytes. */
enum { MAX_STEPS = 8 * ENCODER_MAX_BYTES };

struct encoder {
    struct buffer *out;
    const struct schema *schema;
    const struct node *event;
    uint8_t pointer_size;
    size_t steps;
    struct error *err;
    /* By index, where the fields that hold a length or count were written. */
    struct holder {
        uint32_t offset;
        uint8_t size;
        bool is_settled;
    } holders[SCHEMA_MAX_FIELDS];
};

bool encoder_is_field_key(const char *key)
{
    return key[0] != '$' && strcmp(key, "from") != 0;
}

static bool names_field(const struct encoder *encoder, const char *key, const char *name)
{
    if (!text_starts_with(key, name)) {
        return false;
    }
    const char *rest = key + strlen(name);
    return *rest == '\0' || (encoder->schema->source == SCHEMA_SOURCE_TRACELOGGING && *rest == ':');
}

static bool is_field_key(const struct encoder *encoder, const struct node *map, size_t index)
{
    return map != encoder->event || encoder_is_field_key(map->keys[index]->text);
}

static const struct node *find_value(const struct encoder *encoder, const struct node *map,
                                     const char *name)
{
    for (size_t i = 0; map != NULL && i < map->count; i++) {
        if (is_field_key(encoder, map, i) && names_field(encoder, map->keys[i]->text, name)) {
            return map->items[i];
        }
    }
    return NULL;
}

static bool check_key(const struct encoder *encoder, const struct node *key, size_t first,
                      size_t count)
{
    const struct schema *schema = encoder->schema;
    struct suggestion nearest = suggestion_for(key->text);
    for (size_t i = first; i < first + count; i++) {
        if (names_field(encoder, key->text, schema->fields[i].name)) {
            return true;
        }
        suggestion_offer(&nearest, schema->fields[i].name);
    }
    node_fail(key, encoder->err, "event %d version %d has no %s '%.80s'", schema->id,
              schema->version, first == 0 ? "field" : "member", key->text);
    return suggestion_append(&nearest, encoder->err);
}

/* Turns the number of elements or units that `node` has into the number to be written. */
static bool settle(struct encoder *encoder, struct extent extent, const struct node *node,
                   uint64_t *count)
{
    struct buffer *out = encoder->out;
    uint64_t room = extent.kind == EXTENT_FIXED ? extent.value : *count;
    if (extent.kind == EXTENT_FIELD && !out->failed) {
        struct holder *holder = &encoder->holders[extent.value];
        if (!holder->is_settled) {
            scalar_patch_bits(out, holder->offset, *count, holder->size);
            holder->is_settled = true;
        }
        room = walk_load_number(
            (struct field_place){(const uint8_t *)out->data + holder->offset, holder->size});
    }
    if (*count > room) {
        return node_fail(node, encoder->err,
                         "this has a length of %" PRIu64 ", but there is room for %" PRIu64, *count,
                         room);
    }
    *count = room;
    return true;
}

static bool has_room(struct encoder *encoder, uint64_t more)
{
    if (encoder->out->failed) {
        return error_no_memory(encoder->err);
    }
    return (more <= ENCODER_MAX_BYTES && encoder->out->length + more <= ENCODER_MAX_BYTES &&
            encoder->steps++ < MAX_STEPS) ||
           node_fail(encoder->event, encoder->err, "the payload is larger than ETW's %d bytes",
                     ENCODER_MAX_BYTES);
}

static size_t prefix_size(struct extent length)
{
    if (length.kind == EXTENT_BYTES_32) {
        return 4;
    }
    return length.kind == EXTENT_PREFIX || length.kind >= EXTENT_BYTES ? 2 : 0;
}

static bool encode_scalar(struct encoder *encoder, const struct schema_field *field,
                          const struct node *node)
{
    struct buffer *out = encoder->out;
    size_t unit = field->in_type == FIELD_IN_UTF16 ? 2 : 1;
    size_t prefix = prefix_size(field->length);
    scalar_append_bits(out, 0, prefix);
    size_t start = out->length;
    if (!scalar_append(out, field, encoder->pointer_size, node, encoder->err)) {
        return false;
    }
    size_t size = out->length - start;
    uint64_t units = size / unit;
    if (!settle(encoder, field->length, node == NULL ? encoder->event : node, &units) ||
        !has_room(encoder, units - size / unit)) {
        return false;
    }
    scalar_append_bits(out, 0, (size_t)units * unit - size);
    uint64_t stated = field->length.kind == EXTENT_PREFIX ? units : size;
    if (field->length.kind == EXTENT_BYTES_BE) {
        stated = __builtin_bswap16((uint16_t)stated);
    }
    scalar_patch_bits(out, start - prefix, stated, prefix);
    if (field->length.kind == EXTENT_NONE &&
        (field->in_type == FIELD_IN_UTF16 || field->in_type == FIELD_IN_ANSI)) {
        scalar_append_bits(out, 0, unit);
    }
    if (field->is_extent) {
        encoder->holders[field - encoder->schema->fields] =
            (struct holder){(uint32_t)start, (uint8_t)size, node != NULL};
    }
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): SCHEMA_MAX_DEPTH bounds it. */
static bool encode_run(struct encoder *encoder, size_t first, size_t count, const struct node *map);

static bool encode_element(struct encoder *encoder, const struct schema_field *field,
                           const struct node *node)
{
    bool ok = field->in_type == FIELD_IN_STRUCT
                  ? node_check_map(node, NULL, encoder->err) &&
                        encode_run(encoder, field->first_member, field->member_count, node)
                  : encode_scalar(encoder, field, node);
    return ok && has_room(encoder, 0);
}

static bool encode_array(struct encoder *encoder, const struct schema_field *field,
                         const struct node *list)
{
    size_t given = node_list_count(list);
    uint64_t count = given;
    bool ok = settle(encoder, field->count, list, &count);
    scalar_append_bits(encoder->out, count, field->count.kind == EXTENT_PREFIX ? 2 : 0);
    for (size_t i = 0; ok && i < count; i++) {
        ok = encode_element(encoder, field, i < given ? node_list_item(list, i) : NULL);
    }
    return ok;
}

static bool encode_run(struct encoder *encoder, size_t first, size_t count, const struct node *map)
{
    bool ok = true;
    for (size_t i = 0; ok && map != NULL && i < map->count; i++) {
        ok = !is_field_key(encoder, map, i) || check_key(encoder, map->keys[i], first, count);
    }
    for (size_t i = first; ok && i < first + count; i++) {
        const struct schema_field *field = &encoder->schema->fields[i];
        const struct node *node = find_value(encoder, map, field->name);
        ok = field->count.kind == EXTENT_NONE ? encode_element(encoder, field, node)
                                              : encode_array(encoder, field, node);
    }
    return ok;
}
/* NOLINTEND(misc-no-recursion) */

bool encoder_append(struct buffer *out, const struct schema *schema, uint8_t pointer_size,
                    const struct node *event, struct error *err)
{
    struct encoder encoder = {
        .out = out, .schema = schema, .event = event, .pointer_size = pointer_size, .err = err};
    return encode_run(&encoder, 0, schema->top_count, event);
}

const struct node *encoder_first_field(const struct node *node)
{
    for (size_t i = 0; i < node->count; i++) {
        if (encoder_is_field_key(node->keys[i]->text)) {
            return node->keys[i];
        }
    }
    return NULL;
}
