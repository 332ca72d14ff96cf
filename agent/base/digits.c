#include "base/digits.h"

#define TENS(t) t "0" t "1" t "2" t "3" t "4" t "5" t "6" t "7" t "8" t "9"

static inline void write_decimal(char *out, size_t count, uint64_t number)
{
    static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
        TENS("6") TENS("7") TENS("8") TENS("9");
    for (; count >= 2; number /= 100) {
        count -= 2;
        memcpy(out + count, pairs + 2 * (number % 100), 2);
    }
    if (count > 0) {
        out[0] = (char)('0' + number % 10);
    }
}

void digits_write(char *out, size_t count, uint64_t number)
{
    write_decimal(out, count, number);
}

static inline size_t count_bits(uint64_t number)
{
    return 64 - (size_t)__builtin_clzll(number | 1);
}

static inline size_t count_decimal(uint64_t number)
{
    static const uint64_t powers[] = {0,
                                      10,
                                      100,
                                      1000,
                                      10000,
                                      100000,
                                      1000000,
                                      10000000,
                                      100000000,
                                      1000000000,
                                      10000000000,
                                      100000000000,
                                      1000000000000,
                                      10000000000000,
                                      100000000000000,
                                      1000000000000000,
                                      10000000000000000,
                                      100000000000000000,
                                      1000000000000000000,
                                      10000000000000000000U};
    size_t fewest = count_bits(number) * 1233 >> 12; /* 1233 / 4096 is just below log10(2). */
    return fewest + (number >= powers[fewest]);
}

size_t digits_count(uint64_t number)
{
    return count_decimal(number);
}

void digits_append_decimal(struct buffer *out, uint64_t number)
{
    size_t count = count_decimal(number);
    char *text = buffer_extend(out, count);
    if (text != NULL) {
        write_decimal(text, count, number);
    }
}

void digits_append_hex(struct buffer *out, uint64_t number, const char *alphabet)
{
    size_t count = (count_bits(number) + 3) / 4;
    char *text = buffer_extend(out, 2 + count);
    if (text != NULL) {
        text[0] = '0';
        text[1] = 'x';
        for (; count > 0; count--, number >>= 4) {
            text[1 + count] = alphabet[number & 15];
        }
    }
}

void digits_append_bytes(struct buffer *out, const uint8_t *bytes, size_t count,
                         const char *alphabet)
{
    char *text = buffer_extend(out, 2 * count);
    for (size_t i = 0; text != NULL && i < count; i++) {
        text[2 * i] = alphabet[bytes[i] >> 4];
        text[2 * i + 1] = alphabet[bytes[i] & 15];
    }
}
