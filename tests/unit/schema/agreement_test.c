/* Seeded layouts and payloads: compiled plans find what the full decoder finds. */
#include "support/agreement.h"

#include "schema/decoder.h"
#include "schema/layout.h"
#include "support/random.h"
#include "support/unit.h"

enum { LAYOUTS = 2000, PAYLOADS = 6, MAX_RUN = 6, MAX_FIELDS = 40, MAX_PAYLOAD_BYTES = 200 };

static struct extent draw_extent(uint64_t *seed, size_t first, size_t index, bool is_count)
{
    uint8_t kind = (uint8_t)random_below(seed, is_count ? EXTENT_BYTES : EXTENT_BYTES_32 + 1);
    if (kind == EXTENT_FIELD) {
        return (struct extent){kind, (uint16_t)(first + random_below(seed, index - first + 1))};
    }
    return (struct extent){kind, kind == EXTENT_FIXED ? (uint16_t)random_below(seed, 5) : 0};
}

/* Most fields are of the types that others depend on, or that move those after them. */
static struct schema_field draw_field(uint64_t *seed, size_t first, size_t index)
{
    static const uint8_t common[] = {FIELD_IN_UINT8, FIELD_IN_UINT8, FIELD_IN_UINT16,
                                     FIELD_IN_UTF16, FIELD_IN_ANSI,  FIELD_IN_STRUCT};
    struct schema_field field = {.name = "f"};
    field.in_type = random_below(seed, 3) > 0 ? common[random_below(seed, COUNT_OF(common))]
                                              : (uint8_t)random_below(seed, FIELD_IN_STRUCT);
    if (random_below(seed, 4) == 0) {
        field.out_type = (uint8_t)random_below(seed, FIELD_OUT_CODE_POINTER + 1);
    }
    if (random_below(seed, 3) == 0) {
        field.length = draw_extent(seed, first, index, false);
    }
    if (random_below(seed, 4) == 0) {
        field.count = draw_extent(seed, first, index, true);
    }
    return field;
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_FIELDS bounds it. */
static size_t draw_run(uint64_t *seed, struct layout *layout)
{
    size_t first = layout->count;
    size_t count = first + MAX_RUN > MAX_FIELDS ? 0 : random_below(seed, MAX_RUN + 1);
    layout->count += count;
    for (size_t i = first; i < first + count; i++) {
        struct schema_field *field = &layout->fields[i];
        *field = draw_field(seed, first, i);
        if (field->in_type == FIELD_IN_STRUCT) {
            field->first_member = (uint16_t)layout->count;
            field->member_count = (uint16_t)draw_run(seed, layout);
        }
    }
    return count;
}

/* Zeros and small numbers end strings and give counts that fit. */
static enum decoder_fit check_payload(uint64_t *seed, const struct schema *schema)
{
    size_t size = random_below(seed, (size_t)MAX_PAYLOAD_BYTES >> random_below(seed, 4));
    uint8_t *payload = mem_alloc(size);
    assert_non_null(payload);
    for (size_t i = 0; i < size; i++) {
        static const size_t limits[] = {1, 1, 1, 4, 4, 256};
        payload[i] = (uint8_t)random_below(seed, limits[random_below(seed, COUNT_OF(limits))]);
    }
    struct event event = {.pointer_size = random_below(seed, 2) == 0 ? 4 : 8,
                          .payload = payload,
                          .payload_size = (uint32_t)size};
    const char *fault = agreement_check(schema, &event);
    enum decoder_fit fit = decoder_fit(schema, &event);
    mem_free(payload);
    assert_string_equal(fault == NULL ? "" : fault, "");
    return fit;
}

static void plans_agree_with_the_decoder(void **state)
{
    (void)state;
    size_t fits[DECODER_FIT_WHOLE + 1] = {0};
    uint64_t seed = 0;
    for (size_t accepted = 0; accepted < LAYOUTS;) {
        struct schema_field fields[MAX_FIELDS];
        struct layout layout = {.fields = fields};
        struct error err;
        layout.top_count = draw_run(&seed, &layout);
        if (layout.top_count == 0 || !layout_finish(&layout, &err)) {
            continue;
        }
        accepted++;
        for (int i = 0; i < PAYLOADS; i++) {
            fits[check_payload(
                &seed, &(struct schema){.fields = fields, .top_count = layout.top_count})]++;
        }
    }
    for (size_t i = 0; i < COUNT_OF(fits); i++) {
        assert_in_range(fits[i], 200, LAYOUTS * PAYLOADS);
    }
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(plans_agree_with_the_decoder)};
    return UNIT_RUN(tests);
}
