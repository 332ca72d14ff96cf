/* field_read.c: the part of plan.h that turns located bytes into values. */
#include "base/timestamp.h"
#include "base/utf.h"
#include "schema/plan.h"
#include "schema/sid.h"
#include "schema/walk.h"

enum { WINDOWS_AF_INET = 2, WINDOWS_AF_INET6 = 23 };

static uint16_t load_port(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static struct value read_integer(const struct schema_field *field, struct field_place place)
{
    if (field->out_type == FIELD_OUT_PORT && place.size == 2) {
        return value_uint(load_port(place.bytes));
    }
    uint64_t bits = walk_load_number(place);
    switch (field->in_type) {
    case FIELD_IN_INT8:
        return value_int((int8_t)bits);
    case FIELD_IN_INT16:
        return value_int((int16_t)bits);
    case FIELD_IN_INT32:
        return value_int((int32_t)bits);
    case FIELD_IN_INT64:
        return value_int((int64_t)bits);
    default:
        return value_uint(bits);
    }
}

static struct value read_float(struct field_place place)
{
    uint64_t bits = walk_load_number(place);
    if (place.size == sizeof(float)) {
        uint32_t narrow_bits = (uint32_t)bits;
        float narrow = 0;
        memcpy(&narrow, &narrow_bits, sizeof narrow);
        return value_float(narrow);
    }
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return value_float(number);
}

static struct value keep_text(struct scratch *scratch, size_t length)
{
    if (length == 0) {
        return value_str("", 0);
    }
    struct value text = value_str(scratch->next, length);
    scratch->next += length;
    scratch->left -= length;
    return text;
}

NOT_INLINED static struct value read_sid(struct field_place place, struct scratch *scratch)
{
    if (sid_size(place.bytes, place.size) == 0) {
        return value_null();
    }
    char text[SID_TEXT_SIZE];
    size_t length = sid_format(place.bytes, text);
    return keep_text(scratch,
                     utf8_repair(scratch->next, scratch->left, (const uint8_t *)text, length));
}

NOT_INLINED static struct value read_utf16(const struct schema_field *field,
                                           struct field_place place, struct scratch *scratch)
{
    bool is_terminated = field->length.kind == EXTENT_NONE;
    size_t size = is_terminated ? place.size : utf16_size(place.bytes, place.size);
    return keep_text(scratch,
                     utf8_from_utf16le(scratch->next, scratch->left, place.bytes, size / 2));
}

NOT_INLINED static struct value read_ansi(const struct schema_field *field,
                                          struct field_place place, struct scratch *scratch)
{
    bool is_terminated = field->length.kind == EXTENT_NONE;
    size_t size = is_terminated ? place.size : walk_text_size(place.bytes, place.size, 1);
    if (utf8_valid_length(place.bytes, size) == size) {
        return value_str((const char *)place.bytes, size);
    }
    return keep_text(scratch, utf8_repair(scratch->next, scratch->left, place.bytes, size));
}

static struct value read_address(const struct schema_field *field, struct field_place place)
{
    if (field->out_type != FIELD_OUT_SOCKADDR) {
        size_t size = field->out_type == FIELD_OUT_IPV4 ? 4 : 16;
        return place.size == size ? value_addr(place.bytes, size, 0) : value_null();
    }
    if (place.size >= 8 && load_u16le(place.bytes) == WINDOWS_AF_INET) {
        return value_addr(place.bytes + 4, 4, load_port(place.bytes + 2));
    }
    if (place.size >= 24 && load_u16le(place.bytes) == WINDOWS_AF_INET6) {
        return value_addr(place.bytes + 8, 16, load_port(place.bytes + 2));
    }
    return value_null();
}

/* Returns 0, the unset FILETIME, for a date that does not exist. */
static uint64_t filetime_from_systemtime(struct field_place place)
{
    static const uint16_t days_before[] = {0,   31,  59,  90,  120, 151, 181,
                                           212, 243, 273, 304, 334, 365};
    struct cursor parts = cursor_over(place.bytes, place.size);
    uint64_t year = cursor_u16le(&parts);
    uint64_t month = cursor_u16le(&parts);
    cursor_take(&parts, 2); /* The day of the week. */
    uint64_t day = cursor_u16le(&parts);
    uint64_t hour = cursor_u16le(&parts);
    uint64_t minute = cursor_u16le(&parts);
    uint64_t second = cursor_u16le(&parts);
    uint64_t ms = cursor_u16le(&parts);
    if (year < 1601 || year > 9999 || month < 1 || month > 12 || day < 1 || hour > 23 ||
        minute > 59 || second > 59 || ms > 999) {
        return 0;
    }
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    uint64_t day_of_year = days_before[month - 1] + (uint64_t)(is_leap && month > 2) + day - 1;
    if (day_of_year >= days_before[month] + (uint64_t)(is_leap && month >= 2)) {
        return 0;
    }
    uint64_t years = year - 1601;
    uint64_t days = years * 365 + years / 4 - years / 100 + years / 400 + day_of_year;
    return ((((days * 24 + hour) * 60 + minute) * 60 + second) * 1000 + ms) * 10000;
}

NOT_INLINED static struct value read_time(const struct schema_field *field,
                                          struct field_place place)
{
    uint64_t filetime = field->in_type == FIELD_IN_SYSTEMTIME ? filetime_from_systemtime(place)
                                                              : load_u64le(place.bytes);
    int64_t unix_ns = 0;
    return timestamp_from_filetime(filetime, &unix_ns) ? value_time(unix_ns) : value_null();
}

struct value field_read(const struct schema_field *field, struct field_place place,
                        struct scratch *scratch)
{
    if (place.bytes == NULL || field->value_type == VALUE_NULL) {
        return value_null();
    }
    return field_read_element(field, place, scratch);
}

struct value field_read_element(const struct schema_field *field, struct field_place place,
                                struct scratch *scratch)
{
    switch (field->element_type) {
    case VALUE_INT:
        return read_integer(field, place);
    case VALUE_BOOL:
        return value_bool(walk_load_number(place) != 0);
    case VALUE_FLOAT:
        return read_float(place);
    case VALUE_STR:
        if (field->in_type == FIELD_IN_UTF16) {
            return read_utf16(field, place, scratch);
        }
        return field->in_type == FIELD_IN_ANSI ? read_ansi(field, place, scratch)
                                               : read_sid(place, scratch);
    case VALUE_GUID:
        return value_guid(place.bytes);
    case VALUE_ADDR:
        return read_address(field, place);
    case VALUE_TIME:
        return read_time(field, place);
    default:
        return value_null();
    }
}
