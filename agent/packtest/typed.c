#include "packtest/typed.h"

#include "base/quantity.h"
#include "base/suggestion.h"
#include "base/text.h"
#include "packtest/encoder.h"
#include "packtest/scalar.h"
#include "schema/layout.h"

enum { HAS_OUT_TYPE = 0x80, COUNTED_ARRAY = 0x40, IN_STRUCT = 24, MAX_MEMBERS = 127 };

static const struct named_type {
    const char *name;
    uint8_t in_type;
    uint8_t out_type;
    uint8_t logged_out_type; /* As TraceLogging numbers it. */
} types[] = {
    {"u8", FIELD_IN_UINT8, 0, 0},
    {"u16", FIELD_IN_UINT16, 0, 0},
    {"u32", FIELD_IN_UINT32, 0, 0},
    {"u64", FIELD_IN_UINT64, 0, 0},
    {"i8", FIELD_IN_INT8, 0, 0},
    {"i16", FIELD_IN_INT16, 0, 0},
    {"i32", FIELD_IN_INT32, 0, 0},
    {"i64", FIELD_IN_INT64, 0, 0},
    {"x32", FIELD_IN_HEX32, 0, 0},
    {"x64", FIELD_IN_HEX64, 0, 0},
    {"f32", FIELD_IN_FLOAT, 0, 0},
    {"f64", FIELD_IN_DOUBLE, 0, 0},
    {"ptr", FIELD_IN_POINTER, 0, 0},
    {"bool", FIELD_IN_BOOL32, 0, 0},
    {"str", FIELD_IN_ANSI, 0, 0},
    {"wstr", FIELD_IN_UTF16, 0, 0},
    {"bytes", FIELD_IN_BINARY, 0, 0},
    {"time", FIELD_IN_FILETIME, 0, 0},
    {"guid", FIELD_IN_GUID, 0, 0},
    {"sid", FIELD_IN_SID, 0, 0},
    {"port", FIELD_IN_UINT16, FIELD_OUT_PORT, 7},
    {"ipv4", FIELD_IN_UINT32, FIELD_OUT_IPV4, 8},
    {"ipv6", FIELD_IN_BINARY, FIELD_OUT_IPV6, 9},
    {"sockaddr", FIELD_IN_BINARY, FIELD_OUT_SOCKADDR, 10},
};

static const struct named_type *find_type(const char *name, const struct node *place,
                                          struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_equal_nocase(types[i].name, name)) {
            return &types[i];
        }
        suggestion_offer(&nearest, types[i].name);
    }
    node_fail(place, err, "unknown type '%.80s'", name);
    suggestion_append(&nearest, err);
    return NULL;
}

static const char *implied_type(const struct node *node)
{
    struct value number;
    struct guid guid;
    if (node->quoted) {
        return "wstr";
    }
    if (text_equal_nocase(node->text, "true") || text_equal_nocase(node->text, "false")) {
        return "bool";
    }
    if (!quantity_parse(node->text, &number)) {
        return guid_parse(node->text, &guid) ? "guid" : "wstr";
    }
    if (number.type == VALUE_FLOAT) {
        return "f64";
    }
    return number.type == VALUE_INT && !number.negative && number.u > INT64_MAX ? "u64" : "i64";
}

/* The first element of an array gives the type of all. */
/* NOLINTNEXTLINE(misc-no-recursion): DOCUMENT_MAX_DEPTH bounds it. */
static bool describe(struct buffer *out, const struct node *key, const struct node *value,
                     struct error *err)
{
    const char *colon = strrchr(key->text, ':');
    unsigned shape = HAS_OUT_TYPE | (value->kind == NODE_LIST ? COUNTED_ARRAY : 0);
    const struct node *element =
        shape != HAS_OUT_TYPE && value->count > 0 ? value->items[0] : value;
    buffer_append(out, key->text, colon == NULL ? strlen(key->text) : (size_t)(colon - key->text));
    buffer_append_char(out, '\0');
    if (element->kind == NODE_MAP && colon == NULL) {
        bool ok = element->count <= MAX_MEMBERS ||
                  node_fail(element, err, "a struct has at most %d members", MAX_MEMBERS);
        scalar_append_bits(out, element->count << 8 | shape | IN_STRUCT, 2);
        for (size_t i = 0; ok && i < element->count; i++) {
            ok = describe(out, element->keys[i], element->items[i], err);
        }
        return ok;
    }
    const struct named_type *type =
        find_type(colon == NULL ? implied_type(element) : colon + 1, key, err);
    if (type != NULL) {
        scalar_append_bits(out, (unsigned)type->logged_out_type << 8 | shape | type->in_type, 2);
    }
    return type != NULL;
}

bool typed_write_metadata(struct buffer *out, const char *name, const struct node *event,
                          struct error *err)
{
    scalar_append_bits(out, 0, 3); /* The size, and no tags. */
    buffer_append(out, name, strlen(name) + 1);
    bool ok = true;
    for (size_t i = 0; ok && i < event->count; i++) {
        ok = !encoder_is_field_key(event->keys[i]->text) ||
             describe(out, event->keys[i], event->items[i], err);
    }
    scalar_patch_bits(out, 0, out->length, 2);
    if (ok && out->length > UINT16_MAX) {
        return node_fail(event, err, "the names of the fields exceed %d bytes", UINT16_MAX);
    }
    return ok && (!out->failed || error_no_memory(err));
}

static bool append_item(struct buffer *out, const struct named_type *type, const struct node *value,
                        uint8_t pointer_size, struct error *err)
{
    struct schema_field field = {
        .name = type->name, .in_type = type->in_type, .out_type = type->out_type};
    if (!layout_finish(&(struct layout){&field, 1, 1}, err) ||
        !scalar_append(out, &field, pointer_size, value, err)) {
        return false;
    }
    size_t terminator = field.in_type == FIELD_IN_UTF16 ? 2 : field.in_type == FIELD_IN_ANSI;
    scalar_append_bits(out, 0, terminator);
    return true;
}

bool typed_append_payload(struct buffer *out, const struct node *payload, uint8_t pointer_size,
                          struct error *err)
{
    if (payload->kind == NODE_SCALAR) {
        return append_item(out, find_type("bytes", payload, err), payload, pointer_size, err);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < node_list_count(payload); i++) {
        const struct node *item = node_list_item(payload, i);
        if (item->kind != NODE_MAP || item->count != 1) {
            return node_fail(item, err, "expected one type and its value, such as 'u32: 5'");
        }
        const struct named_type *type = find_type(item->keys[0]->text, item->keys[0], err);
        ok = type != NULL && append_item(out, type, item->items[0], pointer_size, err);
    }
    return ok;
}
