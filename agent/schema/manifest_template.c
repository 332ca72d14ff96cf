#include "schema/manifest_template.h"

#include "base/suggestion.h"
#include "base/text.h"
#include "schema/number.h"

struct type_name {
    const char *name;
    uint8_t number; /* Its TDH_INTYPE or TDH_OUTTYPE. */
};

/* clang-format off */
static const struct type_name in_types[] = {
    {"win:UnicodeString", 1}, {"win:AnsiString", 2}, {"win:Int8", 3}, {"win:UInt8", 4},
    {"win:Int16", 5}, {"win:UInt16", 6}, {"win:Int32", 7}, {"win:UInt32", 8}, {"win:Int64", 9},
    {"win:UInt64", 10}, {"win:Float", 11}, {"win:Double", 12}, {"win:Boolean", 13},
    {"win:Binary", 14}, {"win:GUID", 15}, {"win:Pointer", 16}, {"win:FILETIME", 17},
    {"win:SYSTEMTIME", 18}, {"win:SID", 19}, {"win:HexInt32", 20}, {"win:HexInt64", 21},
    {"win:CountedUnicodeString", 22}, {"win:CountedAnsiString", 23}, {"win:CountedBinary", 25},
    {"win:CountedString", 22},
    {NULL, 0},
};

static const struct type_name out_types[] = {
    {"xs:string", 1}, {"xs:dateTime", 2}, {"xs:byte", 3}, {"xs:unsignedByte", 4}, {"xs:short", 5},
    {"xs:unsignedShort", 6}, {"xs:int", 7}, {"xs:unsignedInt", 8}, {"xs:long", 9},
    {"xs:unsignedLong", 10}, {"xs:float", 11}, {"xs:double", 12}, {"xs:boolean", 13},
    {"xs:GUID", 14}, {"xs:hexBinary", 15}, {"win:Binary", 15}, {"win:HexInt8", 16},
    {"win:HexInt16", 17}, {"win:HexInt32", 18}, {"win:HexInt64", 19}, {"win:PID", 20},
    {"win:TID", 21}, {"win:Port", 22}, {"win:IPv4", 23}, {"win:IPv6", 24},
    {"win:SocketAddress", 25}, {"win:CIMDateTime", 26}, {"win:ETWTIME", 27}, {"win:Xml", 28},
    {"win:ErrorCode", 29}, {"win:Win32Error", 30}, {"win:NTSTATUS", 31}, {"win:HResult", 32},
    {"win:DateTimeCultureInsensitive", 33}, {"win:Json", 34}, {"win:Utf8", 35},
    {"win:Pkcs7WithTypeInfo", 36}, {"win:CodePointer", 37}, {"win:DateTimeUtc", 38},
    {NULL, 0},
};
/* clang-format on */

struct reader {
    struct manifest_text *text;
    struct layout *layout;
    const struct xml_element **culprit;
    struct error *err;
};

/* The fields that a length or count may name: those read so far, here and further out. */
struct scope {
    const struct scope *outer;
    size_t first;
    size_t next;
};

static const char *find_name(const struct type_name *types, unsigned number)
{
    while (types->name != NULL && types->number != number) {
        types++;
    }
    return types->name;
}

const char *manifest_in_type_name(unsigned number)
{
    return find_name(in_types, number);
}

const char *manifest_out_type_name(unsigned number)
{
    return find_name(out_types, number);
}

static bool is_field(const struct xml_element *element)
{
    return xml_is(element, "data") || xml_is(element, "struct");
}

static size_t count_members(const struct xml_element *parent)
{
    size_t count = 0;
    for (const struct xml_element *child = parent->first_child; child != NULL;
         child = child->next) {
        count += is_field(child);
    }
    return count;
}

/* NOLINTNEXTLINE(misc-no-recursion): XML_MAX_DEPTH bounds it. */
static size_t count_fields(const struct xml_element *parent)
{
    size_t count = count_members(parent);
    for (const struct xml_element *child = parent->first_child; child != NULL;
         child = child->next) {
        count += xml_is(child, "struct") ? count_fields(child) : 0;
    }
    return count;
}

/* Prefix and case are ignored, as Microsoft's own manifests are careless about both. */
static bool read_type(const struct type_name *types, const char *text, uint8_t *number,
                      struct error *err)
{
    for (const struct type_name *type = types; type->name != NULL; type++) {
        if (text_equal_nocase(xml_local_name(type->name), xml_local_name(text))) {
            *number = type->number;
            return true;
        }
    }
    struct suggestion suggestion = suggestion_for(text);
    for (const struct type_name *type = types; type->name != NULL; type++) {
        suggestion_offer(&suggestion, type->name);
    }
    error_set(err, ERROR_KIND_USAGE, "unknown type '%s'", text);
    return suggestion_append(&suggestion, err);
}

