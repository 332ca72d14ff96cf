#include "base/guid.h"

#include "base/text.h"

/* Where each stored byte stands in the text form. */
static const uint8_t positions[16] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};

bool guid_parse(const char *text, struct guid *guid)
{
    size_t length = strlen(text);
    if (length == 38 && text[0] == '{' && text[37] == '}') {
        text++;
    } else if (length != 36) {
        return false;
    }
    for (size_t i = 0; i < sizeof positions; i++) {
        int high = ascii_hex_digit(text[positions[i]]);
        int low = ascii_hex_digit(text[positions[i] + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        guid->bytes[i] = (uint8_t)(high << 4 | low);
    }
    return text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-';
}

char *guid_format(const struct guid *guid, char out[GUID_TEXT_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    memset(out, '-', GUID_TEXT_SIZE - 1);
    for (size_t i = 0; i < sizeof positions; i++) {
        out[positions[i]] = digits[guid->bytes[i] >> 4];
        out[positions[i] + 1] = digits[guid->bytes[i] & 15];
    }
    out[GUID_TEXT_SIZE - 1] = '\0';
    return out;
}
