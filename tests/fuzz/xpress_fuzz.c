/* xpress_fuzz.c: decompression. An input is the size to expect, in two bytes, and a stream. */
#include <string.h>

#include "base/buffer.h"
#include "etl/xpress.h"
#include "fuzz/fuzz.h"
#include "support/xpress_compress.h"

enum { SIZE_BYTES = 2 };

static void seed_with(const void *plain, size_t size)
{
    struct buffer seed = {0};
    const uint8_t prefix[SIZE_BYTES] = {(uint8_t)size, (uint8_t)(size >> 8)};
    buffer_append(&seed, prefix, sizeof prefix);
    xpress_compress(&seed, plain, size);
    fuzz_seed(seed.data, seed.length);
    buffer_deinit(&seed);
}

void fuzz_start(void)
{
    static const char text[] = "abcabcabc, abcabcabcabcabcabcabcabcabc and then something else";
    static const uint8_t zeros[60000];
    seed_with(text, sizeof text);
    seed_with(zeros, 300);
    seed_with(zeros, sizeof zeros);
}

static bool expands(const uint8_t *stream, size_t size, size_t plain_size, const uint8_t *plain)
{
    uint8_t *output = malloc(plain_size > 0 ? plain_size : 1);
    size_t produced = 0;
    FUZZ_CHECK(output != NULL);
    bool is_whole = xpress_expand(stream, size, output, plain_size, &produced);
    FUZZ_CHECK(is_whole ? produced == plain_size : produced <= plain_size);
    FUZZ_CHECK(plain == NULL || memcmp(output, plain, produced) == 0);
    free(output);
    return is_whole;
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    if (size < SIZE_BYTES) {
        return false;
    }
    struct buffer stream = {0};
    xpress_compress(&stream, data, size);
    FUZZ_CHECK(expands((const uint8_t *)stream.data, stream.length, size, data));
    buffer_deinit(&stream);

    return expands(data + SIZE_BYTES, size - SIZE_BYTES, data[0] | (size_t)data[1] << 8, NULL);
}