static bool read_types(struct reader *reader, const struct xml_element *element,
                       struct schema_field *field)
{
    const char *in_name = xml_attribute(element, "inType");
    const char *out_name = xml_attribute(element, "outType");
    uint8_t in_type = 0;
    if (in_name == NULL) {
        return error_set(reader->err, ERROR_KIND_USAGE, "field '%s' has no inType", field->name);
    }
    if (!read_type(in_types, in_name, &in_type, reader->err)) {
        return false;
    }
    layout_set_in_type(field, in_type);
    return out_name == NULL || read_type(out_types, out_name, &field->out_type, reader->err);
}

static bool fail_on_extent(struct reader *reader, const struct scope *scope, const char *text)
{
    struct suggestion suggestion = suggestion_for(text);
    for (; scope != NULL; scope = scope->outer) {
        for (size_t i = scope->first; i < scope->next; i++) {
            suggestion_offer(&suggestion, reader->layout->fields[i].name);
        }
    }
    error_set(reader->err, ERROR_KIND_USAGE,
              "'%s' is neither a number up to 65535 nor an earlier field", text);
    return suggestion_append(&suggestion, reader->err);
}

static bool read_extent(struct reader *reader, const struct scope *scope, const char *text,
                        struct extent *extent)
{
    uint64_t number = 0;
    if (text == NULL || number_parse(text, UINT16_MAX, &number)) {
        /* To Windows, 0 is the same as none. */
        *extent = (struct extent){number == 0 ? EXTENT_NONE : EXTENT_FIXED, (uint16_t)number};
        return true;
    }
    for (const struct scope *level = scope; level != NULL; level = level->outer) {
        for (size_t i = level->next; i-- > level->first;) {
            if (strcmp(reader->layout->fields[i].name, text) == 0) {
                *extent = (struct extent){EXTENT_FIELD, (uint16_t)i};
                return true;
            }
        }
    }
    return fail_on_extent(reader, scope, text);
}

static bool read_field(struct reader *reader, const struct scope *scope,
                       const struct xml_element *element, struct schema_field *field)
{
    const char *name = xml_require(element, "name", reader->err);
    if (name == NULL) {
        return false;
    }
    field->name = layout_copy_name(reader->text->arena, (const uint8_t *)name, strlen(name));
    if (field->name == NULL || !manifest_text_map(reader->text, element, &field->map)) {
        return error_no_memory(reader->err);
    }
    if (!read_extent(reader, scope, xml_attribute(element, "length"), &field->length) ||
        !read_extent(reader, scope, xml_attribute(element, "count"), &field->count)) {
        return false;
    }
    if (field->count.kind == EXTENT_FIXED && field->count.value == 1) {
        field->count = (struct extent){EXTENT_NONE, 0}; /* As Windows compiles it. */
    }
    if (xml_is(element, "data")) {
        return read_types(reader, element, field);
    }
    field->in_type = FIELD_IN_STRUCT;
    field->first_member = (uint16_t)reader->layout->count;
    field->member_count = (uint16_t)count_members(element);
    return true;
}

/* Appends the fields of a template or struct as one run. */
/* NOLINTNEXTLINE(misc-no-recursion): XML_MAX_DEPTH bounds it. */
static bool read_members(struct reader *reader, const struct scope *outer,
                         const struct xml_element *parent)
{
    struct scope scope = {outer, reader->layout->count, reader->layout->count};
    reader->layout->count += count_members(parent);
    for (const struct xml_element *child = parent->first_child; child != NULL;
         child = child->next) {
        if (!is_field(child)) {
            continue;
        }
        *reader->culprit = child;
        if (!read_field(reader, &scope, child, &reader->layout->fields[scope.next]) ||
            (xml_is(child, "struct") && !read_members(reader, &scope, child))) {
            return false;
        }
        scope.next++;
    }
    return true;
}

bool manifest_template_read(struct manifest_text *text, const struct xml_element *template,
                            struct layout *layout, const struct xml_element **culprit,
                            struct error *err)
{
    size_t total = count_fields(template);
    *culprit = template;
    if (total > SCHEMA_MAX_FIELDS) {
        return error_set(err, ERROR_KIND_USAGE, "the template has more than %d fields",
                         SCHEMA_MAX_FIELDS);
    }
    *layout = (struct layout){.fields = arena_array(text->arena, total, sizeof *layout->fields),
                              .top_count = count_members(template)};
    if (layout->fields == NULL) {
        return error_no_memory(err);
    }
    struct reader reader = {text, layout, culprit, err};
    if (!read_members(&reader, NULL, template)) {
        return false;
    }
    *culprit = template;
    if (!layout_finish(layout, err)) {
        err->kind = ERROR_KIND_USAGE;
        return false;
    }
    return true;
}
