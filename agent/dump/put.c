#include "dump/put.h"

#include "base/json.h"

static const char lower_digits[] = "0123456789abcdef";

void put_decimal(struct buffer *out, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + number % 10);
        number /= 10;
    } while (number != 0);
    put(out, digits + start, sizeof digits - start);
}

void put_hex(struct buffer *out, uint64_t number)
{
    char digits[18];
    size_t start = sizeof digits;
    do {
        digits[--start] = lower_digits[number & 15];
        number >>= 4;
    } while (number != 0);
    digits[--start] = 'x';
    digits[--start] = '0';
    put(out, digits + start, sizeof digits - start);
}

static void put_digits(struct buffer *out, struct cursor bytes, const char *digits)
{
    char *text = buffer_extend(out, 2 * bytes.left);
    for (size_t i = 0; text != NULL && i < bytes.left; i++) {
        text[2 * i] = digits[bytes.next[i] >> 4];
        text[2 * i + 1] = digits[bytes.next[i] & 15];
    }
}

void put_bytes(struct buffer *out, struct cursor bytes)
{
    put_digits(out, bytes, lower_digits);
}

void put_bytes_upper(struct buffer *out, struct cursor bytes)
{
    put_digits(out, bytes, "0123456789ABCDEF");
}

void put_value(struct buffer *out, struct value value)
{
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, room);
    buffer_append(out, text.text, text.length);
}

void put_guid(struct buffer *out, const struct guid *guid)
{
    char text[GUID_TEXT_SIZE];
    put(out, guid_format(guid, text), GUID_TEXT_SIZE - 1);
}

void put_visible(struct buffer *out, const char *text, size_t length)
{
    json_append_escaped(out, text, length, false);
}
