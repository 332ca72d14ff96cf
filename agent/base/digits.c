#include "base/digits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { WORD_BYTES = 8, WORD_DIGITS = 16 };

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

char *digits_put_decimal(char *out, uint64_t number)
{
    if (number < 10) {
        *out = (char)('0' + number);
        return out + 1;
    }
    size_t count = count_decimal(number);
    write_decimal(out, count, number);
    return out + count;
}

void digits_append_decimal(struct buffer *out, uint64_t number)
{
    char *text = buffer_extend(out, DIGITS_MAX_BYTES);
    if (text != NULL) {
        buffer_end_at(out, digits_put_decimal(text, number));
    }
}

static inline void write_bytes(char *out, const uint8_t *bytes, size_t count, const char *alphabet)
{
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = alphabet[bytes[i] >> 4];
        out[2 * i + 1] = alphabet[bytes[i] & 15];
    }
}

/* The same for WORD_BYTES of them. */
static inline void write_word(char *out, const void *bytes, const char *alphabet)
{
#ifdef __SSE2__
    __m128i word = _mm_loadl_epi64(bytes);
    __m128i values = _mm_unpacklo_epi8(_mm_srli_epi16(word, 4), word) & _mm_set1_epi8(15);
    __m128i to_letters =
        _mm_cmpgt_epi8(values, _mm_set1_epi8(9)) & _mm_set1_epi8((char)(alphabet[10] - '0' - 10));
    _mm_storeu_si128((void *)out, _mm_add_epi8(values | _mm_set1_epi8('0'), to_letters));
#else
    write_bytes(out, bytes, WORD_BYTES, alphabet);
#endif
}

char *digits_put_hex(char *out, uint64_t number, const char *alphabet)
{
    size_t zeros = (64 - count_bits(number)) / 4;
    uint64_t highest_first = __builtin_bswap64(number << 4 * zeros);
    out[0] = '0';
    out[1] = 'x';
    write_word(out + 2, &highest_first, alphabet);
    return out + 2 + WORD_DIGITS - zeros;
}

void digits_append_hex(struct buffer *out, uint64_t number, const char *alphabet)
{
    char *text = buffer_extend(out, DIGITS_MAX_BYTES);
    if (text != NULL) {
        buffer_end_at(out, digits_put_hex(text, number, alphabet));
    }
}

void digits_append_bytes(struct buffer *out, const uint8_t *bytes, size_t count,
                         const char *alphabet)
{
    char *text = buffer_extend(out, 2 * count);
    if (text == NULL || count == 0) {
        return;
    }
    size_t at = 0;
    for (; count - at >= WORD_BYTES; at += WORD_BYTES) {
        write_word(text + 2 * at, bytes + at, alphabet);
    }
    write_bytes(text + 2 * at, bytes + at, count - at, alphabet);
}
