#include "schema/tmf_item.h"

#include "base/compiler.h"
#include "base/text.h"
#include "schema/layout.h"

enum { OUT_WIN32 = 30 };

/* Each name follows "Item". */
static const struct {
    const char *name;
    uint8_t in_type; /* As Windows numbers them. */
    uint8_t out_type;
} item_types[] = {
    {"Char", FIELD_IN_INT8, 0},
    {"Char4", FIELD_IN_HEX32, 0},
    {"UChar", FIELD_IN_UINT8, 0},
    {"ListByte", FIELD_IN_UINT8, 0},
    {"SetByte", FIELD_IN_UINT8, 0},
    {"Short", FIELD_IN_INT16, 0},
    {"UShort", FIELD_IN_UINT16, 0},
    {"ListShort", FIELD_IN_UINT16, 0},
    {"SetShort", FIELD_IN_UINT16, 0},
    {"Port", FIELD_IN_UINT16, FIELD_OUT_PORT},
    {"Long", FIELD_IN_INT32, 0},
    {"ULong", FIELD_IN_UINT32, 0},
    {"ULongX", FIELD_IN_HEX32, 0},
    {"ListLong", FIELD_IN_UINT32, 0},
    {"SetLong", FIELD_IN_UINT32, 0},
    {"Enum", FIELD_IN_UINT32, 0},
    {"FlagsEnum", FIELD_IN_HEX32, 0},
    {"HRESULT", FIELD_IN_UINT32, FIELD_OUT_HRESULT},
    {"NTSTATUS", FIELD_IN_UINT32, FIELD_OUT_NTSTATUS},
    {"NDIS_STATUS", FIELD_IN_HEX32, 0},
    {"NDIS_OID", FIELD_IN_HEX32, 0},
    {"WINERROR", FIELD_IN_UINT32, OUT_WIN32},
    {"IPAddr", FIELD_IN_UINT32, FIELD_OUT_IPV4},
    {"IPV6Addr", FIELD_IN_BINARY, FIELD_OUT_IPV6},
    {"MACAddr", FIELD_IN_BINARY, 0},
    {"LongLong", FIELD_IN_INT64, 0},
    {"LongLongX", FIELD_IN_HEX64, 0},
    {"LongLongXX", FIELD_IN_HEX64, 0},
    {"LongLongO", FIELD_IN_UINT64, 0},
    {"ULongLong", FIELD_IN_UINT64, 0},
    {"TimeDelta", FIELD_IN_INT64, 0},
    {"WaitTime", FIELD_IN_INT64, 0},
    {"Timestamp", FIELD_IN_FILETIME, 0},
    {"Double", FIELD_IN_DOUBLE, 0},
    {"Guid", FIELD_IN_GUID, 0},
    {"CLSID", FIELD_IN_GUID, 0},
    {"IID", FIELD_IN_GUID, 0},
    {"LIBID", FIELD_IN_GUID, 0},
    {"Ptr", FIELD_IN_POINTER, 0},
    {"Sid", FIELD_IN_SID, 0},
    {"String", FIELD_IN_ANSI, 0},
    {"RString", FIELD_IN_ANSI, 0},
    {"WString", FIELD_IN_UTF16, 0},
    {"RWString", FIELD_IN_UTF16, 0},
    {"PString", IN_COUNTED_ANSI, 0},
    {"PWString", IN_COUNTED_UTF16, 0},
    {"HEXDump", IN_COUNTED_BINARY, 0},
};

struct schema_field tmf_item_field(const char *type)
{
    struct schema_field field = {0};
    for (size_t i = 0; text_starts_with_nocase(type, "Item") && i < COUNT_OF(item_types); i++) {
        if (text_equal_nocase(type + strlen("Item"), item_types[i].name)) {
            layout_set_in_type(&field, item_types[i].in_type);
            field.out_type = item_types[i].out_type;
        }
    }
    if (text_equal_nocase(type, "ItemMACAddr")) {
        field.length = (struct extent){EXTENT_FIXED, 6};
    }
    return field;
}

void tmf_item_apply_sign(struct schema_field *field, size_t number, const char *format)
{
    char insert[sizeof "%4294967295!"];
    (void)snprintf(insert, sizeof insert, "%%%u!", (unsigned)number);
    bool is_signed = field->in_type == FIELD_IN_INT8 || field->in_type == FIELD_IN_INT16 ||
                     field->in_type == FIELD_IN_INT32 || field->in_type == FIELD_IN_INT64;
    const char *start = is_signed ? strstr(format, insert) : NULL;
    const char *end = start == NULL ? NULL : strchr(start + strlen(insert), '!');
    if (end != NULL && strchr("uoxX", end[-1]) != NULL) {
        layout_set_in_type(field, field->in_type + 1U); /* Each unsigned type follows its twin. */
    }
}
