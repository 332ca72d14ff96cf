#include "etl/xpress.h"

#include "support/unit.h"
#include "support/xpress_compress.h"

#define BYTES(text) (text), sizeof(text) - 1

struct expansion {
    bool ok;
    size_t produced;
    uint8_t *output;
};

/* Both sides get blocks of their exact size, so that the sanitizer sees any stray access. */
static struct expansion expand(const void *input, size_t input_size, size_t output_size)
{
    uint8_t *copy = mem_alloc(input_size);
    struct expansion result = {.output = mem_alloc(output_size)};
    assert_true(copy != NULL && result.output != NULL);
    memcpy(copy, input, input_size);
    result.ok = xpress_expand(copy, input_size, result.output, output_size, &result.produced);
    assert_true(result.produced <= output_size);
    mem_free(copy);
    return result;
}

/* The first two are the examples of MS-XCA 3.1; the others follow from its section 2.4. */
static const struct vector {
    const char *name;
    const char *input;
    size_t input_size;
    size_t output_size;
    const char *pattern; /* The output is this, over and over. */
    size_t produced;
    bool ok;
} vectors[] = {
    {"only literals", BYTES("\x3F\0\0\0abcdefghijklmnopqrstuvwxyz"), 26,
     "abcdefghijklmnopqrstuvwxyz", 26, true},
    {"a 16-bit length", BYTES("\xFF\xFF\xFF\x1F\x61\x62\x63\x17\0\x0F\xFF\x26\x01"), 300, "abc",
     300, true},
    {"the shortest match", BYTES("\xFF\xFF\xFF\x7Fx\0\0"), 4, "x", 4, true},
    {"two lengths share a byte", BYTES("\xFF\xFF\xFF\x3Fxy\x0F\0\x42\x0F\0"), 28, "xy", 28, true},
    {"an 8-bit length", BYTES("\xFF\xFF\xFF\x7Fx\x07\0\x0F\xFE"), 280, "x", 280, true},
    {"a 32-bit length", BYTES("\xFF\xFF\xFF\x7Fx\x07\0\x0F\xFF\0\0\0\0\x01\0"), 65540, "x", 65540,
     true},
    {"a second word of flags",
     BYTES("\0\0\0\0wxyzwxyzwxyzwxyzwxyzwxyzwxyzwxyz\xFF\xFF\xFF\xFF\xF9\0"), 36, "wxyz", 36, true},
    {"a match before the start", BYTES("\xFF\xFF\xFF\x7Fx\x08\0"), 4, "x", 1, false},
    {"a match past the end", BYTES("\xFF\xFF\xFF\x7Fx\x01\0"), 4, "x", 1, false},
    {"the longest length", BYTES("\xFF\xFF\xFF\x7Fx\x07\0\x0F\xFF\0\0\xFF\xFF\xFF\xFF"), 99, "x", 1,
     false},
    {"a 16-bit length that is too small", BYTES("\xFF\xFF\xFF\x7Fx\x07\0\x0F\xFF\x15\0"), 25, "x",
     1, false},
    {"too many literals", BYTES("\xFF\xFF\xFF\x1Fxyz"), 2, "xyz", 2, false},
    {"too little output", BYTES("\xFF\xFF\xFF\x1Fxyz"), 4, "xyz", 3, false},
    {"no input", BYTES(""), 4, "x", 0, false},
};

static void expands_vectors(void **state)
{
    const struct vector *row = *state;
    struct expansion result = expand(row->input, row->input_size, row->output_size);
    assert_int_equal(result.ok, row->ok);
    assert_int_equal(result.produced, row->produced);
    for (size_t i = 0; i < result.produced; i++) {
        assert_int_equal(result.output[i], row->pattern[i % strlen(row->pattern)]);
    }
    mem_free(result.output);
}

enum { SAMPLE_BYTES = 6000 };

/* Stretches that repeat with every period from 1 up, and so meet each way of copying. */
static void make_sample(uint8_t sample[SAMPLE_BYTES], struct buffer *compressed)
{
    uint32_t random = 1;
    for (size_t at = 0, period = 1; at < SAMPLE_BYTES; period++) {
        size_t length = period + period * 37 % 90 + (period % 16 == 0 ? 400 : 0);
        for (size_t i = 0; i < length && at < SAMPLE_BYTES; i++, at++) {
            random = random * 1664525 + 1013904223;
            sample[at] = i < period ? (uint8_t)(random >> 24) : sample[at - period];
        }
    }
    xpress_compress(compressed, sample, SAMPLE_BYTES);
    assert_true(!compressed->failed && compressed->length < SAMPLE_BYTES / 2);
}

static void a_cut_stream_gives_its_start(void **state)
{
    (void)state;
    uint8_t sample[SAMPLE_BYTES];
    struct buffer compressed = {0};
    make_sample(sample, &compressed);
    size_t previous = 0;
    for (size_t length = 0; length <= compressed.length; length++) {
        struct expansion result = expand(compressed.data, length, SAMPLE_BYTES);
        assert_true(result.produced >= previous);
        assert_memory_equal(result.output, sample, result.produced);
        assert_true(result.ok || length < compressed.length);
        previous = result.produced;
        mem_free(result.output);
    }
    assert_int_equal(previous, SAMPLE_BYTES);
    buffer_deinit(&compressed);
}

static void stays_within_any_output_size(void **state)
{
    (void)state;
    uint8_t sample[SAMPLE_BYTES];
    struct buffer compressed = {0};
    make_sample(sample, &compressed);
    for (size_t size = 0; size < SAMPLE_BYTES; size++) {
        struct expansion result = expand(compressed.data, compressed.length, size);
        assert_false(result.ok);
        assert_memory_equal(result.output, sample, result.produced);
        mem_free(result.output);
    }
    buffer_deinit(&compressed);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(expands_vectors, vectors),
        UNIT_TEST(a_cut_stream_gives_its_start),
        UNIT_TEST(stays_within_any_output_size),
    };
    return UNIT_RUN(tests);
}
