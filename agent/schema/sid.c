#include "schema/sid.h"

#include <string.h>

#include "base/cursor.h"

enum { REVISION = 1, MAX_PARTS = 15, HEADER_BYTES = 8 };

size_t sid_size(const uint8_t *bytes, size_t size)
{
    if (size < HEADER_BYTES || bytes[0] != REVISION || bytes[1] > MAX_PARTS) {
        return 0;
    }
    size_t needed = HEADER_BYTES + 4 * (size_t)bytes[1];
    return needed <= size ? needed : 0;
}

bool sid_is_plausible(const uint8_t *bytes, size_t size)
{
    return sid_size(bytes, size) != 0 && load_u32le(bytes + 2) == 0 && bytes[6] == 0 &&
           bytes[7] != 0;
}

static char *put_number(char *out, uint64_t number, unsigned base, size_t min_digits)
{
    char digits[20];
    size_t count = 0;
    for (; number != 0 || count < min_digits; number /= base) {
        digits[count++] = "0123456789ABCDEF"[number % base];
    }
    while (count > 0) {
        *out++ = digits[--count];
    }
    return out;
}

size_t sid_format(const uint8_t *sid, char out[SID_TEXT_SIZE])
{
    static const char prefix[] = {'S', '-', '1', '-', '0', 'x'};
    uint64_t authority = 0;
    for (size_t i = 2; i < HEADER_BYTES; i++) {
        authority = authority << 8 | sid[i];
    }
    memcpy(out, prefix, sizeof prefix);
    char *next = authority > UINT32_MAX ? put_number(out + 6, authority, 16, 12)
                                        : put_number(out + 4, authority, 10, 1);
    for (size_t i = 0; i < sid[1]; i++) {
        *next++ = '-';
        next = put_number(next, load_u32le(sid + HEADER_BYTES + 4 * i), 10, 1);
    }
    return (size_t)(next - out);
}
